package e2ee

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

const (
	ann  = "@ann:example.org"
	room = "!room:example.org"
)

// viaJSON is a value as it comes from the wire or the disk.
func viaJSON[V any](t testing.TB, value any) (out V) {
	data, err := json.Marshal(value)
	need.Must(t, err)
	need.Must(t, json.Unmarshal(data, &out))
	return out
}

func newKeys(t testing.TB, user, device string) *Keys {
	k := &Keys{}
	need.Must(t, k.Become(user, device))
	return k
}

func directory(t testing.TB, i Identity, devices map[string]Object) Directory {
	keys := i.Published()
	return viaJSON[Directory](t, Object{
		"device_keys": Object{ann: devices}, "master_keys": Object{ann: keys["master_key"]}, "self_signing_keys": Object{ann: keys["self_signing_key"]},
	})
}

func TestADeviceIsAPersonsOnlyThroughAnUnbrokenChainOfSignatures(t *testing.T) {
	hers, forged := Identity{ann, "hers"}, Identity{ann, "forged"}
	paired := func(person string) bool { return person == Person(ann, hers.Master()) }
	phone, added := newKeys(t, ann, "PHONE"), newKeys(t, ann, "PHONE")
	heard := func(dir Directory) bool {
		devices := dir.Devices(ann)
		return len(devices) == 1 && paired(devices[0].Person(paired))
	}
	signed := func(i Identity, k *Keys) map[string]Object {
		return map[string]Object{"PHONE": i.SignDevice(k.Published())}
	}
	need.Equal(t, heard(directory(t, hers, signed(hers, phone))), true)

	for name, change := range map[string]func(*Directory){
		"an unsigned device":         func(d *Directory) { d.Published[ann]["PHONE"] = added.Published() },
		"another's signature":        func(d *Directory) { d.Published[ann] = signed(forged, added) },
		"another identity":           func(d *Directory) { *d = directory(t, forged, signed(forged, added)) },
		"another name":               func(d *Directory) { d.Published[ann] = map[string]Object{"OTHER": d.Published[ann]["PHONE"]} },
		"another key to encrypt for": func(d *Directory) { d.Published[ann]["PHONE"]["keys"].(Object)["curve25519:PHONE"] = added.Own().Curve },
		"a key of the wrong length":  func(d *Directory) { d.Published[ann]["PHONE"]["keys"].(Object)["ed25519:PHONE"] = "AAAA" },
		"another account's device":   func(d *Directory) { d.Published[ann] = signed(hers, newKeys(t, "@bob:example.org", "PHONE")) },
		"no identity":                func(d *Directory) { d.Masters = nil },
		"her key above another signer": func(d *Directory) {
			masters := d.Masters
			*d = directory(t, forged, signed(forged, added))
			d.Masters = masters
		},
		"a signer meant for other use": func(d *Directory) {
			d.SelfSigning[ann] = hers.Published()["user_signing_key"].(Object)
			d.Published[ann]["PHONE"] = hers.sign(added.Published(), "user_signing")
		},
	} {
		dir := directory(t, hers, signed(hers, phone))
		change(&dir)
		need.Equal(t, heard(dir), false, name)
	}
}

func TestADeviceThatWasPairedAloneStaysPairedOnceItIsSigned(t *testing.T) {
	d := newKeys(t, ann, "PHONE").Own()
	paired := func(person string) bool { return person == Person(ann, d.Signing) }
	d.Master = Identity{ann, "later"}.Master()
	need.Equal(t, paired(d.Person(paired)), true)
	need.Equal(t, Account(d.Person(paired)), ann)
	need.Equal(t, Account(ann)+Account(ann+"#short"), "")
}

// pair is Ann's phone with a session to the bot, and a room key that it has not yet sent.
func pair(t testing.TB, fallback bool) (phone, bot *Keys, w *Writer) {
	phone, bot = newKeys(t, ann, "PHONE"), newKeys(t, "@bot:example.org", "BOT")
	count, kind := 1, "one_time_keys"
	if fallback {
		count, kind = 0, "fallback_keys"
	}
	offer, err := bot.Offer(count, fallback)
	need.Must(t, err)
	phone.Meet(bot.Own(), viaJSON[map[string]Object](t, offer[kind]))
	w, err = NewWriter(room, []Device{bot.Own()})
	need.Must(t, err)
	return phone, bot, w
}

func share(t testing.TB, from *Keys, to Device, w *Writer) ToDevice {
	sealed, err := from.Seal(to, "m.room_key", w.Key())
	need.Must(t, err)
	return sealed
}

