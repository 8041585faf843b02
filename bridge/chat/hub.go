// Package chat joins channels to agents. A Hub holds the chats; each Chat runs its messages one at a time, and
// gives every one exactly one outcome.
//
// A chat has five parts. The queue runs one turn at a time, and lets commands that must not wait pass. A message that
// steers waits in it until the running turn takes it, so it gets a turn of its own if that never happens. The runner
// starts the agent, lends it to one turn, and lets it go when it has idled. The requests are shown on a reply and
// withdrawn when settled. The outbox finds the channel by its id, since a reload replaces the channel, and holds news
// until the channel can take it. The store keeps session.json.
//
// Each part of a chat guards its own state, and no lock on state is held while waiting for an agent or the network.
// A part that holds its lock calls only downwards: hub, then queue, runner or requests, then reply, then the rest.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/journal"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
)

// Hub owns the chats, and is what the tray, the page and the command line talk to.
type Hub struct {
	modes
	ports
	watchers

	deps          Deps
	broker        *approval.Broker
	rules         *policy.Policy
	journal       *journal.Journal
	config        atomic.Pointer[Config]
	working       atomic.Pointer[chan struct{}] // holds a value for each agent at work
	startingEarly atomic.Int32
	warm          idleAgents // agents between turns
	kept          idleAgents // those that stay longer, for their background work

	ctx   context.Context // ends at Close
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup

	mu    sync.Mutex
	chats map[string]*Chat
	swept time.Time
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
	h := &Hub{deps: deps, journal: j, chats: map[string]*Chat{}}
	h.modes.hub, h.ports.hub = h, h
	h.ctx, h.stop = context.WithCancelCause(context.Background())
	userHome, _ := os.UserHomeDir() // without it, a file below ~ is still judged by its name
	h.rules = &policy.Policy{UserHome: userHome, Own: slices.Compact([]string{deps.Home, cmp.Or(deps.ConfigHome, deps.Home)}), Audit: h.audit}
	h.broker = approval.NewBroker(h.audit, h.Changed)
	deps.Modes.Mode, _ = approval.ParseMode(string(deps.Modes.Mode))
	h.inForce.Store(&deps.Modes)
	h.Configure(cfg)
	h.warn("cannot remove half-received attachments", os.RemoveAll(h.spoolDir()))
	return h, nil
}

// Configure applies new settings. A chat whose agent has changed restarts it before its next turn.
func (h *Hub) Configure(cfg Config) {
	cfg = cfg.WithDefaults()
	if old := h.config.Swap(&cfg); old == nil || old.MaxWorking != cfg.MaxWorking {
		places := make(chan struct{}, cfg.MaxWorking)
		h.working.Store(&places)
	}
	h.broker.SetTimeout(cfg.ApprovalTimeout)
	h.loadYoloChats()
}

// Close ends every turn with an outcome, lets the channels send it, and stops the agents.
func (h *Hub) Close() {
	h.stop(errShutdown)
	var wg sync.WaitGroup
	for _, p := range h.attached() {
		wg.Go(func() { p.detach(errShutdown) })
	}
	wg.Wait()
	h.endAgents(errShutdown, func(*Chat) bool { return true })
	h.tasks.Wait()
	h.warn("cannot save the record of open messages", h.journal.Close())
}

// Snapshot describes the bridge as it is now.
func (h *Hub) Snapshot() status.Snapshot {
	current, loaded := h.inForce.Load(), h.loaded()
	s := status.Snapshot{
		Links: []status.Link{}, Chats: make([]status.Chat, 0, len(loaded)), Requests: h.broker.Requests(),
		Mode: current.Mode, YoloFromChat: current.YoloFromChat,
	}
	for _, p := range h.attached() {
		s.Links = append(s.Links, *p.link.Load())
	}
	waiting := map[string]bool{}
	for _, r := range s.Requests {
		waiting[r.Chat] = true
	}
	for _, c := range loaded {
		chat := c.Status()
		if chat.State == status.Working && waiting[chat.ID] {
			chat.State = status.Waiting
		}
		s.Chats = append(s.Chats, chat)
	}
	slices.SortFunc(s.Chats, func(a, b status.Chat) int { return cmp.Or(b.Active.Compare(a.Active), cmp.Compare(a.ID, b.ID)) })
	return s
}

// StopChat stops all that a chat is doing.
func (h *Hub) StopChat(id string) {
	if c := h.find(id); c != nil {
		c.Stop()
	}
}

