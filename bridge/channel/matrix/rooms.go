package matrix

import (
	"context"
	"net/http"
	"slices"

	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/messenger"
)

// maxInvites is how many strangers' invitations are remembered, in case a pairing begins.
const maxInvites = 20

type invite struct{ Room, From string }

// accept joins the rooms of paired accounts, and while a code is out those of anyone.
func (b *bot) accept(ctx context.Context, in messenger.Inbox) error {
	for _, i := range look(b, func(s *state) []invite { return slices.Clone(s.Invites) }) {
		if !b.known(i.From) && !in.Inviting() || !b.rarely("join "+i.Room, 20*b.cfg.Second) {
			continue
		}
		if err := b.call(ctx, http.MethodPost, path("join", i.Room), object{}, nil); err != nil && !refused(err) {
			continue // a room whose server is away must not cut the bot off from all others
		}
		if err := b.change(func(s *state) error {
			s.Invites = slices.DeleteFunc(s.Invites, func(other invite) bool { return other == i })
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

// others lists who is in a room, or invited to it, beside the bot.
func (b *bot) others(ctx context.Context, room string) (users []string, err error) {
	var members struct{ Chunk []event }
	err = b.call(ctx, http.MethodGet, path("rooms", room, "members"), nil, &members)
	inside := false
	for _, e := range members.Chunk {
		if state := e.membership(); e.StateKey == b.identity.User {
			inside = state == "join"
		} else if state == "join" || state == "invite" {
			users = append(users, e.StateKey)
		}
	}
	if err == nil && !inside {
		return nil, messenger.Refusal("the bot is no longer in the room")
	}
	slices.Sort(users)
	return users, err
}

// Audience is a second guard. The first is that only paired people's devices get a room's key, unless it was allowed.
func (b *bot) Audience(ctx context.Context, group messenger.Place, _ []string) error {
	users, err := b.others(ctx, group.Chat)
	if err == nil && slices.ContainsFunc(users, func(user string) bool { return !b.known(user) }) {
		return messenger.Error{Cause: messenger.Overheard, Text: "The bot works only in rooms whose members are all paired. " +
			"Remove the others, or pair them with `linco-tray matrix pair`."}
	}
	return err
}

// privateRoom returns a person's room, or nothing if they or the bot have left it.
func (b *bot) privateRoom(ctx context.Context, person string) (room string, err error) {
	if room = look(b, func(s *state) string { return s.Private[person] }); room == "" {
		return "", nil
	}
	users, err := b.others(ctx, room)
	if refused(err) || err == nil && !slices.Contains(users, e2ee.Account(person)) {
		return "", nil
	}
	return room, err
}

func (b *bot) setPrivateRoom(person, room string) error {
	return b.change(func(s *state) error {
		s.Private[person] = room
		return nil
	})
}

// place says which chat a room is for a person. The first one in which they are alone with the bot is their private chat.
func (b *bot) place(ctx context.Context, person, room string) (messenger.Place, error) {
	group := messenger.Place{Chat: room, User: person}
	if look(b, func(s *state) string { return s.Private[person] }) == room {
		return messenger.Private(person), nil
	}
	if b.paired(person) { // a code counts in any room of two
		if private, err := b.privateRoom(ctx, person); private != "" || err != nil {
			return group, err
		}
	}
	if users, err := b.others(ctx, room); err != nil || !slices.Equal(users, []string{e2ee.Account(person)}) {
		return group, err
	}
	return messenger.Private(person), b.setPrivateRoom(person, room)
}

// room returns a chat's room. A person who has none is invited to a new one. The caller holds writing.
func (b *bot) room(ctx context.Context, p messenger.Place) (string, error) {
	if p.Group() {
		return p.Chat, nil
	}
	if room, err := b.privateRoom(ctx, p.User); room != "" || err != nil {
		return room, err
	}
	var made struct {
		Room string `json:"room_id"`
	}
	if err := b.call(ctx, http.MethodPost, path("createRoom"), object{
		"preset": "trusted_private_chat", "is_direct": true, "invite": []string{e2ee.Account(p.User)},
		"initial_state": []object{{"type": "m.room.encryption", "state_key": "", "content": object{"algorithm": e2ee.Megolm}}},
	}, &made); err != nil {
		return "", err
	}
	return made.Room, b.setPrivateRoom(p.User, made.Room)
}

// readers lists the devices that may read what is sent to a chat.
func (b *bot) readers(ctx context.Context, to messenger.Place) (devices []e2ee.Device, err error) {
	users := []string{e2ee.Account(to.User)}
	if to.Group() {
		if users, err = b.others(ctx, to.Chat); err != nil {
			return nil, err
		} else if len(users) == 0 {
			return nil, messenger.Refusal("everyone has left the room")
		}
	}
	dir, err := b.directory(ctx, users...)
	open := to.Group() && b.cfg.Allowed != nil && slices.Contains(b.cfg.Allowed(), to.Chat)
	for _, user := range users {
		for _, d := range dir.Devices(user) {
			if person := d.Person(b.paired); person == to.User || to.Group() && b.paired(person) || open && !b.known(user) {
				devices = append(devices, d)
			}
		}
	}
	return devices, err
}
