// Package slack adapts Slack's Web API and Socket Mode to package messenger.
//
// A direct message is one chat, and a thread under one of the person's own messages there is another. In a channel,
// mentioning the bot starts a thread, or brings it into one.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// DefaultURL is Slack's Web API.
const DefaultURL = "https://slack.com/api"

// Kind is Slack among the chat apps.
var Kind = messenger.Kind{
	Name: "slack", Label: "Slack",
	Help: "Create the app with the link below, which holds its manifest. Under Basic Information, generate an app-level token with the scope connections:write. " +
		"Under Install App, install it to get the bot token.\n" + setupLink(),
	Fields: []messenger.Field{
		{Key: "appToken", Label: "The app-level token (xapp-…)", Flag: "app-token", Variable: "LINCO_SLACK_APP_TOKEN", Secret: true},
		{Key: "botToken", Label: "The bot token (xoxb-…)", Flag: "bot-token", Variable: "LINCO_SLACK_BOT_TOKEN", Secret: true},
		{Key: "apiUrl", Label: "The Web API's address, as for GovSlack", Flag: "api-url", Default: DefaultURL, Optional: true},
	},
	Read:      read,
	Check:     check,
	ValidUser: func(id string) bool { return shapes().user.MatchString(id) },
	Open:      func(cfg messenger.Config) messenger.Service { return open(cfg) },
}

// scopes are all that the bot needs. Those that end in "read" tell who can see a chat.
var scopes = []string{
	"chat:write", "files:read", "files:write", "users:read", "im:write", "im:history",
	"channels:read", "channels:history", "groups:read", "groups:history", "mpim:read", "mpim:history",
}

// setupLink opens Slack's form for a new app, with the manifest filled in.
func setupLink() string {
	manifest := `{"display_information":{"name":"linco-tray"},` +
		`"features":{"bot_user":{"display_name":"linco-tray"},"app_home":{"messages_tab_enabled":true,"messages_tab_read_only_enabled":false}},` +
		`"oauth_config":{"scopes":{"bot":["` + strings.Join(scopes, `","`) + `"]}},` +
		`"settings":{"socket_mode_enabled":true,"interactivity":{"is_enabled":true},` +
		`"event_subscriptions":{"bot_events":["message.im","message.channels","message.groups","message.mpim","tokens_revoked"]}}}`
	return "https://api.slack.com/apps?new_app=1&manifest_json=" + url.QueryEscape(manifest)
}

var shapes = sync.OnceValue(func() (s struct{ appToken, botToken, user, markup *regexp.Regexp }) {
	s.appToken = regexp.MustCompile(`\bxapp-\d+-(A[A-Z0-9]{2,30})-[\w-]{10,}`)
	s.botToken = regexp.MustCompile(`(?:^|[^.\w])(xoxb-[\w-]{10,})`) // and not the kind that expires, xoxe.xoxb-…
	s.user = regexp.MustCompile(`^[UW][A-Z0-9]{2,30}$`)
	s.markup = regexp.MustCompile(`<([^<>|]*)(?:\|([^<>]*))?>`)
	return s
})

// read finds each token in either field. The app's id, which is part of the app-level token, is the bot's.
func read(login messenger.Login) (_ messenger.Login, appID string, _ error) {
	pasted, address := login["appToken"]+" "+login["botToken"], cmp.Or(strings.TrimSpace(login["apiUrl"]), DefaultURL)
	app, bot := shapes().appToken.FindStringSubmatch(pasted), shapes().botToken.FindStringSubmatch(pasted)
	switch {
	case app == nil:
		return nil, "", errors.New("The app-level token is missing. It starts with xapp-, and is made under Basic Information in the app's settings.")
	case bot == nil:
		return nil, "", errors.New("The bot token is missing. It starts with xoxb-, and is shown under Install App in the app's settings.")
	}
	return messenger.Login{"appToken": app[0], "botToken": bot[1], "apiUrl": address}, app[1], messenger.CheckURL(address)
}

func check(ctx context.Context, given messenger.Login) (name string, login messenger.Login, err error) {
	if login, _, err = read(given); err != nil {
		return "", nil, err
	}
	b := open(messenger.Config{Login: login, Second: time.Second})
	defer b.Close()
	if name, err = b.identify(ctx); err == nil {
		_, err = b.socketAddress(ctx) // which takes no events away until it is dialled
	}
	if err != nil {
		return "", nil, errors.New(messenger.Explain("Slack", err, b.Traits().Secrets...))
	}
	return name, login, nil
}

// bot implements messenger.Service.
type bot struct {
	*api
	appID, appToken string
	paired          func() []string
	// silence is how long a link may be without Slack's pings, which come several times in 30 seconds.
	silence time.Duration
	self    atomic.Value // the bot's user id, once it has connected
}

func open(cfg messenger.Config) *bot {
	login, appID, _ := read(cfg.Login)
	return &bot{
		api:   &api{Client: messenger.NewClient(notSignIn), address: strings.TrimRight(login["apiUrl"], "/") + "/", token: login["botToken"], second: cfg.Second},
		appID: appID, appToken: login["appToken"], paired: cfg.Paired, silence: 45 * time.Second,
	}
}

// identify checks that the bot token works, has every scope, and is of the same app as the other token.
func (b *bot) identify(ctx context.Context) (name string, _ error) {
	answer, err := b.callAs(ctx, b.token, "auth.test", nil)
	me := gjson.ParseBytes(answer.Body)
	if me.Get("user_id").Str == "" {
		return "", cmp.Or(err, errors.New("the server did not name the bot"))
	}
	granted := strings.Split(strings.ReplaceAll(answer.Header.Get("X-OAuth-Scopes"), " ", ""), ",")
	if missing := slices.DeleteFunc(slices.Clone(scopes), func(s string) bool { return slices.Contains(granted, s) }); len(missing) > 0 {
		return "", messenger.Rejection(fmt.Sprintf("Add %s to the Slack app's bot scopes under OAuth & Permissions, and install it again.", strings.Join(missing, ", ")))
	}
	if about, err := b.call(ctx, "bots.info", args{"bot": me.Get("bot_id").Str}); about.Get("bot.app_id").Str != b.appID {
		return "", cmp.Or(err, messenger.Rejection("The two tokens belong to different Slack apps. Take both from the same one."))
	}
	b.self.Store(me.Get("user_id").Str)
	return me.Get("user").Str, nil
}

func (b *bot) Traits() messenger.Traits {
	return messenger.Traits{
		// Slack advises 4,000 characters, and refuses blocks of about 13,000 in all.
		Text:       render.Limit{Size: 4000, Spans: 100},
		ButtonRows: 20, ButtonsPerRow: 5, Prefix: '!', FlatThreads: true,
		// It takes a post a second in each channel, but 50 edits a minute in all.
		CallsPerMinute: 50, GroupCallsPerMinute: 30,
		MaxUpload: 1_000_000_000, Secrets: []string{b.token, b.appToken},
	}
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
	about, err := b.call(ctx, "conversations.info", args{"channel": group.Chat})
	if is := about.Get("channel"); !is.Get("is_private").Bool() || is.Get("is_ext_shared").Bool() || is.Get("is_pending_ext_shared").Bool() {
		return cmp.Or(err, error(errOverheard))
	}
	overheard := func(members []gjson.Result) bool {
		return slices.ContainsFunc(members, func(id gjson.Result) bool { return id.Str != b.self.Load() && !slices.Contains(paired, id.Str) })
	}
	members, err := b.list(ctx, "conversations.members", "members", args{"channel": group.Chat}, overheard)
	if overheard(members) {
		return errOverheard
	}
	return err
}
