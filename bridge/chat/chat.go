package chat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/status"
)

// Lane says when a job runs.
type Lane int

// The lanes.
const (
	Queued     Lane = iota // after the chat's earlier queued jobs, and before its later ones
	Inline                 // at once, before the next message is read; the job must not wait for anything
	Background             // at once, beside whatever else runs
)

// Job is what a message asks for.
type Job struct {
	Lane Lane
	// Before, if set, is called as the message is taken, ahead of the queue. It must not wait for anything.
	Before func(*Chat)
	// Run returns the outcome's text, in Markdown. An error is a sentence for the person.
	Run func(ctx context.Context, t *Turn) (string, error)
	// Refused, if set, is called in place of Run when the job is turned away or stopped before it began.
	Refused func(t *Turn, cause error)
}

var errStopped = errors.New("Stopped.")

// Chat is one conversation. At most one worker runs its queue, and only while the queue is not empty.
type Chat struct {
	hub   *Hub
	addr  channel.Address
	id    string
	dir   string
	setup Setup // as when the chat was loaded; stands in if the agent leaves the settings
	rules *policy.Chat
	mode  atomic.Pointer[chosenMode] // apart from rec, because the broker reads it under its own lock

	saveMu  sync.Mutex // held while session.json is written
	applyMu sync.Mutex // held while settings are passed to the agent
	laterMu sync.Mutex // held while a request is added to later

	mu      sync.Mutex
	rec     record
	port    *port        // where the latest message came from
	latest  channel.Turn // and how to reach its sender
	active  time.Time
	current *Turn   // the queued job that is running; nil when there is no worker
	queue   []*Turn // those behind it
	aside   []*Turn // background jobs
	speaker *Turn   // the turn that the agent's output belongs to
	session *session
	news    []news              // what could not be told when it happened
	later   map[string]*pending // requests that outlive their message, by what they are for
	grants  map[string]time.Time
	unkept  string // the latest answer, while it is not on disk
}

func (c *Chat) jobFor(m channel.Message) (job Job, command bool) {
	text := strings.TrimSpace(m.Text)
	if len(m.Files) > 0 {
		return promptJob(text), false
	}
	if text == "" {
		return Job{Lane: Inline, Run: func(context.Context, *Turn) (string, error) {
			return "", errors.New("The message was empty. Send some text or a file.")
		}}, true
	}
	if c.hub.deps.Commands != nil {
		if job, ok := c.hub.deps.Commands(c, text); ok {
			return job, true
		}
	}
	return promptJob(text), false
}

// accept runs a turn or queues it.
func (c *Chat) accept(t *Turn, profiles map[string]string) {
	var profile string
	if a, ok := c.Setup().Agent.(agent.Profiler); ok {
		profile = profiles[a.ProfileWord()]
	}
	if profile == "" && c.hub.deps.Profile != nil {
		profile = c.hub.deps.Profile(c.addr)
	}
	c.mu.Lock()
	first := c.port != t.port
	c.port, c.latest = t.port, t.address
	if c.rec.Profile == "" && c.rec.conversation == "" {
		c.rec.Profile = profile
	}
	c.mu.Unlock()
	if first {
		t.Send(c.describe())
	}
	if t.job.Before != nil {
		t.job.Before(c)
	}
	switch t.job.Lane {
	case Inline:
		t.run()
	case Background:
		c.runAside(t)
	default:
		c.enqueue(t)
	}
	c.hub.Changed()
}

func (c *Chat) runAside(t *Turn) {
	c.mu.Lock()
	full := len(c.aside) >= maxAside
	if !full {
		c.aside = append(c.aside, t)
	}
	c.mu.Unlock()
	if full {
		t.refuse(fmt.Errorf("This chat already has %d commands running. Send it again when they are done.", maxAside))
		return
	}
	c.hub.tasks.Go(func() {
		t.run()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.aside = slices.DeleteFunc(c.aside, func(other *Turn) bool { return other == t })
	})
}

// maxAside bounds a chat's background commands, each of which may hold a file or a process.
const maxAside = 100

