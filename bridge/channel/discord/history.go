package discord

import (
	"cmp"
	"context"
	"slices"
	"time"

	"linco-tray/bridge/channel/messenger"
)

const (
	pageSize = 100
	// archivedAfter is the least time after which Discord archives a quiet thread.
	archivedAfter = time.Hour
)

// catchUp reads the paired people's private chats, and every channel and thread in which something was written.
func (b *bot) catchUp(ctx context.Context, feed *messenger.Feed, since snowflake) error {
	for _, user := range b.paired() {
		private, err := b.channelOf(ctx, messenger.Private(user))
		if err == nil {
			err = b.replay(ctx, feed, "", private, since)
		}
		if messenger.UnlessRefused(err) != nil {
			return err
		}
	}
	var servers []struct{ ID string }
	if err := b.get(ctx, "/users/@me/guilds", &servers); err != nil {
		return err
	}
	for _, server := range servers {
		if err := b.catchUpIn(ctx, feed, server.ID, since); messenger.UnlessRefused(err) != nil {
			return err
		}
	}
	return nil
}

func (b *bot) catchUpIn(ctx context.Context, feed *messenger.Feed, server string, since snowflake) error {
	var me member
	if err := b.get(ctx, "/guilds/"+server+"/members/"+b.id, &me); err != nil {
		return err
	}
	since = max(since, idAt(me.Joined)) // what was written before that was not meant for the bot
	var channels []room
	if err := b.get(ctx, "/guilds/"+server+"/channels", &channels); err != nil {
		return err
	}
	threadLists := []string{"/guilds/" + server + "/threads/active"}
	for _, c := range channels {
		if b.Now().Sub(since.time()) < archivedAfter {
			break
		}
		if c.Type == textChannel {
			threadLists = append(threadLists, "/channels/"+c.ID+"/users/@me/threads/archived/private?limit=100")
		}
		if c.Type == textChannel || c.Type == newsChannel || c.Type == forum {
			threadLists = append(threadLists, "/channels/"+c.ID+"/threads/archived/public?limit=100")
		}
	}
	for _, path := range threadLists {
		var list struct{ Threads []room }
		if err := b.get(ctx, path, &list); messenger.UnlessRefused(err) != nil {
			return err
		}
		channels = append(channels, list.Threads...)
	}
	for _, c := range channels {
		// A forum has no messages of its own.
		if parseID(c.LastMessage) <= since || c.Type == forum {
			continue
		}
		if err := b.replay(ctx, feed, server, c.ID, since); messenger.UnlessRefused(err) != nil {
			return err
		}
	}
	return nil
}

// replay hands over what paired people wrote in a channel after an id, oldest first.
func (b *bot) replay(ctx context.Context, feed *messenger.Feed, server, channel string, after snowflake) error {
	for {
		var page []*message
		if err := b.get(ctx, "/channels/"+channel+"/messages?limit=100&after="+after.String(), &page); err != nil {
			return err
		}
		slices.SortFunc(page, func(m, other *message) int { return cmp.Compare(parseID(m.ID), parseID(other.ID)) })
		for _, m := range page {
			if m.GuildID, after = server, parseID(m.ID); !feed.Paired(m.Author.ID) {
				continue
			}
			if err := b.receive(ctx, feed, m); err != nil {
				return err
			}
		}
		if len(page) < pageSize {
			return nil
		}
	}
}
