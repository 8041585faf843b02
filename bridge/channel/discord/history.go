package discord

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"linco-tray/bridge/channel/messenger"
)

const (
	pageSize = 100
	// archivedAfter is the least time after which Discord archives a quiet thread.
	archivedAfter = time.Hour
)

// intake hands over what was written while the bot was away, which Discord keeps only in each chat's history, and
// after that what the gateway brings.
func (b *bot) intake(ctx context.Context, in messenger.Inbox, accepted <-chan struct{}, messages <-chan *message) error {
	select {
	case <-accepted:
	case <-ctx.Done():
		return ctx.Err()
	}
	began := b.now()
	err := b.catchUp(ctx, in)
	if err == nil {
		b.seen.reach(began)
	}
	for err == nil {
		select {
		case m := <-messages:
			if err = b.receive(ctx, in, m); err == nil {
				b.seen.reach(parseID(m.ID).time())
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

func (b *bot) catchUp(ctx context.Context, in messenger.Inbox) error {
	since := b.seen.floor()
	for _, user := range b.paired() {
		private, err := b.channelOf(ctx, messenger.Private(user))
		if err == nil {
			err = b.replay(ctx, in, "", private, since)
		}
		if unlessRefused(err) != nil {
			return err
		}
	}
	var servers []struct{ ID string }
	if err := b.get(ctx, "/users/@me/guilds", &servers); err != nil {
		return err
	}
	for _, server := range servers {
		if err := b.catchUpIn(ctx, in, server.ID, since); unlessRefused(err) != nil {
			return err
		}
	}
	return nil
}

func (b *bot) catchUpIn(ctx context.Context, in messenger.Inbox, server string, since snowflake) error {
	var me discordgo.Member
	if err := b.get(ctx, "/guilds/"+server+"/members/"+b.id, &me); err != nil {
		return err
	}
	since = max(since, idAt(me.JoinedAt)) // what was written before that was not meant for the bot
	var channels []room
	if err := b.get(ctx, "/guilds/"+server+"/channels", &channels); err != nil {
		return err
	}
	threadLists := []string{"/guilds/" + server + "/threads/active"}
	for _, c := range channels {
		if b.now().Sub(since.time()) < archivedAfter {
			break
		}
		if c.Type == discordgo.ChannelTypeGuildText {
			threadLists = append(threadLists, "/channels/"+c.ID+"/users/@me/threads/archived/private?limit=100")
		}
		if c.Type == discordgo.ChannelTypeGuildText || c.Type == discordgo.ChannelTypeGuildNews || c.Type == discordgo.ChannelTypeGuildForum {
			threadLists = append(threadLists, "/channels/"+c.ID+"/threads/archived/public?limit=100")
		}
	}
	for _, path := range threadLists {
		var list struct{ Threads []room }
		if err := b.get(ctx, path, &list); unlessRefused(err) != nil {
			return err
		}
		channels = append(channels, list.Threads...)
	}
	for _, c := range channels {
		// A forum has no messages of its own.
		if parseID(c.LastMessage) <= since || c.Type == discordgo.ChannelTypeGuildForum {
			continue
		}
		if err := b.replay(ctx, in, server, c.ID, since); unlessRefused(err) != nil {
			return err
		}
	}
	return nil
}

// replay hands over what paired people wrote in a channel after an id, oldest first.
func (b *bot) replay(ctx context.Context, in messenger.Inbox, server, channel string, after snowflake) error {
	for {
		var page []*message
		if err := b.get(ctx, "/channels/"+channel+"/messages?limit=100&after="+after.String(), &page); err != nil {
			return err
		}
		slices.SortFunc(page, func(m, other *message) int { return cmp.Compare(parseID(m.ID), parseID(other.ID)) })
		for _, m := range page {
			if m.GuildID, after = server, parseID(m.ID); !in.Paired(m.Author.ID) {
				continue
			}
			if err := b.receive(ctx, in, m); err != nil {
				return err
			}
		}
		if len(page) < pageSize {
			return nil
		}
	}
}
