package e2ee

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"maunium.net/go/mautrix/crypto/goolm/account"
	"maunium.net/go/mautrix/crypto/goolm/session"
	"maunium.net/go/mautrix/crypto/olm"
	"maunium.net/go/mautrix/id"
)

// OneTimeKeys is how many the homeserver should hold. The account remembers twice as many, for those on their way.
const OneTimeKeys = 50

// maxSessions bounds the Olm sessions, and the room keys. Strangers' go first, and then the oldest.
const maxSessions = 200

// Keys is all that a device must remember. It is saved as JSON, and is not safe for concurrent use.
// Save it after each change, before anything that came of the change is sent or obeyed.
type Keys struct {
	User, Device string
	Account      pickled[*account.Account]
	Sessions     []*olmSession // the one that last worked is last
	RoomKeys     []*roomKey    // oldest first
	// Spent has the ids of forgotten room keys whose messages were obeyed. A homeserver can push a key out with a flood of
	// its own, and send it again if it came under the fallback key. Its messages would then run a second time.
	Spent []string `json:",omitempty"`
}

type olmSession struct {
	User, Curve string
	Session     pickled[*session.OlmSession]
}

// pickled keeps one of goolm's values in libolm's format, which is its stable one. The file is what protects it.
type pickled[V interface {
	PickleLibOlm() []byte
	UnpickleLibOlm([]byte) error
}] struct{ v V }

func (p pickled[V]) MarshalJSON() ([]byte, error) { return json.Marshal(p.v.PickleLibOlm()) }

func (p *pickled[V]) UnmarshalJSON(data []byte) error {
	var pickle []byte
	// Decoding an empty object is how to make a blank value of a pointer's type.
	if err := errors.Join(json.Unmarshal(data, &pickle), json.Unmarshal([]byte("{}"), &p.v)); err != nil {
		return err
	}
	return p.v.UnpickleLibOlm(pickle)
}

// Become makes these the keys of a device. If they were another's, only the room keys stay.
func (k *Keys) Become(user, device string) error {
	if k.User == user && k.Device == device && k.Account.v != nil {
		return nil
	}
	fresh, err := account.NewAccount()
	if err == nil {
		k.User, k.Device, k.Account.v, k.Sessions = user, device, fresh, nil
	}
	return err
}

// Own returns this device's public keys.
func (k *Keys) Own() Device {
	signing, curve, _ := k.Account.v.IdentityKeys() // it never fails
	return Device{User: k.User, ID: k.Device, Curve: string(curve), Signing: string(signing)}
}

func (k *Keys) sign(o Object) Object {
	return sign(o, k.User, k.Device, func(message []byte) string {
		signature, _ := k.Account.v.Sign(message) // it fails only for an empty message
		return string(signature)
	})
}

// Published is "device_keys" for /keys/upload.
func (k *Keys) Published() Object {
	own := k.Own()
	return k.sign(Object{
		"user_id": k.User, "device_id": k.Device, "algorithms": []any{Olm, Megolm},
		"keys": Object{"curve25519:" + k.Device: own.Curve, "ed25519:" + k.Device: own.Signing},
	})
}

// Offer makes one-time keys, and a fallback key if asked, and returns the body for /keys/upload. No key is ever offered
// twice, since the homeserver may have handed it out although its answer was lost.
func (k *Keys) Offer(count int, fallback bool) (Object, error) {
	a, once, reusable := k.Account.v, Object{}, Object{}
	err := a.GenOneTimeKeys(uint(max(count, 0)))
	if err == nil && fallback {
		err = a.GenFallbackKey()
	}
	fresh, _ := a.OneTimeKeys() // it never fails
	for name, key := range fresh {
		once["signed_curve25519:"+name] = k.sign(Object{"key": string(key)})
	}
	for name, key := range a.FallbackKeyUnpublished() {
		reusable["signed_curve25519:"+name] = k.sign(Object{"key": string(key), "fallback": true})
	}
	a.MarkKeysAsPublished()
	return Object{"one_time_keys": once, "fallback_keys": reusable}, err
}

func (k *Keys) latest(d Device) *olmSession {
	for _, s := range slices.Backward(k.Sessions) {
		if s.User == d.User && s.Curve == d.Curve {
			return s
		}
	}
	return nil
}

// Meet starts a session with a device, from what /keys/claim gave for it. A key that the device has not signed is left.
func (k *Keys) Meet(d Device, claimed map[string]Object) {
	for _, key := range claimed {
		if !signedBy(key, d.User, d.ID, d.Signing) {
			continue
		}
		if s, err := k.Account.v.NewOutboundSession(id.Curve25519(d.Curve), id.Curve25519(text(key, "key"))); err == nil {
			k.Sessions = append(k.Sessions, &olmSession{d.User, d.Curve, pickled[*session.OlmSession]{s.(*session.OlmSession)}})
		}
		return
	}
}

