package discord

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"linco-tray/bridge/channel/messenger"
)

const (
	maxMembers = 1000 // one page of them
	// audienceLife is for how many seconds a channel's readers are remembered. The gateway tells of changes, but may be dead.
	audienceLife = 10
	// anyone stands for those whom the bot cannot list.
	anyone = "anyone"
)

var errOverheard = messenger.Error{
	Cause: messenger.Overheard,
	Text: "The bot works only in channels whose readers are all paired, with no other bot. " +
		"Make the channel private, or pair the others with `linco-tray discord pair`.",
}

// audiences remembers who can read each channel, since Discord allows few calls for a server's members. It has a new map
// of an audience by channel after each change that the gateway tells of, and none while the gateway is down.
type audiences = atomic.Pointer[sync.Map]

type audience struct {
	readers []string // besides the bot
	asked   time.Time
}

// Audience implements messenger.Service. A thread, even a private one, counts as read by all who can read its channel.
func (b *bot) Audience(ctx context.Context, group messenger.Place, paired []string) (err error) {
	// An answer that a change overtakes is stored in a map that is no longer used.
	known := cmp.Or(b.audiences.Load(), new(sync.Map))
	stored, _ := known.Load(group.Chat)
	found, _ := stored.(audience)
	if time.Since(found.asked) > audienceLife*b.second {
		found.asked = time.Now()
		if found.readers, err = b.readers(ctx, group.Chat); err != nil {
			return err
		}
		known.Store(group.Chat, found)
	}
	if slices.ContainsFunc(found.readers, func(user string) bool { return !slices.Contains(paired, user) }) {
		return errOverheard
	}
	return nil
}

func (b *bot) readers(ctx context.Context, id string) (readers []string, err error) {
	var c room
	var members []member
	var server server
	if err = b.get(ctx, "/channels/"+id, &c); err == nil {
		err = b.get(ctx, "/guilds/"+c.GuildID, &server)
	}
	if err == nil {
		err = b.get(ctx, fmt.Sprint("/guilds/", c.GuildID, "/members?limit=", maxMembers), &members)
	}
	if err != nil || len(members) == maxMembers {
		return []string{anyone}, err
	}
	if slices.Contains(server.Features, "DISCOVERABLE") { // it can be read without joining
		members = append(members, member{User: user{ID: anyone}})
	}
	for _, m := range members {
		if may := server.permissions(m, c.Overwrites); m.User.ID == b.id && may&permissions != permissions {
			return nil, messenger.Refusal("In that channel the bot needs the permissions " + permissionNames + ".")
		} else if m.User.ID != b.id && may&viewChannel != 0 {
			readers = append(readers, m.User.ID)
		}
	}
	return readers, nil
}

// Two of Discord's permissions.
const (
	administrator = 1 << 3
	viewChannel   = 1 << 10
)

// server is what Discord's API calls a guild. The role of all its members has its id.
type server struct {
	ID       string
	Owner    string `json:"owner_id"`
	Roles    []role
	Features []string
}

type role struct {
	ID          string
	Permissions int64 `json:",string"`
}

type member struct {
	User   user
	Roles  []string
	Joined time.Time `json:"joined_at"`
}

// overwrite changes what a role or a member may do in one channel.
type overwrite struct {
	ID          string
	Allow, Deny int64 `json:",string"`
}

// permissions returns what a member may do in a channel.
func (s server) permissions(m member, overwrites []overwrite) (may int64) {
	for _, r := range s.Roles {
		if r.ID == s.ID || slices.Contains(m.Roles, r.ID) {
			may |= r.Permissions
		}
	}
	if m.User.ID == s.Owner || may&administrator != 0 {
		return ^0
	}
	for _, level := range [][]string{{s.ID}, m.Roles, {m.User.ID}} { // each overrules those before it
		var allow, deny int64
		for _, o := range overwrites {
			if slices.Contains(level, o.ID) {
				allow, deny = allow|o.Allow, deny|o.Deny
			}
		}
		may = may&^deny | allow
	}
	return may
}
