// Package discord adapts Discord's gateway and HTTP API to package messenger.
//
// It does not import discordgo. Merely linking that adds a megabyte to every user's program and runs code at each start.
// Its session has Discord's addresses in global variables, can wait for ever while it connects, and hides why a link was
// closed. The tests compare our constants and rules for permissions with its own.
package discord

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

const (
	name       = "discord"
	defaultURL = "https://discord.com/api"

	// maxText is under Discord's 2,000, because the end of a text can change how the part before it is escaped.
	maxText   = 1950
	maxUpload = 10 << 20

	intents         = 1<<0 | 1<<1 | 1<<9 | 1<<12 | 1<<15 // servers, their members, their messages, direct messages, and messages' content
	permissions     = viewChannel | 1<<11 | 1<<38 | 1<<15 | 1<<16
	permissionNames = "View Channels, Send Messages, Send Messages in Threads, Attach Files and Read Message History"

	botPage       = "the Bot page of your application at https://discord.com/developers/applications"
	turnOnIntents = "On " + botPage + ", turn on Server Members Intent and Message Content Intent."
)

// Kind is Discord among the chat apps.
var Kind = messenger.Kind{
	Name: name, Label: "Discord",
	Help: "Make an application with the link below. On its Bot page, turn on Server Members Intent and Message Content Intent, " +
		"and press Reset Token.\nhttps://discord.com/developers/applications",
	Fields: []messenger.Field{
		{Key: "token", Label: "The bot's token", Flag: "token", Variable: "LINCO_DISCORD_TOKEN", Secret: true},
		{Key: "apiUrl", Label: "Another address of Discord's API", Flag: "api-url", Default: defaultURL, Optional: true},
	},
	Read:      read,
	Check:     check,
	ValidUser: func(id string) bool { return parseID(id) > 0 && parseID(id).String() == id },
	JoinLink:  joinLink,
	Open: func(cfg messenger.Config) messenger.Service {
		login, id, _ := read(cfg.Login)
		return &bot{api: newAPI(login, cfg.Second), id: id, paired: cfg.Paired}
	},
}

// joinLink lets a person add the bot to their server. A bot has its application's id.
func joinLink(botID string) string {
	return fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot&permissions=%d", botID, int64(permissions))
}

var tokenShape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w-]{22,28})\.[\w-]{6,7}\.[\w-]{27,}`) })

// read finds the bot's id in its token's first part.
func read(login messenger.Login) (_ messenger.Login, botID string, _ error) {
	token := tokenShape().FindString(login["token"])
	head, _, _ := strings.Cut(token, ".")
	id, _ := base64.RawURLEncoding.DecodeString(head)
	if parseID(string(id)) == 0 {
		return nil, "", errors.New("That is not a bot's token, which has three parts with dots between them. Press Reset Token on " + botPage + ".")
	}
	address := cmp.Or(strings.TrimSpace(login["apiUrl"]), defaultURL)
	return messenger.Login{"token": token, "apiUrl": address}, string(id), messenger.CheckURL(address)
}

// check also finds the settings at Discord with which the bot would connect, but not work.
func check(ctx context.Context, login messenger.Login) (string, messenger.Login, error) {
	const members, content = 3 << 14, 3 << 18 // each has one flag for small applications and one for large ones
	login, id, err := read(login)
	if err != nil {
		return "", nil, err
	}
	a := newAPI(login, time.Second)
	defer a.Close()
	var me user
	var servers []role // each with all that the bot may do there
	var app struct {
		Flags    int64
		Endpoint string `json:"interactions_endpoint_url"`
	}
	for path, result := range map[string]any{"/users/@me": &me, "/applications/@me": &app, "/users/@me/guilds": &servers} {
		if err := a.get(ctx, path, result); err != nil {
			return "", nil, errors.New(messenger.Explain("Discord", err, a.token))
		}
	}
	suffices := func(r role) bool { return r.Permissions&permissions == permissions || r.Permissions&administrator != 0 }
	switch {
	case !me.Bot:
		err = errors.New("That token is not a bot's. Press Reset Token on " + botPage + ".")
	case app.Flags&members == 0 || app.Flags&content == 0:
		err = errors.New("The bot must see what you write and who else can read it. " + turnOnIntents)
	case app.Endpoint != "":
		err = errors.New("Another service gets the presses on this bot's buttons. Clear its Interactions Endpoint URL, or make a new application.")
	case len(servers) > 0 && !slices.ContainsFunc(servers, suffices):
		err = errors.New("The bot needs the permissions " + permissionNames + ". Give them by opening " + joinLink(id))
	}
	return me.Username, login, err
}

// bot implements messenger.Service.
type bot struct {
	*api
	id     string
	paired func() []string

	session   session  // only Listen uses it
	places    sync.Map // a messenger.Place without User, by a server's channel or thread
	audiences audiences
}

func (b *bot) Traits() messenger.Traits {
	return messenger.Traits{
		Text:       render.Limit{Size: maxText, Measure: func(t render.Text) int { return max(render.Units(markup(t)), render.Units(t.Plain)) }},
		ButtonRows: 5, ButtonsPerRow: 5,
		Prefix:         '!', // after a slash, Discord's apps offer commands of their own
		CallsPerMinute: 60, GroupCallsPerMinute: 60,
		MaxUpload: maxUpload, Secrets: []string{b.token},
	}
}

// snowflake is one of Discord's ids. They begin with the time at which they were made.
type snowflake uint64

const (
	epoch    = 1420070400000 // in milliseconds since 1970
	timeBits = 22            // how far the time is shifted
)

func parseID(id string) snowflake {
	n, err := strconv.ParseUint(id, 10, 64)
	if err != nil {
		return 0
	}
	return snowflake(n)
}

func idAt(t time.Time) snowflake    { return snowflake(max(t.UnixMilli()-epoch, 0)) << timeBits }
func (s snowflake) time() time.Time { return time.UnixMilli(int64(s>>timeBits) + epoch) }
func (s snowflake) String() string  { return strconv.FormatUint(uint64(s), 10) }