// ToDevice is the content of an encrypted event for a device.
type ToDevice struct {
	Algorithm  string                `json:"algorithm"`
	SenderKey  string                `json:"sender_key"`
	Ciphertext map[string]olmMessage `json:"ciphertext"`
}

type olmMessage struct {
	Type id.OlmMsgType `json:"type"`
	Body string        `json:"body"`
}

// Seal encrypts an event for a device. It fails if there is no session with that.
func (k *Keys) Seal(to Device, kind string, content Object) (ToDevice, error) {
	own, s := k.Own(), k.latest(to)
	if s == nil {
		return ToDevice{}, errors.New("there is no session with the device")
	}
	plain, err := json.Marshal(Object{
		"type": kind, "content": content, "sender": k.User, "sender_device": k.Device, "keys": Object{"ed25519": own.Signing},
		"recipient": to.User, "recipient_keys": Object{"ed25519": to.Signing},
	})
	if err != nil {
		return ToDevice{}, err
	}
	form, body, err := s.Session.v.Encrypt(plain)
	return ToDevice{Olm, own.Curve, map[string]olmMessage{to.Curve: {form, string(body)}}}, err
}

// Take decrypts an event for this device, and keeps the room key in it. A key that was only forwarded proves no sender, and is left.
func (k *Keys) Take(sender string, event ToDevice) error {
	own := k.Own()
	plain, err := k.open(sender, event.SenderKey, event.Ciphertext[own.Curve])
	var o Object
	if err == nil {
		err = json.Unmarshal(plain, &o)
	}
	switch {
	case err != nil:
		return err
	case text(o, "sender") != sender || text(o, "recipient") != k.User || text(o, "recipient_keys", "ed25519") != own.Signing:
		return errors.New("the event is between other devices")
	case text(o, "type") == "m.room_key" && text(o, "content", "algorithm") == Megolm:
		return k.keepRoomKey(Device{User: sender, Curve: event.SenderKey, Signing: text(o, "keys", "ed25519")}, text(o, "content", "room_id"), text(o, "content", "session_key"))
	}
	return nil
}

func (k *Keys) open(sender, curve string, m olmMessage) (plain []byte, err error) {
	defer survive(&err)
	for i, s := range slices.Backward(k.Sessions) {
		if s.User != sender || s.Curve != curve {
			continue
		}
		if plain, err = s.Session.v.Decrypt(m.Body, m.Type); err == nil {
			k.Sessions = append(slices.Delete(k.Sessions, i, i+1), s)
			return plain, nil
		}
		if started, _ := s.Session.v.MatchesInboundSession(m.Body); started && m.Type == id.OlmMsgTypePreKey {
			return nil, err // starting it again would decrypt its messages a second time
		}
	}
	if m.Type != id.OlmMsgTypePreKey {
		return nil, errors.New("no session decrypts the event")
	}
	var s olm.Session
	if s, err = k.Account.v.NewInboundSessionFrom(new(id.Curve25519(curve)), m.Body); err != nil {
		return nil, err
	}
	if plain, err = s.Decrypt(m.Body, m.Type); err != nil {
		return nil, err
	}
	k.Sessions = append(k.Sessions, &olmSession{sender, curve, pickled[*session.OlmSession]{s.(*session.OlmSession)}})
	return plain, k.Account.v.RemoveOneTimeKeys(s)
}

// survive makes an error of a panic, because anyone on any server can send bytes for goolm to parse.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the ciphertext is malformed: %v", cause)
	}
}

// Trim forgets what is past the limit.
func (k *Keys) Trim(known func(user string) bool) {
	k.Sessions, _ = trim(k.Sessions, func(s *olmSession) bool { return !known(s.User) })
	var forgotten []*roomKey
	k.RoomKeys, forgotten = trim(k.RoomKeys, func(r *roomKey) bool { return !known(r.From.User) })
	for _, r := range forgotten {
		if r.Obeyed {
			k.Spent = append(k.Spent, string(r.Session.v.ID()))
		}
	}
}

func trim[V any](list []V, strange func(V) bool) (kept, forgotten []V) {
	for len(list) > maxSessions {
		i := max(0, slices.IndexFunc(list, strange))
		forgotten = append(forgotten, list[i])
		list = slices.Delete(list, i, i+1)
	}
	return list, forgotten
}
