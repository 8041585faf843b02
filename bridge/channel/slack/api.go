package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/messenger"
)

const pageSize = "200" // the most that Slack advises

// api calls the Web API. It does not use the library's client, which would add two megabytes to every user's program,
// and fails on a whole page of history for one block of an unexpected shape, which anyone in a channel could post.
type api struct {
	*messenger.Client
	address, token string
	second         time.Duration
	directs        sync.Map // each person's direct channel
}

// args are a call's arguments.
type args = map[string]string

func bearer(token string) http.Header { return http.Header{"Authorization": {"Bearer " + token}} }

func (a *api) call(ctx context.Context, method string, with args) (gjson.Result, error) {
	answer, err := a.callAs(ctx, a.token, method, with)
	return gjson.ParseBytes(answer.Body), err
}

// callAs names Slack's errors.
func (a *api) callAs(ctx context.Context, token, method string, with args) (messenger.Response, error) {
	form := url.Values{}
	for name, value := range with {
		if value != "" {
			form.Set(name, value)
		}
	}
	answer, err := a.Do(ctx, messenger.Request{Method: http.MethodPost, URL: a.address + method, Header: bearer(token), Body: form})
	var result struct {
		OK    bool
		Error string
	}
	if err == nil && answer.Status == http.StatusOK {
		err = json.Unmarshal(answer.Body, &result)
	}
	if err != nil || result.OK {
		return answer, err
	} else if answer.Status == http.StatusTooManyRequests {
		result.Error = "ratelimited"
	}
	switch code := result.Error; code {
	case "":
		err = fmt.Errorf("the server answered with status %d", answer.Status)
	case "internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required":
		err = errors.New(code)
	case "ratelimited", "rate_limited":
		err = messenger.Error{Cause: messenger.TooFast, Text: "too many calls", Wait: time.Duration(max(cmp.Or(answer.Seconds("Retry-After"), 10), 1)) * a.second}
	case "message_not_found", "cant_update_message", "edit_window_closed":
		err = messenger.Error{Cause: messenger.Gone, Text: code}
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive":
		err = messenger.Rejection("Slack does not accept the bot token. Get the current one under Install App in the app's settings, and connect the bot with that.")
	default:
		err = messenger.Refusal(code)
	}
	return answer, err
}

// list gets the items in a field of each page, until there are no more or they are enough. That function may be nil.
func (a *api) list(ctx context.Context, method, field string, with args, enough func([]gjson.Result) bool) (items []gjson.Result, err error) {
	for with["limit"] = pageSize; ; {
		var page gjson.Result
		err = messenger.Patiently(ctx, time.Hour, func() (err error) {
			page, err = a.call(ctx, method, with)
			return err
		})
		items, with["cursor"] = append(items, page.Get(field).Array()...), page.Get("response_metadata.next_cursor").Str
		if err != nil || with["cursor"] == "" || enough != nil && enough(items) {
			return items, err
		}
	}
}

// channelOf returns Slack's id of a chat.
func (a *api) channelOf(ctx context.Context, p messenger.Place) (string, error) {
	if p.Group() {
		return p.Chat, nil
	} else if id, known := a.directs.Load(p.User); known {
		return id.(string), nil
	}
	direct, err := a.call(ctx, "conversations.open", args{"users": p.User})
	id := direct.Get("channel.id").Str
	if id == "" {
		return "", cmp.Or(err, errors.New("the server did not name the chat"))
	}
	a.directs.Store(p.User, id)
	return id, nil
}

// Upload implements messenger.Service. Slack shows a picture in the chat by itself.
func (a *api) Upload(ctx context.Context, to messenger.Place, f messenger.Upload) error {
	channel, err := a.channelOf(ctx, to)
	if err != nil {
		return err
	}
	slot, err := a.call(ctx, "files.getUploadURLExternal", args{"filename": f.Name, "length": fmt.Sprint(f.Size)})
	if err != nil {
		return err
	}
	stored, err := a.Do(ctx, messenger.Request{
		Method: http.MethodPost, URL: slot.Get("upload_url").Str, Body: f.Form("file", nil), Patience: time.Minute + time.Duration(f.Size/50_000)*time.Second,
	})
	if err != nil || stored.Status != http.StatusOK {
		return cmp.Or(err, fmt.Errorf("the server answered with status %d", stored.Status))
	}
	files, _ := json.Marshal([]args{{"id": slot.Get("file_id").Str, "title": f.Name}})
	_, err = a.call(ctx, "files.completeUploadExternal", args{"files": string(files), "channel_id": channel, "thread_ts": to.Thread})
	return err
}

// Download implements messenger.Service. It asks for the file's address, which an event may leave out.
func (a *api) Download(ctx context.Context, f messenger.File, to io.Writer, limit int64) (int64, error) {
	about, err := a.call(ctx, "files.info", args{"file": f.ID})
	address := about.Get("file.url_private_download").Str
	if err != nil || about.Get("file.is_external").Bool() || !a.hosts(address) {
		return 0, cmp.Or(err, messenger.Refusal("Slack holds only a link to it"))
	}
	return a.Fetch(ctx, address, bearer(a.token), to, limit)
}

// hosts reports whether an address is Slack's own, and so may be sent the token.
func (a *api) hosts(address string) bool {
	u, err := url.Parse(address)
	own, _ := url.Parse(a.address)
	return err == nil && u.Scheme == own.Scheme && (u.Host == own.Host || strings.HasSuffix(u.Host, "."+own.Host))
}

// notSignIn is for redirects. Slack answers a download that it refuses with its sign-in page, which must not pass for the file.
func notSignIn(to *url.URL) bool { return !to.Query().Has("redir") }
