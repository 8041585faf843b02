package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/slack-go/slack"

	"linco-tray/bridge/channel/messenger"
)

// catchUp hands over, oldest first, what was written while there was no link. It gives up when link ends.
func (b *bot) catchUp(ctx, link context.Context, in messenger.Inbox) error {
	now := stamp(time.Now().Add(-time.Duration(b.clockAhead.Load())))
	since := b.cursor.load(now)
	channels, err := b.channels(link)
	if err != nil {
		return err
	}
	for _, channel := range channels {
		missed, err := b.missed(link, channel, since)
		if err != nil {
			return err
		}
		slices.SortFunc(missed, func(a, b message) int { return cmp.Compare(a.TS, b.TS) })
		for _, m := range missed {
			if m.Channel = channel; m.TS > since && in.Paired(m.User) {
				b.take(ctx, in, m, func() {})
			}
		}
	}
	b.cursor.reach(now)
	b.cursor.save()
	return nil
}

// eachPage calls for pages until there is no cursor to a next one. It waits out Slack's limits, since starting afresh
// would only meet them again. What Slack refuses to show, such as a deleted thread, is left out.
func (b *bot) eachPage(ctx context.Context, page func(ctx context.Context, cursor string) (next string, err error)) error {
	for cursor := ""; ; {
		var next string
		err := b.call(ctx, func(ctx context.Context) (err error) {
			next, err = page(ctx, cursor)
			return err
		})
		switch named, _ := errors.AsType[messenger.Error](err); {
		case named.Cause == messenger.TooFast && messenger.Sleep(ctx, named.Wait):
		case named.Cause == messenger.Refused:
			return nil
		case err != nil || next == "":
			return err
		default:
			cursor = next
		}
	}
}

// channels lists the paired people's direct messages, and the channels that the bot is in.
func (b *bot) channels(ctx context.Context) (ids []string, err error) {
	for _, user := range b.cfg.Paired() {
		err = b.eachPage(ctx, func(ctx context.Context, _ string) (string, error) {
			id, err := b.channelOf(ctx, messenger.Private(user))
			if err == nil {
				ids = append(ids, id)
			}
			return "", err
		})
		if err != nil {
			return nil, err
		}
	}
	err = b.eachPage(ctx, func(ctx context.Context, cursor string) (string, error) {
		joined, next, err := b.api.GetConversationsForUserContext(ctx, &slack.GetConversationsForUserParameters{
			Types: []string{"public_channel", "private_channel", "mpim"}, ExcludeArchived: true, Limit: pageSize, Cursor: cursor,
		})
		for _, channel := range joined {
			ids = append(ids, channel.ID)
		}
		return next, err
	})
	return ids, err
}

// missed returns at least a channel's messages after a time. Its history has no replies, only the time of each
// thread's latest. So it is read a little further back, and older threads in recent use are asked one by one.
func (b *bot) missed(ctx context.Context, channel, since string) (messages []message, err error) {
	err = b.eachPage(ctx, func(ctx context.Context, cursor string) (string, error) {
		page, next, err := b.list(ctx, "conversations.history", url.Values{"channel": {channel}, "limit": {strconv.Itoa(pageSize)}, "cursor": {cursor}})
		if messages = append(messages, page...); len(page) > 0 && page[len(page)-1].TS <= since {
			next = ""
		}
		return next, err
	})
	threads := b.cursor.recentThreads(channel)
	for _, m := range messages {
		threads[m.TS] = m.LatestReply > since
	}
	for thread, ask := range threads {
		if ask && err == nil {
			err = b.eachPage(ctx, func(ctx context.Context, cursor string) (string, error) {
				replies, next, err := b.list(ctx, "conversations.replies", url.Values{"channel": {channel}, "ts": {thread}, "oldest": {since}, "limit": {strconv.Itoa(pageSize)}, "cursor": {cursor}})
				messages = append(messages, replies...)
				return next, err
			})
		}
	}
	return messages, err
}

// list gets a page of messages. It fails as the library's calls do.
func (b *bot) list(ctx context.Context, method string, args url.Values) (_ []message, next string, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, b.address+method+"?"+args.Encode(), nil)
	if err != nil {
		return nil, "", err
	}
	req.Header = b.authorization()
	resp, err := b.http.Do(req)
	if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	if wait, _ := strconv.Atoi(resp.Header.Get("Retry-After")); resp.StatusCode == http.StatusTooManyRequests {
		return nil, "", &slack.RateLimitedError{RetryAfter: time.Duration(wait) * time.Second}
	}
	var page struct {
		slack.SlackResponse
		Messages []message
	}
	_ = json.NewDecoder(resp.Body).Decode(&page) // a field of an unexpected shape spoils no other
	if !page.Ok {
		return nil, "", cmp.Or(page.Err(), fmt.Errorf("an answer with status %d could not be read", resp.StatusCode))
	}
	return page.Messages, page.ResponseMetadata.Cursor, nil
}
