package slack

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"linco-tray/bridge/channel/messenger"
)

const pageSize = 200 // the most that Slack advises

func rejected(advice string) error { return messenger.Error{Cause: messenger.Rejected, Text: advice} }

// failure names one of Slack's errors.
func (b *bot) failure(err error) error {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return messenger.Error{Cause: messenger.TooFast, Text: "too many calls", Wait: time.Duration(max(limited.RetryAfter.Seconds(), 1)) * b.cfg.Second}
	}
	answer, ok := errors.AsType[slack.SlackErrorResponse](err)
	if !ok {
		return err
	}
	e := messenger.Error{Cause: messenger.Refused, Text: answer.Err}
	switch answer.Err {
	case "internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required":
		return err
	case "ratelimited", "rate_limited":
		e.Cause, e.Wait = messenger.TooFast, 10*b.cfg.Second
	case "message_not_found", "cant_update_message", "edit_window_closed":
		e.Cause = messenger.Gone
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive":
		return rejected("Slack does not accept the bot token. Get the current one under Install App in the app's settings, and connect the bot with that.")
	}
	return e
}

// call makes calls that Slack answers at once, and names their failure.
func (b *bot) call(ctx context.Context, calls func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, messenger.CallPatience)
	defer cancel()
	return b.failure(calls(ctx))
}

// channelOf returns Slack's id of a chat.
func (b *bot) channelOf(ctx context.Context, p messenger.Place) (string, error) {
	if p.Group() {
		return p.Chat, nil
	} else if id, known := b.directs.Load(p.User); known {
		return id.(string), nil
	}
	direct, _, _, err := b.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{p.User}})
	if err != nil {
		return "", err
	} else if direct == nil {
		return "", errors.New("the server did not name the chat")
	}
	b.directs.Store(p.User, direct.ID)
	return direct.ID, nil
}

var errOverheard = messenger.Error{
	Cause: messenger.Overheard,
	Text: "The bot works only in private channels whose members are all paired, with no other app or organisation. " +
		"Remove the others, or pair them with `linco-tray slack pair`.",
}

func (b *bot) Audience(ctx context.Context, group messenger.Place, paired []string) error {
	if b.self.Load() == nil { // an answer from before a restart may come before the link
		if _, err := b.identify(ctx); err != nil {
			return err
		}
	}
	return b.call(ctx, func(ctx context.Context) error {
		about, err := b.api.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: group.Chat})
		if err != nil {
			return err
		} else if !about.IsPrivate || about.IsExtShared || about.IsPendingExtShared {
			return errOverheard
		}
		for page := (slack.GetUsersInConversationParameters{ChannelID: group.Chat, Limit: pageSize}); ; {
			var members []string
			members, page.Cursor, err = b.api.GetUsersInConversationContext(ctx, &page)
			if slices.ContainsFunc(members, func(id string) bool { return id != b.self.Load() && !slices.Contains(paired, id) }) {
				return errOverheard
			} else if err != nil || page.Cursor == "" {
				return err
			}
		}
	})
}

// Upload implements messenger.Service. Slack shows a picture in the chat by itself.
func (b *bot) Upload(ctx context.Context, to messenger.Place, f messenger.Upload) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute+time.Duration(f.Size/50_000)*time.Second)
	defer cancel()
	channel, err := b.channelOf(ctx, to)
	if err == nil {
		_, err = b.api.UploadFileContext(ctx, slack.UploadFileParameters{
			Channel: channel, ThreadTimestamp: to.Thread, Filename: f.Name, Title: f.Name, FileSize: int(f.Size), Reader: f.Reader(),
		})
	}
	return b.failure(err)
}

// Download implements messenger.Service. It asks for the file's address, which an event may leave out.
func (b *bot) Download(ctx context.Context, f messenger.File, to io.Writer, limit int64) (int64, error) {
	var file *slack.File
	err := b.call(ctx, func(ctx context.Context) (err error) {
		file, _, _, err = b.api.GetFileInfoContext(ctx, f.ID, 0, 0)
		return err
	})
	if err != nil {
		return 0, err
	} else if file.IsExternal || !b.hosts(file.URLPrivateDownload) {
		return 0, messenger.Error{Cause: messenger.Refused, Text: "Slack holds only a link to it"}
	}
	return messenger.Fetch(ctx, &http.Client{Transport: b.http.Transport, CheckRedirect: unlessSignIn},
		file.URLPrivateDownload, b.authorization(), to, limit)
}

func (b *bot) authorization() http.Header {
	return http.Header{"Authorization": {"Bearer " + b.cfg.Login["botToken"]}}
}

// hosts reports whether an address is Slack's own, and so may be sent the token.
func (b *bot) hosts(address string) bool {
	u, err := url.Parse(address)
	api, _ := url.Parse(b.address)
	return err == nil && u.Scheme == api.Scheme && (u.Host == api.Host || strings.HasSuffix(u.Host, "."+api.Host))
}

// unlessSignIn follows a download elsewhere, without the token if that is another domain. Slack answers one that it
// refuses with its sign-in page, which must not pass for the file.
func unlessSignIn(next *http.Request, before []*http.Request) error {
	if next.URL.Query().Has("redir") || len(before) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}
