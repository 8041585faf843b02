// Package page is the test page's chat transport. It keeps a bounded record of each chat, and browsers only
// read that record, so a reload, a second tab or a closed tab changes nothing for a running turn.
package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/nudge"
)

// Name is the channel's name in addresses and in the origin of answers.
const Name = "page"

const maxChats = 100

var (
	errNotRunning = errors.New("The app is starting or stopping. Try again in a moment.")
	errNoChat     = errors.New("This chat was removed. Start a new one.")
)

// Chat is one entry of the page's list.
type Chat struct {
	Key    string    `json:"key"`
	Agent  string    `json:"agent"`
	Title  string    `json:"title"` // empty until the first message
	Active time.Time `json:"active"`
}

// Address is the chat's name in the bridge.
func (c Chat) Address() channel.Address {
	return channel.Address{Channel: Name, Account: "local", Agent: c.Agent, Key: c.Key}
}

type chat struct {
	Chat
	turns   []*Turn // oldest first
	loaded  bool    // the saved turns are among them
	removed bool
}

// Channel implements channel.Channel.
type Channel struct {
	Files Files

	dir  string
	log  *slog.Logger
	save chan struct{} // wakes Run

	saving sync.Mutex // held for a whole save, so that writes never overtake each other; taken before mu

	mu       sync.Mutex
	host     channel.Host // nil unless Run is running
	chats    map[string]*chat
	listed   bool   // the saved list is among them
	revision uint64 // counts changes to turns
	watchers map[chan struct{}]struct{}
	unsaved  map[*chat][]channel.Turn // with the ended turns to confirm once saved
}

// New returns the channel, which keeps its record in a private folder of its own. It does no I/O.
func New(dir string, log *slog.Logger) *Channel {
	return &Channel{
		dir: dir, log: log, save: make(chan struct{}, 1),
		chats:    map[string]*chat{},
		watchers: map[chan struct{}]struct{}{},
		unsaved:  map[*chat][]channel.Turn{},
		Files:    Files{held: map[string]heldFile{}},
	}
}

// Info implements channel.Channel.
func (c *Channel) Info() channel.Info {
	return channel.Info{ID: Name, Name: Name, Label: "Test page", Local: true, Buttons: true, Push: true, FreshStart: true}
}

// Run implements channel.Channel. It sleeps unless there is something to save.
func (c *Channel) Run(ctx context.Context, host channel.Host) error {
	c.setHost(host)
	host.SetLink(channel.Connected, "")
	for ctx.Err() == nil {
		select {
		case <-c.save:
			c.flush(host)
		case <-ctx.Done():
		}
	}
	c.setHost(nil)
	c.flush(host)
	c.Files.closeAll()
	return nil
}

func (c *Channel) setHost(host channel.Host) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.host = host
	c.notifyLocked()
}

// Watch signals, without counting, that a chat or the list has changed, until ctx ends.
func (c *Channel) Watch(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchers[changed] = struct{}{}
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers, changed)
		nudge.Send(c.save) // lets go of the chats that only this watcher needed
	})
	return changed
}

func (c *Channel) notifyLocked() {
	for changed := range c.watchers {
		nudge.Send(changed)
	}
}

// Chats lists the chats, latest first.
func (c *Channel) Chats() []Chat {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.listLocked()
}

func (c *Channel) listLocked() []Chat {
	c.loadListLocked()
	list := make([]Chat, 0, len(c.chats))
	for _, ch := range c.chats {
		list = append(list, ch.Chat)
	}
	slices.SortFunc(list, func(a, b Chat) int { return cmp.Or(b.Active.Compare(a.Active), cmp.Compare(a.Key, b.Key)) })
	return list
}

// Create starts an empty chat with the named agent. The saved list has it before any message can name it.
func (c *Channel) Create(agent string) (Chat, error) {
	created := Chat{Key: uuid.NewString(), Agent: agent, Active: time.Now()}
	ch := &chat{Chat: created, loaded: true}
	c.mu.Lock()
	c.loadListLocked()
	full := len(c.chats) >= maxChats
	if !full {
		c.chats[ch.Key] = ch
		c.notifyLocked()
	}
	c.mu.Unlock()
	if full {
		return Chat{}, fmt.Errorf("The page holds %d chats at most. Remove one first.", maxChats)
	}
	return created, c.saveNow(ch)
}

// Find returns the chat with this key.
func (c *Channel) Find(key string) (Chat, error) {
	found, _, err := c.reach(key)
	return found, err
}

// reach returns a chat, with the host that serves it.
func (c *Channel) reach(key string) (Chat, channel.Host, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loadListLocked()
	switch ch := c.chats[key]; {
	case ch == nil:
		return Chat{}, nil, errNoChat
	case c.host == nil:
		return Chat{}, nil, errNotRunning
	default:
		return ch.Chat, c.host, nil
	}
}

// Stop stops all that the chat is doing.
func (c *Channel) Stop(key string) error {
	found, host, err := c.reach(key)
	if err == nil {
		host.Stop(found.Address(), "")
	}
	return err
}

// Remove stops the chat, and has deleted the page's record of it when it returns. The agent's conversation and files stay.
func (c *Channel) Remove(key string) error {
	if err := c.Stop(key); err != nil {
		return err
	}
	c.mu.Lock()
	ch := c.chats[key]
	if ch != nil {
		ch.removed = true
		delete(c.chats, key)
		c.notifyLocked()
	}
	c.mu.Unlock()
	if ch == nil {
		return errNoChat
	}
	return c.saveNow(ch)
}

// Limits returns the limits on attachments, which are zero while the channel is not running.
func (c *Channel) Limits() channel.Limits {
	c.mu.Lock()
	host := c.host
	c.mu.Unlock()
	if host == nil {
		return channel.Limits{}
	}
	return host.Limits()
}
