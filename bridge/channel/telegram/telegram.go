// Package telegram is the channel for a Telegram bot, by long polling. Only paired people are heard, and nothing is
// sent where anyone else could read it.
//
// One goroutine reads updates, and confirms each only after the host has it on disk. It makes no other call for them:
// a group's members are checked beside it, and files are fetched by their message's turn. Each reply and each request
// has a goroutine of its own for as long as it has something to show. Channel.mu is taken last, and is never held
// across a call to Telegram or to the host.
package telegram

import (
	"context"
	"encoding/json"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"linco-tray/bridge/channel"
)

// Name is the service's name in addresses and settings.
const Name = "telegram"

// Telegram's limits.
const (
	maxText     = 4096 // UTF-16 units, which are never fewer than its characters
	maxEntities = 100  // it ignores the rest
	maxToast    = 200
	maxCommands = 100
	maxDownload = 20 << 20
	maxUpload   = 50_000_000
)

// lastWords is how long what is left to send may hold up a shutdown.
const lastWords = 3 * time.Second

// Config is one bot.
type Config struct {
	Account    string
	Token, URL string // CheckURL must accept URL
	// Agent is for chats that have not chosen one.
	Agent string
	// StateFile keeps each chat's choice of agent.
	StateFile string
	// Commands go into the bot's menu.
	Commands []Command
	// Paired lists the ids of the people who may use the bot. It is asked at every step, and must be quick.
	Paired func() []int64
	// Agents lists those that a chat may choose.
	Agents func() []Agent
	// Second is the unit of all pacing. Only tests shorten it.
	Second time.Duration
}

// Command is an entry of the bot's menu.
type Command struct{ Name, About string }

// Agent is one that a chat may choose.
type Agent struct{ Name, Label string }

// Channel implements channel.Channel.
type Channel struct {
	cfg Config
	log *slog.Logger
	api *api

	ctx     context.Context // of everything that is sent; outlasts Run's by lastWords
	cancel  context.CancelFunc
	started chan struct{} // closed once host is set
	closing chan struct{}
	again   chan struct{} // a person says to try again
	host    channel.Host
	tasks   sync.WaitGroup

	username string     // the bot's; set before the first update is read
	choosing sync.Mutex // held while a choice of agent is saved

	mu      sync.Mutex
	closed  bool
	chosen  map[string]string // agents, by chat key
	lanes   map[int64]*lane
	replies map[string]*reply // those without an outcome yet, by their tag
	cards   map[string]*card  // by request id
	menus   []*menu           // oldest first
	invite  *invite
}

// New returns a channel that is not yet connected.
func New(cfg Config, log *slog.Logger) *Channel {
	if cfg.Second == 0 {
		cfg.Second = time.Second
	}
	c := &Channel{
		cfg: cfg, log: log.With("channel", Name, "account", cfg.Account), api: newAPI(cfg.URL, cfg.Token),
		started: make(chan struct{}), closing: make(chan struct{}), again: make(chan struct{}, 1),
		lanes: map[int64]*lane{}, replies: map[string]*reply{}, cards: map[string]*card{},
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.chosen = c.loadChoices()
	return c
}

// Info implements channel.Channel.
func (c *Channel) Info() channel.Info {
	return channel.Info{
		ID: Name + "/" + strconv.FormatInt(c.api.id, 10), Name: Name, Label: c.cfg.Account + " on Telegram",
		Buttons: true, Push: true, FreshStart: true, MaxFile: maxUpload,
	}
}

// Run implements channel.Channel. It may be called once.
func (c *Channel) Run(ctx context.Context, host channel.Host) error {
	c.host = host
	close(c.started)
	c.poll(ctx)

	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	close(c.closing)
	defer time.AfterFunc(lastWords, c.cancel).Stop()
	c.tasks.Wait()
	c.cancel()
	c.api.http.CloseIdleConnections()
	return nil
}

// spawn runs a task that sends, once Run has begun. After Run it reports false. The caller holds mu.
func (c *Channel) spawn(task func()) bool {
	if !c.closed {
		c.tasks.Go(func() {
			<-c.started
			task()
		})
	}
	return !c.closed
}

// route is a turn's Route.
type route struct {
	Chat    int64 `json:"chat"`
	Topic   int   `json:"topic,omitempty"`
	User    int64 `json:"user"`
	Message int   `json:"message,omitempty"` // the one to reply to
	// Command is the name of the command, if the message was one with arguments.
	Command string `json:"command,omitempty"`
	// Progress is the message that showed the turn's progress in an earlier run.
	Progress int `json:"progress,omitempty"`
}

func (r route) group() bool { return r.Chat < 0 }

// key names a chat or one of its topics.
func (r route) key() string {
	key := strconv.FormatInt(r.Chat, 10)
	if r.Topic != 0 {
		key += "/" + strconv.Itoa(r.Topic)
	}
	return key
}

func (c *Channel) turn(to route, id string) channel.Turn {
	raw, _ := json.Marshal(to)
	return channel.Turn{Chat: channel.Address{Channel: Name, Account: c.cfg.Account, Agent: c.agentOf(to), Key: to.key()}, ID: id, Route: raw}
}

// Private addresses a paired person's private chat, for what nobody asked for there. Info has the channel's ID.
func (c *Channel) Private(user int64) channel.Turn { return c.turn(route{Chat: user, User: user}, "") }

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
