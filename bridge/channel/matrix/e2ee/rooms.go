package e2ee

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"maunium.net/go/mautrix/crypto/goolm/session"
)

// The specification's defaults for how long a room key is used.
const (
	keyMessages = 100
	keyLife     = 7 * 24 * time.Hour
)

// The failures of Keys.Read that a caller tells apart.
var (
	ErrNoKey    = errors.New("the message's key has not arrived")
	ErrReplayed = errors.New("the message was read before")
)

// roomKey decrypts what one device sends to one room.
type roomKey struct {
	From    Device // without ID and Master, which only a Directory can tell
	Room    string
	Session pickled[*session.MegolmInboundSession]
	// Read has each message's event id, by its index, until it is Finished. Then the id is empty.
	Read map[uint]string
	// Obeyed says that one of them was.
	Obeyed bool `json:",omitempty"`
}

// Sealed is the content of an encrypted event in a room.
type Sealed struct {
	Algorithm  string `json:"algorithm"`
	SenderKey  string `json:"sender_key,omitempty"`
	Device     string `json:"device_id,omitempty"`
	Session    string `json:"session_id"`
	Ciphertext string `json:"ciphertext"`
	// Relation is a copy for the homeserver, which can change it. Only the one inside is believed.
	Relation any `json:"m.relates_to,omitempty"`
}

func (k *Keys) roomKey(room, sender, sessionID string) *roomKey {
	for _, r := range k.RoomKeys {
		if r.Room == room && r.From.User == sender && string(r.Session.v.ID()) == sessionID {
			return r
		}
	}
	return nil
}

func (k *Keys) keepRoomKey(from Device, room, key string) (err error) {
	defer survive(&err)
	s, err := session.NewMegolmInboundSession([]byte(key))
	if err == nil && k.roomKey(room, from.User, string(s.ID())) == nil && !slices.Contains(k.Spent, string(s.ID())) {
		k.RoomKeys = append(k.RoomKeys, &roomKey{From: from, Room: room, Session: pickled[*session.MegolmInboundSession]{s}, Read: map[uint]string{}})
	}
	return err
}

// Opened is a decrypted event.
type Opened struct {
	Type    string
	Content json.RawMessage

	key   *roomKey
	index uint
}

// Read decrypts a room's event. A ciphertext is only ever read under one event id, and not at all once it is Finished.
func (k *Keys) Read(room, sender, eventID string, sealed Sealed) (o Opened, err error) {
	defer survive(&err)
	if o.key = k.roomKey(room, sender, sealed.Session); o.key == nil {
		return o, ErrNoKey
	}
	var plain []byte
	if plain, o.index, err = o.key.Session.v.Decrypt([]byte(sealed.Ciphertext)); err != nil {
		return o, err
	}
	var inside struct {
		Type    string
		Content json.RawMessage
		Room    string `json:"room_id"`
	}
	if err := json.Unmarshal(plain, &inside); err != nil {
		return o, err
	} else if inside.Room != room {
		return o, errors.New("the message was written for another room")
	}
	if first, read := o.key.Read[o.index]; eventID == "" || read && first != eventID {
		return o, ErrReplayed
	}
	o.key.Read[o.index], o.Type, o.Content = eventID, inside.Type, inside.Content
	return o, nil
}

// Dropped changes the Keys so that the event is not read again.
func (o Opened) Dropped() { o.key.Read[o.index] = "" }

// Finished is Dropped for an event that was obeyed. It holds even after Trim has forgotten the event's key.
func (o Opened) Finished() {
	o.Dropped()
	o.key.Obeyed = true
}

// Sender finds the device that has encrypted the event.
func (o Opened) Sender(dir Directory) (Device, bool) {
	for _, d := range dir.Devices(o.key.From.User) {
		if d.Curve == o.key.From.Curve && d.Signing == o.key.From.Signing {
			return d, true
		}
	}
	return Device{}, false
}

// Writer encrypts for one set of devices in one room. It is never saved, so a restart cannot use a message's key twice.
type Writer struct {
	room    string
	readers []Device
	session *session.MegolmOutboundSession
	made    time.Time
	// Lacking are the readers that have not been sent the Key.
	Lacking []Device
}

// NewWriter makes a room key.
func NewWriter(room string, readers []Device) (*Writer, error) {
	s, err := session.NewMegolmOutboundSession()
	return &Writer{room, readers, s, time.Now(), slices.Clone(readers)}, err
}

// Suits reports whether the key is still good, and is for just these devices.
func (w *Writer) Suits(readers []Device) bool {
	return w != nil && slices.Equal(w.readers, readers) && w.session.MessageIndex() < keyMessages && time.Since(w.made) < keyLife
}

// Key is the content of the m.room_key event that decrypts all that is written from now on.
func (w *Writer) Key() Object {
	return Object{"algorithm": Megolm, "room_id": w.room, "session_id": string(w.session.ID()), "session_key": w.session.Key()}
}

// Seal encrypts an event.
func (w *Writer) Seal(from Device, kind string, content Object) (Sealed, error) {
	plain, err := json.Marshal(Object{"type": kind, "content": content, "room_id": w.room})
	if err != nil {
		return Sealed{}, err
	}
	ciphertext, err := w.session.Encrypt(plain)
	return Sealed{Megolm, from.Curve, from.ID, string(w.session.ID()), string(ciphertext), content["m.relates_to"]}, err
}
