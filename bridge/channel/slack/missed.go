package slack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/messenger"
)

// stamp writes a time as Slack does. Stamps are in the order of their text, and are also messages' ids in a channel.
func stamp(t time.Time) string { return fmt.Sprintf("%010d.%06d", t.Unix(), t.Nanosecond()/1000) }

func timeOf(stamp string) time.Time {
	var seconds, micro int64
	_, _ = fmt.Sscanf(stamp, "%d.%d", &seconds, &micro)
	return time.Unix(seconds, micro*1000)
}

// catchUp reads the paired people's direct messages, and the channels that the bot is in.
func (b *bot) catchUp(ctx context.Context, feed *messenger.Feed, since time.Time) error {
	var chats []messenger.Place
	for _, user := range b.paired() {
		chats = append(chats, messenger.Private(user))
	}
	joined, err := b.list(ctx, "users.conversations", "channels.#.id", args{"types": "public_channel,private_channel,mpim", "exclude_archived": "true"}, nil)
	for _, id := range joined {
		chats = append(chats, messenger.Place{Chat: id.Str})
	}
	for _, chat := range chats {
		if messenger.UnlessRefused(err) == nil {
			err = b.replay(ctx, feed, chat, stamp(since))
		}
	}
	return messenger.UnlessRefused(err)
}

// replay takes a chat's messages after a stamp. Its history has no replies, only the time of each thread's latest. So it is
// read further back for as long as that is cheaper than asking the remaining threads one by one.
func (b *bot) replay(ctx context.Context, feed *messenger.Feed, chat messenger.Place, since string) error {
	channel, err := b.channelOf(ctx, chat)
	if err != nil {
		return err
	}
	threads, pages := feed.Threads(chat.Chat), 0
	found, err := b.list(ctx, "conversations.history", "messages", args{"channel": channel}, func(found []gjson.Result) bool {
		oldest := gjson.Result{}
		if pages++; len(found) > 0 {
			oldest = found[len(found)-1].Get("ts")
		}
		further, _ := slices.BinarySearch(slices.Sorted(maps.Keys(threads)), oldest.Str)
		return oldest.Str <= since && further <= pages
	})
	for _, m := range found {
		threads[m.Get("ts").Str] = m.Get("latest_reply").Str > since
	}
	for thread, ask := range threads {
		if ask && messenger.UnlessRefused(err) == nil {
			var replies []gjson.Result
			replies, err = b.list(ctx, "conversations.replies", "messages", args{"channel": channel, "ts": thread, "oldest": since}, nil)
			found = append(found, replies...)
		}
	}
	if messenger.UnlessRefused(err) != nil {
		return err
	}
	found = slices.DeleteFunc(found, func(m gjson.Result) bool { return m.Get("ts").Str <= since || !feed.Paired(m.Get("user").Str) })
	slices.SortFunc(found, func(m, other gjson.Result) int { return cmp.Compare(m.Get("ts").Str, other.Get("ts").Str) })
	for _, m := range found {
		// A chat keeps some of a message's strings, which would otherwise keep the whole page in memory.
		b.take(ctx, feed, channel, gjson.Parse(strings.Clone(m.Raw)), func() {})
	}
	return nil
}
