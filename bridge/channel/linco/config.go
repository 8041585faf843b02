package linco

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
)

// The channel names with behaviour of their own. Any other name speaks the same protocol and needs a URL.
const (
	hosted     = "linco"
	openSource = "linco-demo"
)

// Two words of the protocol that are also agents' names. They say what the server does, whatever program answers.
const (
	anyEndpoint      = "claude" // as a frame's "to", it means any endpoint
	filteredEndpoint = "codex"  // the open-source platform filters the text that it gets there
)

// Config describes one account. It is comparable with ==, and a zero number means its default.
type Config struct {
	Channel, Account, Agent string
	URL                     string // DefaultURL if empty
	AppID, AppSecret        string
	AgentID                 string // echoed where a message names none; "main" if empty
	AllowInsecure           bool   // permits ws://

	Device               Device
	Version, InstallType string
	SelfUpdate           bool

	ReconnectMin, ReconnectMax time.Duration // 1 s and 30 s
	Heartbeat                  time.Duration // 30 s
	ConnectTimeout             time.Duration // 15 s
	PongTimeout                time.Duration // how long a server that owes us a pong may be silent; 14 s
	EarlyReply                 time.Duration // how long a request holds a reply open on the open-source platform; 8 s
	MaxFrame                   int64         // the largest frame taken from the server; 350 MiB
	MaxOutbox                  int           // bytes of unconfirmed frames kept in full; 8 MiB
}

// Device names this computer to the server.
type Device struct{ ID, Name string }

// DefaultURL returns where a channel connects unless told otherwise, or "" if it has no such place.
func DefaultURL(channel, agent string) string {
	switch channel {
	case hosted:
		return "wss://app.lincotalk.com/socket/ai/" + agent
	case openSource:
		return "ws://127.0.0.1:3300/bridge/ws/" + agent
	default:
		return ""
	}
}

// Server is the same for the addresses at which one token is one connection. The open-source platform ignores the
// agent at the end of the path.
func Server(channel, agent, address string) string {
	if channel == openSource {
		return strings.TrimSuffix(address, "/"+agent)
	}
	return address
}

// WithDefaults fills in what is zero.
func (c Config) WithDefaults() Config {
	c.URL = cmp.Or(strings.TrimSpace(c.URL), DefaultURL(c.Channel, c.Agent))
	c.AgentID = cmp.Or(c.AgentID, "main")
	c.ReconnectMin = positiveOr(c.ReconnectMin, time.Second)
	c.ReconnectMax = max(c.ReconnectMin, positiveOr(c.ReconnectMax, 30*time.Second))
	c.Heartbeat = positiveOr(c.Heartbeat, 30*time.Second)
	c.ConnectTimeout = positiveOr(c.ConnectTimeout, 15*time.Second)
	c.PongTimeout = positiveOr(c.PongTimeout, 14*time.Second)
	c.EarlyReply = positiveOr(c.EarlyReply, 8*time.Second)
	c.MaxFrame = positiveOr(c.MaxFrame, 350<<20)
	c.MaxOutbox = positiveOr(c.MaxOutbox, 8<<20)
	return c
}

func positiveOr[N ~int | ~int64](n, fallback N) N {
	if n > 0 {
		return n
	}
	return fallback
}

// CheckURL says why an address may not be sent the token. Its error never quotes the address, which may hold one.
func CheckURL(address string, allowInsecure bool) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "wss" && u.Scheme != "ws":
		return errors.New("The account's wsUrl is not a WebSocket address. Write it as wss://host/path, in the settings or with --ws-url.")
	case u.Scheme == "ws" && !allowInsecure:
		return errors.New("A ws:// address is not encrypted. Use wss://, or for local testing set the account's allowInsecureWs (--allow-insecure-ws).")
	}
	return nil
}

// endpoint returns the address to dial, credentials included.
func (c Config) endpoint() (*url.URL, error) {
	if c.AppID == "" || c.AppSecret == "" {
		return nil, errors.New("The account has no appId or no appSecret. Run `linco-tray init --token …` with the token from the chat service.")
	}
	if c.URL == "" {
		return nil, fmt.Errorf("The channel %q has no address. Set the account's wsUrl.", c.Channel)
	}
	if err := CheckURL(c.URL, c.AllowInsecure); err != nil {
		return nil, err
	}
	u, _ := url.Parse(c.URL)
	query := u.Query()
	query.Del("appId")
	query.Del("appSecret")
	query.Set("token", c.AppID+":"+c.AppSecret)
	u.RawQuery = query.Encode()
	return u, nil
}

// redact removes the secret from text that a server, a proxy or a library wrote.
func (c Config) redact(s string) string {
	if c.AppSecret == "" {
		return s
	}
	return strings.NewReplacer(c.AppSecret, "[redacted]", url.QueryEscape(c.AppSecret), "[redacted]").Replace(s)
}
