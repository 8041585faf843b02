// Package chat joins channels to agents. A Hub holds the chats; each Chat runs its messages one at a time, and
// gives every one exactly one outcome.
//
// Locks are taken in this order, and none is held while waiting on an agent or the network:
// port.receiving, Chat.laterMu, Chat.saveMu, Hub.policyMu, Hub.mu, Chat.mu, Turn.mu, the broker's, Hub.watchMu.
// A channel's own lock comes after Turn.mu. Those of pool, resting and the journal come last: none is taken under them.
// Chat.applyMu is the exception: it is held while an agent takes its settings, and comes before Chat.mu.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/journal"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/status"
)

// Deps is what the app lends to the hub. Home and Log are required.
type Deps struct {
	Home, UserHome string
	ConfigHome     string   // where the settings are, if not in Home
	Own            []string // files outside Home that hold our credentials
	Log            *slog.Logger

	Policy     Policy
	SavePolicy func(Policy) error

	// Commands returns the job for a message that is one of our commands.
	Commands func(c *Chat, text string) (Job, bool)
	// Profile, if set, gives the agent's profile for a chat whose message names none.
	Profile func(channel.Address) string
	Trust   Trust
	Tooling Tooling

	Audit func(approval.Record)
	Alert func(status.Alert)
	// Finished is told of each prompt that reached its agent.
	Finished func(Finished)
	// Stored is told when attachments have been saved.
	Stored func()
}

// Finished describes a turn that has ended.
type Finished struct {
	Chat    status.Chat
	Channel channel.Info
	End     event.End
	Took    time.Duration
}

// Trust knows which folders may run their own code.
type Trust interface {
	Trusted(dir string) bool
	// Need raises the question at this computer, and does not wait for the answer.
	Need(dir string)
}

// Tooling gives agents tools of ours.
type Tooling interface {
	For(chat, dir string) ([]agent.ToolServer, agent.EditWatcher)
	// Summary is a line to add to a turn's answer, or nothing.
	Summary(ctx context.Context, chat, dir string) string
}

// Config is the part of the user's settings that the hub uses. Zero values mean the defaults.
type Config struct {
	Agents          map[string]Setup
	Attachments     channel.Limits
	AttachmentsDir  string
	MaxQueue        int
	MaxWorking      int // agents at work at once
	MaxIdle         int // agents kept alive between turns
	AgentIdle       time.Duration
	ApprovalTimeout time.Duration
}

// Setup is an agent with the user's choices for it.
type Setup struct {
	Agent          agent.Agent
	Model, Effort  string
	Instructions   string
	CompactTimeout time.Duration
}

// Hub owns the chats, and is what the tray, the page and the command line talk to.
type Hub struct {
	deps    Deps
	broker  *approval.Broker
	rules   *policy.Policy
	journal *journal.Journal
	pool    pool
	warm    resting // agents between turns
	kept    resting // those that have outstayed warm, for their background work
	config  atomic.Pointer[Config]

	ctx   context.Context // ends at Close
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup

	policyMu sync.Mutex // held while the policy changes
	policy   atomic.Pointer[Policy]

	mu    sync.Mutex
	chats map[string]*Chat
	ports []*port
	swept time.Time

	watchMu  sync.Mutex
	watchers map[chan struct{}]bool
}

var errShutdown = errors.New("linco-tray was shut down.")

// New opens the hub's state in deps.Home. Only one process may do so at a time.
func New(deps Deps, cfg Config) (*Hub, error) {
	if err := os.MkdirAll(deps.Home, 0o700); err != nil {
		return nil, err
	}
	j, err := journal.Open(filepath.Join(deps.Home, "journal.jsonl"))
	if err != nil {
		return nil, fmt.Errorf("Cannot read the record of open messages: %w. Fix its permissions, or move it away.", err)
	}
	h := &Hub{deps: deps, journal: j, chats: map[string]*Chat{}, watchers: map[chan struct{}]bool{}}
	h.ctx, h.stop = context.WithCancelCause(context.Background())
	userHome, _ := os.UserHomeDir() // without it, a file below ~ is still judged by its name
	h.rules = &policy.Policy{UserHome: userHome, Own: slices.Compact([]string{deps.Home, cmp.Or(deps.ConfigHome, deps.Home)})}
	h.broker = approval.NewBroker(h.audit, h.Changed)
	deps.Policy.Mode, _ = approval.ParseMode(string(deps.Policy.Mode))
	h.policy.Store(&deps.Policy)
	h.Configure(cfg)
	if err := os.RemoveAll(h.spoolDir()); err != nil {
		deps.Log.Warn("cannot remove half-received attachments", "error", err)
	}
	return h, nil
}

// WithDefaults fills in what is zero.
func (cfg Config) WithDefaults() Config {
	cfg.Attachments.Count = cmp.Or(cfg.Attachments.Count, 50)
	cfg.Attachments.FileBytes = cmp.Or(cfg.Attachments.FileBytes, 50<<20)
	cfg.Attachments.TotalBytes = cmp.Or(cfg.Attachments.TotalBytes, 250<<20)
	cfg.AttachmentsDir = cmp.Or(cfg.AttachmentsDir, "attachments")
	cfg.MaxQueue = cmp.Or(cfg.MaxQueue, 10)
	cfg.MaxWorking = cmp.Or(cfg.MaxWorking, 64)
	cfg.MaxIdle = cmp.Or(cfg.MaxIdle, 8)
	cfg.AgentIdle = cmp.Or(cfg.AgentIdle, 30*time.Minute)
	cfg.ApprovalTimeout = cmp.Or(cfg.ApprovalTimeout, approval.DefaultTimeout)
	return cfg
}

