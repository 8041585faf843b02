package matrix

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
)

// rooms knows which room is which chat, and who may read there.
type rooms struct {
	*account
	allowed  func() []string // as in messenger.Config
	creating sync.Mutex      // so that a person is invited to only one
}

// Audience is a second guard. The first is that only paired people's devices get a room's key, unless it was allowed.
func (r *rooms) Audience(ctx context.Context, group messenger.Place, _ []string) error {
	users, err := r.server.Others(ctx, group.Chat)
	if err == nil && slices.ContainsFunc(users, func(user string) bool { return !r.people.known(user) }) {
		return messenger.Error{Cause: messenger.Overheard, Text: "The bot works only in rooms whose members are all paired. " +
			"Remove the others, or pair them with `linco-tray matrix pair`."}
	}
	return err
}

// last returns the room that a chat was last known to have, or nothing.
func (r *rooms) last(p messenger.Place) string {
	if p.Group() {
		return p.Chat
	}
	return look(r.store, func(s *state) string { return s.Private[p.User] })
}

// private returns a person's room, or nothing if they or the bot have left it.
func (r *rooms) private(ctx context.Context, person string) (room string, err error) {
	if room = r.last(messenger.Private(person)); room == "" {
		return "", nil
	}
	users, err := r.server.Others(ctx, room)
	if refused(err) || err == nil && !slices.Contains(users, e2ee.Account(person)) {
		return "", nil
	}
	return room, err
}

func (r *rooms) setPrivate(person, room string) error {
	return r.store.change(func(s *state) error {
		s.Private[person] = room
		return nil
	})
}

// place says which chat a room is for a person. The first one in which they are alone with the bot is their private chat.
func (r *rooms) place(ctx context.Context, person, room string) (messenger.Place, error) {
	private, group := messenger.Private(person), messenger.Place{Chat: room, User: person}
	if r.last(private) == room {
		return private, nil
	}
	if r.people.paired(person) { // a code counts in any room of two
		if other, err := r.private(ctx, person); other != "" || err != nil {
			return group, err
		}
	}
	if users, err := r.server.Others(ctx, room); err != nil || !slices.Equal(users, []string{e2ee.Account(person)}) {
		return group, err
	}
	return private, r.setPrivate(person, room)
}

// open returns a chat's room. A person who has none is invited to a new one.
func (r *rooms) open(ctx context.Context, p messenger.Place) (string, error) {
	if p.Group() {
		return p.Chat, nil
	}
	r.creating.Lock()
	defer r.creating.Unlock()
	if room, err := r.private(ctx, p.User); room != "" || err != nil {
		return room, err
	}
	var made struct {
		Room string `json:"room_id"`
	}
	if err := r.server.Call(ctx, http.MethodPost, homeserver.Path("createRoom"), object{
		"preset": "trusted_private_chat", "is_direct": true, "invite": []string{e2ee.Account(p.User)},
		"initial_state": []object{{"type": "m.room.encryption", "state_key": "", "content": object{"algorithm": e2ee.Megolm}}},
	}, &made); err != nil {
		return "", err
	}
	return made.Room, r.setPrivate(p.User, made.Room)
}

// readers lists the devices that may read what is sent to a chat. It fails if there are none.
func (r *rooms) readers(ctx context.Context, to messenger.Place) (devices []e2ee.Device, err error) {
	users := []string{e2ee.Account(to.User)}
	if to.Group() {
		if users, err = r.server.Others(ctx, to.Chat); err != nil {
			return nil, err
		} else if len(users) == 0 {
			return nil, messenger.Refusal("everyone has left the room")
		}
	}
	dir, err := r.device.Directory(ctx, users...)
	open := to.Group() && r.allowed != nil && slices.Contains(r.allowed(), to.Chat)
	for _, user := range users {
		for _, d := range dir.Devices(user) {
			if person := d.Person(r.people.paired); person == to.User || to.Group() && r.people.paired(person) || open && !r.people.known(user) {
				devices = append(devices, d)
			}
		}
	}
	if err == nil && len(devices) == 0 {
		err = fmt.Errorf("%s has no device under the key that was paired. If they have reset their identity, unpair and pair them", e2ee.Account(to.User))
	}
	return devices, err
}
