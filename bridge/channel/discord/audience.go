package discord

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"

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

// audiences remembers who can read each channel, since Discord allows few calls for a server's members.
type audiences struct {
	mu    sync.Mutex
	known *sync.Map // an audience by channel; nil while the gateway is down
}

type audience struct {
	readers []string // besides the bot
	asked   time.Time
}

// forget also says whether the gateway will tell of changes from now on.
func (a *audiences) forget(told bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.known = nil; told {
		a.known = new(sync.Map)
	}
}

func (a *audiences) changed() { a.forget(a.current() != nil) }

func (a *audiences) current() *sync.Map {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.known
}

// Audience implements messenger.Service. A thread, even a private one, counts as read by all who can read its channel.
func (b *bot) Audience(ctx context.Context, group messenger.Place, paired []string) (err error) {
	// An answer that a change overtakes is stored in a map that is no longer used.
	known := cmp.Or(b.audiences.current(), new(sync.Map))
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
	var members []*discordgo.Member
	var server struct {
		Owner    string `json:"owner_id"`
		Roles    []*discordgo.Role
		Features []string
	}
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
		members = append(members, &discordgo.Member{User: &discordgo.User{ID: anyone}})
	}
	state := discordgo.NewState()
	_ = state.GuildAdd(&discordgo.Guild{
		ID: c.GuildID, OwnerID: server.Owner, Roles: server.Roles, Members: members,
		Channels: []*discordgo.Channel{{ID: id, GuildID: c.GuildID, PermissionOverwrites: c.Overwrites}},
	})
	for _, member := range members {
		may, err := state.UserChannelPermissions(member.User.ID, id)
		switch {
		case err != nil:
			return nil, err
		case member.User.ID == b.id && may&permissions != permissions && may&discordgo.PermissionAdministrator == 0:
			return nil, messenger.Error{Cause: messenger.Refused, Text: "In that channel the bot needs the permissions " + permissionNames + "."}
		case member.User.ID != b.id && may&discordgo.PermissionViewChannel != 0:
			readers = append(readers, member.User.ID)
		}
	}
	return readers, nil
}
