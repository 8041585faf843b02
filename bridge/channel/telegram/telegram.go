// Package telegram adapts Telegram's Bot API, by long polling, to package messenger.
package telegram

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// Name is the service's name in addresses and settings.
const Name = "telegram"

// DefaultURL is Telegram's own Bot API server.
const DefaultURL = "https://api.telegram.org"

// Telegram's limits.
const (
	maxText     = 4096 // UTF-16 units
	maxEntities = 100  // it ignores the rest
	maxToast    = 200
	maxDownload = 20 << 20
	maxUpload   = 50_000_000
	maxPhoto    = 10_000_000
)

const help = "Send /newbot to @BotFather in Telegram to get one."

// Kind is Telegram among the chat apps.
var Kind = messenger.Kind{
	Name: Name, Label: "Telegram", Help: "A bot needs a token. " + help,
	Fields: []messenger.Field{
		{Key: "token", Label: "The bot's token", Flag: "token", Variable: "LINCO_TELEGRAM_TOKEN", Secret: true},
		{Key: "apiUrl", Label: "A Bot API server of your own", Flag: "api-url", Default: DefaultURL, Optional: true},
	},
	Read: read,
	Check: func(ctx context.Context, login messenger.Login) (name string, _ messenger.Login, err error) {
		if login, _, err = read(login); err == nil {
			name, err = Check(ctx, login["apiUrl"], login["token"])
		}
		return name, login, err
	},
	ValidUser: func(id string) bool {
		n, _ := strconv.ParseInt(id, 10, 64)
		return n > 0 && decimal(n) == id
	},
	InviteLink: func(name, code string) string { return "https://t.me/" + name + "?start=" + code },
	Open: func(cfg messenger.Config) messenger.Service {
		login, _, _ := read(cfg.Login)
		return &bot{api: newAPI(login["apiUrl"], login["token"], cfg.Second)}
	},
}

// read takes a token's public half for the bot's id.
func read(login messenger.Login) (_ messenger.Login, botID string, _ error) {
	token, address := FindToken(login["token"]), cmp.Or(strings.TrimSpace(login["apiUrl"]), DefaultURL)
	if token == "" {
		return nil, "", errors.New("That is not a bot's token, which looks like 123456789:AAF4c… " + help)
	}
	botID, _, _ = strings.Cut(token, ":")
	return messenger.Login{"token": token, "apiUrl": address}, botID, messenger.CheckURL(address)
}

var tokenShape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(?:bot)?(\d{5,18}:[\w-]{30,})`) })

// FindToken returns the bot token in a text, such as BotFather's whole message, or nothing.
func FindToken(text string) string {
	if match := tokenShape().FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// Check asks Telegram whose token this is, and returns the bot's username. It does not disturb a running bot.
func Check(ctx context.Context, address, token string) (string, error) {
	if err := messenger.CheckURL(address); err != nil {
		return "", err
	}
	b := bot{api: newAPI(address, token, time.Second)}
	defer b.Close()
	name, err := b.username(ctx)
	if err != nil {
		return "", errors.New(messenger.Explain("Telegram", err, b.Traits().Secrets...))
	}
	return name, nil
}

// bot implements messenger.Service.
type bot struct {
	*api

	// Only Listen uses the rest, and keeps it from one call to the next.
	name     string
	offset   int64                     // of the first update that is not confirmed
	taken    map[int64]<-chan struct{} // by update; closed once it is on disk
	gathered map[int64]int             // how many parts an unfinished message had, by its first update
}

func (b *bot) Traits() messenger.Traits {
	_, secret, _ := strings.Cut(b.token, ":")
	return messenger.Traits{
		Text:       render.Limit{Size: maxText, Spans: maxEntities},
		ButtonRows: 40, ButtonsPerRow: 2, // well within its 100 buttons and 10 kB
		CallsPerMinute: 60, GroupCallsPerMinute: 20,
		MaxUpload: maxUpload, MaxDownload: maxDownload, Secrets: []string{secret},
	}
}