// Configure applies new settings. A chat whose agent has changed restarts it before its next turn.
func (h *Hub) Configure(cfg Config) {
	cfg = cfg.WithDefaults()
	h.config.Store(&cfg)
	h.broker.SetTimeout(cfg.ApprovalTimeout)
	h.pool.resize(cfg.MaxWorking)
	h.loadYoloChats()
}

// Close ends every turn with an outcome, lets the channels send it, and stops the agents.
func (h *Hub) Close() {
	h.mu.Lock()
	h.stop(errShutdown)
	ports := slices.Clone(h.ports)
	h.mu.Unlock()
	var wg sync.WaitGroup
	for _, p := range ports {
		wg.Go(func() { p.detach(errShutdown) })
	}
	wg.Wait()
	h.tasks.Wait()
	if err := h.journal.Close(); err != nil {
		h.deps.Log.Error("cannot save the record of open messages", "error", err)
	}
}

// Snapshot describes the bridge as it is now.
func (h *Hub) Snapshot() status.Snapshot {
	policy := h.policy.Load()
	s := status.Snapshot{
		Links: []status.Link{}, Chats: []status.Chat{}, Requests: h.broker.Requests(),
		Mode: policy.Mode, YoloFromChat: policy.YoloFromChat,
	}
	h.mu.Lock()
	for _, p := range h.ports {
		s.Links = append(s.Links, *p.link.Load())
	}
	h.mu.Unlock()
	waiting := map[string]bool{}
	for _, r := range s.Requests {
		waiting[r.Chat] = true
	}
	for _, c := range h.loaded() {
		chat := c.Status()
		if chat.State == status.Working && waiting[chat.ID] {
			chat.State = status.Waiting
		}
		s.Chats = append(s.Chats, chat)
	}
	sort.Slice(s.Chats, func(i, j int) bool {
		a, b := s.Chats[i], s.Chats[j]
		return cmp.Or(b.Active.Compare(a.Active), cmp.Compare(a.ID, b.ID)) < 0
	})
	return s
}

// Watch signals once at the start, and then whenever Snapshot may have changed. Signals merge.
func (h *Hub) Watch(ctx context.Context) <-chan struct{} {
	ch := make(chan struct{}, 1)
	ch <- struct{}{}
	h.watchMu.Lock()
	defer h.watchMu.Unlock()
	h.watchers[ch] = true
	context.AfterFunc(ctx, func() {
		h.watchMu.Lock()
		defer h.watchMu.Unlock()
		delete(h.watchers, ch)
	})
	return ch
}

// Changed wakes the watchers. It is exported for those who show more than the hub's own state.
func (h *Hub) Changed() {
	h.watchMu.Lock()
	defer h.watchMu.Unlock()
	for ch := range h.watchers {
		nudge.Send(ch)
	}
}

// Answer settles any open request.
func (h *Hub) Answer(id string, a approval.Answer) error { return h.broker.Answer(id, a) }

// StopChat stops all that a chat is doing.
func (h *Hub) StopChat(id string) {
	if c := h.find(id); c != nil {
		c.Stop()
	}
}

// TrustChanged stops the agents that run with a trust which their folder no longer has.
func (h *Hub) TrustChanged() {
	for _, c := range h.loaded() {
		if s := c.live(); s != nil && s.launch.trusted && !c.Trusted(s.launch.dir) {
			c.endSession(s, errors.New("This computer no longer trusts the project, so its agent was stopped."))
		}
	}
}

func (h *Hub) find(id string) *Chat {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.chats[id]
}

func (h *Hub) loaded() []*Chat {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.chats))
}

// chat returns the chat at an address, loading it if need be.
func (h *Hub) chat(addr channel.Address) (*Chat, error) {
	if _, ok := h.config.Load().Agents[addr.Agent]; !ok {
		return nil, fmt.Errorf("This computer has no agent named %.40q. Run `linco-tray doctor` there to see its agents.", addr.Agent)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sweep()
	c := h.chats[addr.ID()]
	if c == nil {
		var err error
		if c, err = load(h, addr); err != nil {
			return nil, err
		}
		h.chats[c.id] = c
	}
	c.touch()
	return c, nil
}

// chatIdle is how long a quiet chat stays in memory.
const chatIdle = 4 * time.Hour

// sweep drops the chats that have long been quiet. It runs when a message comes, so that idling needs no timer.
func (h *Hub) sweep() {
	if time.Since(h.swept) < time.Minute {
		return
	}
	h.swept = time.Now()
	cutoff := h.swept.Add(-chatIdle)
	maps.DeleteFunc(h.chats, func(_ string, c *Chat) bool { return c.quietSince(cutoff) && !h.policy.Load().listsYolo(c.addr) })
}

func (h *Hub) audit(r approval.Record) {
	if h.deps.Audit != nil {
		h.deps.Audit(r)
	}
}

func (h *Hub) spoolDir() string { return filepath.Join(h.deps.Home, "spool") }