func TestAMessageIsReadOnceAlsoAcrossRestarts(t *testing.T) {
	for _, fallback := range []bool{false, true} {
		phone, bot, w := pair(t, fallback)
		key := share(t, phone, bot.Own(), w)
		sealed, err := w.Seal(phone.Own(), "m.room.message", Object{"body": "hello"})
		need.Must(t, err)
		read := func(room, sender, id string) (Opened, error) {
			bot = viaJSON[*Keys](t, bot)
			return bot.Read(room, sender, id, sealed)
		}
		fails := func(want error, room, sender, id string) {
			t.Helper()
			_, err := read(room, sender, id)
			need.Equal(t, errors.Is(err, want), true, fmt.Sprint(room, sender, id, err))
		}
		fails(ErrNoKey, room, ann, "$1")
		need.Must(t, bot.Take(ann, key))
		fails(ErrNoKey, "!other:example.org", ann, "$1")
		fails(ErrNoKey, room, "@bob:example.org", "$1")
		fails(nil, room, ann, "$1")
		fails(ErrReplayed, room, ann, "$2")
		opened, err := read(room, ann, "$1")
		need.Must(t, err)
		need.Equal(t, string(opened.Content), `{"body":"hello"}`)
		_, found := opened.Sender(directory(t, Identity{ann, "hers"}, map[string]Object{"PHONE": phone.Published()}))
		need.Equal(t, found, true)
		_, found = opened.Sender(directory(t, Identity{ann, "hers"}, map[string]Object{"PHONE": newKeys(t, ann, "PHONE").Published()}))
		need.Equal(t, found, false)
		opened.Finished()
		need.Equal(t, bot.Take(ann, key) != nil, true, "the key's event is refused a second time")
		fails(ErrReplayed, room, ann, "$1")
	}
}

func TestAnObeyedMessageIsNotReadAgainOnceItsKeyIsPushedOut(t *testing.T) {
	phone, bot, w := pair(t, true)
	key := share(t, phone, bot.Own(), w)
	sealed, err := w.Seal(phone.Own(), "m.room.message", Object{"body": "git push"})
	need.Must(t, err)
	need.Must(t, bot.Take(ann, key))
	opened, err := bot.Read(room, ann, "$1", sealed)
	need.Must(t, err)
	opened.Finished()

	// A device that the homeserver has added to her account floods the bot with sessions and keys.
	for range maxSessions {
		bot.Sessions = append(bot.Sessions, &olmSession{User: ann})
		bot.RoomKeys = append(bot.RoomKeys, &roomKey{From: Device{User: ann}})
	}
	bot.Trim(func(string) bool { return true })
	need.Equal(t, bot.RoomKeys[0].Room+bot.Sessions[0].Curve, "", "what is left of hers")
	bot.Sessions, bot.RoomKeys = nil, nil // the flood's are blank, and cannot be saved
	bot = viaJSON[*Keys](t, bot)
	need.Must(t, bot.Take(ann, key))
	_, err = bot.Read(room, ann, "$2", sealed)
	need.Equal(t, errors.Is(err, ErrNoKey), true, fmt.Sprint(err))
}

func TestKeysAreTakenOnlyFromWhoSentThemAndSentOnlyToWhoSignedForThem(t *testing.T) {
	phone, bot, w := pair(t, false)
	need.Fails(t, bot.Take("@bob:example.org", share(t, phone, bot.Own(), w)), "between other devices")
	need.Equal(t, len(bot.RoomKeys), 0)

	offer, err := newKeys(t, ann, "PHONE").Offer(1, false)
	need.Must(t, err)
	bot.Meet(phone.Own(), viaJSON[map[string]Object](t, offer["one_time_keys"]))
	_, err = bot.Seal(phone.Own(), "m.dummy", Object{})
	need.Fails(t, err, "no session")
}

func TestARoomKeyEndsWithItsReadersOrItsHundredthMessage(t *testing.T) {
	phone, bot, w := pair(t, false)
	need.Equal(t, w.Suits(nil), false)
	for range keyMessages {
		need.Equal(t, w.Suits([]Device{bot.Own()}), true)
		_, err := w.Seal(phone.Own(), "m.room.message", Object{})
		need.Must(t, err)
	}
	need.Equal(t, w.Suits([]Device{bot.Own()}), false)
}

func TestStrangersPushOutNoPairedPersonsKey(t *testing.T) {
	k := &Keys{RoomKeys: []*roomKey{{From: Device{User: ann}}}}
	for i := range 2 * maxSessions {
		k.RoomKeys = append(k.RoomKeys, &roomKey{From: Device{User: fmt.Sprint(i)}})
	}
	k.Trim(func(user string) bool { return user == ann })
	need.Equal(t, len(k.RoomKeys), maxSessions)
	need.Equal(t, k.RoomKeys[0].From.User, ann)
}

func FuzzChangedCiphertextGivesNoKeyAndSpoilsNone(f *testing.F) {
	phone, bot, w := pair(f, false)
	key, curve := share(f, phone, bot.Own(), w), bot.Own().Curve
	f.Add(uint(0), []byte{0xff})
	f.Add(uint(120), []byte{0x80, 0x80, 0x80})
	f.Fuzz(func(t *testing.T, at uint, patch []byte) {
		raw, err := b64.DecodeString(key.Ciphertext[curve].Body)
		need.Must(t, err)
		copy(raw[at%uint(len(raw)):], patch)
		bot := viaJSON[*Keys](t, bot)
		if bot.Take(ann, ToDevice{Olm, key.SenderKey, map[string]olmMessage{curve: {0, b64.EncodeToString(raw)}}}) != nil {
			need.Equal(t, len(bot.RoomKeys), 0)
			need.Must(t, bot.Take(ann, key))
		}
	})
}