func (c *Chat) enqueue(t *Turn) {
	limit := c.hub.config.Load().MaxQueue
	c.mu.Lock()
	ahead := len(c.queue)
	switch {
	case c.current == nil:
		c.current = t
		c.mu.Unlock()
		c.hub.tasks.Go(func() { c.work(t) })
	case ahead >= limit:
		c.mu.Unlock()
		t.refuse(fmt.Errorf("This message did not run: %d are already waiting. Send it again later, or clear them with `/stop`.", ahead))
	default:
		// Under the lock, so that the notice cannot follow the turn's own output.
		if ahead > 0 || !c.current.stopped() { // /stop is not waiting in line behind what it stops
			t.Send(event.Notice{Text: paragraphs(fmt.Sprintf("Waiting in line, number %d.", ahead+1), c.reminder(t.port))})
		}
		c.queue = append(c.queue, t)
		c.mu.Unlock()
	}
}

func (c *Chat) work(t *Turn) {
	for t != nil {
		text, err := t.perform()
		// The chat moves on before the outcome leaves, so that whoever has seen the outcome finds it free.
		end := t.outcome(text, err)
		c.mu.Lock()
		var next *Turn
		if len(c.queue) > 0 {
			next, c.queue = c.queue[0], slices.Clone(c.queue[1:])
		}
		c.current, c.active = next, time.Now()
		t.finish(end)
		c.mu.Unlock()
		t = next
		c.hub.Changed()
	}
	c.rest()
}

// Stop ends the running turn and all that wait, each with an outcome. It reports whether there were any.
func (c *Chat) Stop() bool {
	return c.stopTurns(errStopped, func(*Turn) bool { return true })
}

func (c *Chat) endAgent(cause error) {
	if s := c.live(); s != nil {
		<-c.endSession(s, cause)
	}
}

func (c *Chat) stopTurns(cause error, match func(*Turn) bool) bool {
	c.mu.Lock()
	var dropped []*Turn
	c.queue = slices.DeleteFunc(c.queue, func(t *Turn) bool {
		if match(t) {
			dropped = append(dropped, t)
			return true
		}
		return false
	})
	found := len(dropped) > 0
	for _, t := range append([]*Turn{c.current}, c.aside...) {
		if t != nil && match(t) {
			t.cancel(cause)
			found = true
		}
	}
	speaker, s := c.speaker, c.session
	c.mu.Unlock()

	for _, t := range dropped {
		t.cancel(cause)
		t.refuse(cause)
	}
	// Work that the agent began by itself has no turn to interrupt.
	if speaker != nil && speaker.address.Unprompted && s != nil && match(speaker) {
		c.endSession(s, cause)
		found = true
	}
	c.hub.Changed()
	return found
}

// occupation is how much a chat has on hand. Every question of whether it is busy is a comparison with one of these.
type occupation int

const (
	free       occupation = iota
	commanding            // only commands run or wait
	prompted              // a prompt runs or waits, but the agent does not have it yet
	speaking              // the agent is at work, on a prompt or by itself
)

// occupation derives it from the queue. The caller holds the lock.
func (c *Chat) occupation() occupation {
	isPrompt := func(t *Turn) bool { return !t.address.Command }
	switch {
	case c.speaker != nil:
		return speaking
	case c.current == nil:
		return free
	case isPrompt(c.current) || slices.ContainsFunc(c.queue, isPrompt):
		return prompted
	default:
		return commanding
	}
}

// Status describes the chat.
func (c *Chat) Status() status.Chat {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := status.Idle
	switch {
	case c.current != nil && c.current.ctx.Err() != nil:
		state = status.Stopping
	case c.occupation() != free:
		state = status.Working
	}
	return status.Chat{
		ID: c.id, Address: c.addr, Title: c.rec.Title, Project: c.rec.workspace,
		Mode: c.Mode(), Unasked: c.Setup().Agent.Info().Unasked, State: state, Queued: len(c.queue), Active: c.active,
	}
}

// Busy reports whether the agent is working, or has a prompt waiting.
func (c *Chat) Busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.occupation() >= prompted
}

func (c *Chat) describe() event.Loaded {
	roots := c.Roots()
	return event.Loaded{
		Agent: c.addr.Agent, Conversation: c.Saved().Conversation,
		Workspace: roots.Project, RuntimeDir: roots.Runtime, Attachments: roots.Attachments,
		Images: c.Setup().Agent.Info().Images,
	}
}

func (c *Chat) via() *port {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.port
}

func (c *Chat) touch() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active = time.Now()
}

func (c *Chat) quietSince(cutoff time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.active.Before(cutoff) && c.occupation() == free && c.session == nil && len(c.aside)+len(c.later)+len(c.news) == 0
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(s string) bool { return s == "" }), "\n\n")
}