// Remove ends all that belongs to a chat which is gone for good: its turns, its agent, its requests and its yolo mode.
// Its files stay.
func (h *Hub) Remove(addr channel.Address) {
	h.EndYolo(func(other channel.Address) bool { return other == addr })
	h.mu.Lock()
	c := h.chats[addr.ID()]
	delete(h.chats, addr.ID())
	h.mu.Unlock()
	if c != nil {
		c.outbox.suggestRoute("", channel.Turn{})
		c.requests.drop(yoloKey)
		c.Stop()
		c.runner.cancelEarlyStart()
		c.runner.idle()
	}
}

// HandOver ends a chat's idle agent, and returns the folder and the command that continue its conversation in a terminal.
func (h *Hub) HandOver(id string) (dir string, argv []string, err error) {
	c := h.find(id)
	if c == nil || !c.Status().Resumable {
		return "", nil, errors.New("This chat has no conversation that a terminal could continue.")
	}
	c.runner.cancelEarlyStart()
	s := c.runner.live()
	if c.Busy() || s != nil && !s.endIfIdle(errStopped) {
		return "", nil, errors.New("The agent is working. Wait for it, or stop the chat first.")
	}
	if s != nil {
		<-s.closed
	}
	saved := c.Saved()
	return saved.Workspace, c.Setup().Agent.(agent.Library).ResumeArgs(saved.Conversation), nil
}

// TrustChanged stops the agents that run with a trust which their folder no longer has.
func (h *Hub) TrustChanged() {
	for _, c := range h.loaded() {
		if s := c.runner.live(); s != nil && s.launch.Load().trusted && !c.Trusted(s.dir()) {
			s.end(errors.New("This computer no longer trusts the project, so its agent was stopped."))
		}
	}
}

// endAgents returns when the agents of the matching chats are gone.
func (h *Hub) endAgents(cause error, match func(*Chat) bool) {
	var wg sync.WaitGroup
	for _, c := range h.loaded() {
		if s := c.runner.live(); s != nil && match(c) {
			s.end(cause)
			wg.Go(func() { <-s.closed })
		}
	}
	wg.Wait()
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

// chatIdle is how long a quiet chat stays in memory.
const chatIdle = 4 * time.Hour

// chat returns the chat at an address, loading it if need be. It also drops the chats that have long been quiet,
// so that idling needs no timer.
func (h *Hub) chat(addr channel.Address) (*Chat, error) {
	if _, ok := h.config.Load().Agents[addr.Agent]; !ok {
		return nil, fmt.Errorf("This computer has no agent named %q. Run `linco-tray doctor` there to see its agents.", render.Shorten(addr.Agent, 40))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.swept) >= time.Minute {
		h.swept = time.Now()
		maps.DeleteFunc(h.chats, func(_ string, c *Chat) bool { return c.quietFor(chatIdle) && !h.inForce.Load().ListsYolo(c.addr) })
	}
	c := h.chats[addr.ID()]
	if c == nil {
		var err error
		if c, err = load(h, addr); err != nil {
			return nil, err
		}
		h.chats[c.id] = c
	}
	c.queue.touch()
	return c, nil
}

func (h *Hub) audit(r approval.Record) {
	if h.deps.Audit != nil {
		h.deps.Audit(r)
	}
}

// warn logs an error that nobody waits for, if there is one.
func (h *Hub) warn(what string, err error) {
	if err != nil {
		h.deps.Log.Warn(what, "error", err)
	}
}

func (h *Hub) spoolDir() string { return filepath.Join(h.deps.Home, "spool") }

func (h *Hub) chatDir(addr channel.Address) string {
	return paths.Chat(h.deps.Home, addr.Agent, addr.StorageID())
}

// watchers are those who show the snapshot.
type watchers struct{ signals sync.Map }

// Watch signals once at the start, and then whenever Snapshot may have changed. Signals merge.
func (w *watchers) Watch(ctx context.Context) <-chan struct{} {
	ch := make(chan struct{}, 1)
	ch <- struct{}{}
	w.signals.Store(ch, nil)
	context.AfterFunc(ctx, func() { w.signals.Delete(ch) })
	return ch
}

// Changed wakes the watchers. It is exported for those who show more than the hub's own state.
func (w *watchers) Changed() {
	for ch := range w.signals.Range {
		nudge.Send(ch.(chan struct{}))
	}
}
