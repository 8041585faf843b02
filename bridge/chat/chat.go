package chat

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/status"
)

// Chat is one conversation. It only joins its parts, which own the state.
type Chat struct {
	hub   *Hub
	addr  channel.Address
	id    string
	setup Setup // from when the chat was loaded; used if the settings no longer have the agent
	rules *policy.Chat

	store    store
	queue    queue
	runner   runner
	requests requests
	outbox   outbox
}

func load(h *Hub, addr channel.Address) (*Chat, error) {
	c := &Chat{hub: h, addr: addr, id: addr.ID(), setup: h.config.Load().Agents[addr.Agent]}
	c.store.chat, c.queue.chat, c.runner.chat, c.requests.chat, c.outbox.chat = c, c, c, c, c
	c.store.dir, c.requests.kept = h.chatDir(addr), map[string]*keptRequest{}
	c.queue.joining = make(chan struct{}, 1)
	c.rules = h.rules.Chat(c.store.dir, c.Mode)
	return c, c.store.load()
}

// jobFor reads a message. With steer, a prompt joins the running turn.
func (c *Chat) jobFor(m channel.Message, steer bool) Job {
	text := strings.TrimSpace(m.Text)
	job := Job{Prompt: &agent.Prompt{Text: text}}
	switch commands := c.hub.deps.Commands; {
	case text == "" && len(m.Files) == 0:
		return Job{Lane: Inline, Run: func(context.Context, *Turn) (string, error) {
			return "", errors.New("The message was empty. Send some text or a file.")
		}}
	case len(m.Files) == 0 && !m.Literal && commands != nil:
		for _, text := range []string{text, c.requests.asAnswer(m.Answers, text)} {
			if job, ok := commands(c, text); ok {
				return job
			}
		}
		job.mayBeCommand = slashWord.MatchString(text)
	}
	if steer && !job.mayBeCommand {
		job.Lane = Joining
	}
	return job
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
	c.store.set(func(r *record) {
		if r.Profile == "" && r.conversation == "" {
			r.Profile = profile
		}
	})
	if t.address.Unprompted {
		c.outbox.suggestRoute(t.port.info.ID, t.address)
	} else if c.outbox.heardFrom(t) {
		t.Send(c.describe())
	}
	if t.job.Before != nil {
		t.job.Before(c)
	}
	c.queue.add(t)
	c.hub.Changed()
}

var errStopped = errors.New("Stopped.")

// Stop ends the running turn and all that wait, each with an outcome. It reports whether there were any.
func (c *Chat) Stop() bool { return c.stop(func(*Turn) bool { return true }) }

func (c *Chat) stop(match func(*Turn) bool) bool {
	defer c.hub.Changed()
	found := c.queue.stop(match)
	// Work that the agent began by itself has no prompt to interrupt.
	if t, s := c.runner.working(), c.runner.live(); t != nil && t.SelfStarted() && s != nil && match(t) {
		s.end(errStopped)
		return true
	}
	return found
}

// Status describes the chat.
func (c *Chat) Status() status.Chat {
	rec, q := c.store.get(), c.queue.state()
	state := status.Idle
	switch {
	case q.running != nil && q.running.stopped():
		state = status.Stopping
	case q.running != nil || c.runner.working() != nil:
		state = status.Working
	}
	var step string
	if t := c.runner.working(); t != nil {
		step, _ = t.step.Load().(string)
	}
	_, hasLibrary := c.Setup().Agent.(agent.Library)
	return status.Chat{
		ID: c.id, Address: c.addr, Title: rec.Title, Project: rec.workspace, Resumable: hasLibrary && rec.conversation != "",
		Mode: c.Mode(), Unasked: c.Setup().Agent.Info().Unasked, State: state, Step: step, Queued: len(q.waiting), Active: q.active,
		NoSandbox: c.NoSandbox(),
	}
}

// Busy reports whether the agent is working, or has a prompt waiting.
func (c *Chat) Busy() bool {
	q := c.queue.state()
	isPrompt := func(t *Turn) bool { return t != nil && t.job.Prompt != nil }
	return c.runner.working() != nil || isPrompt(q.running) || slices.ContainsFunc(q.waiting, isPrompt)
}

func (c *Chat) quietFor(d time.Duration) bool {
	q := c.queue.state()
	return time.Since(q.active) > d && q.running == nil && len(q.background) == 0 && c.runner.live() == nil && !c.requests.keepsAny()
}

func (c *Chat) describe() event.Loaded {
	roots := c.Roots()
	return event.Loaded{
		Agent: c.addr.Agent, Conversation: c.Saved().Conversation,
		Workspace: roots.Project, RuntimeDir: roots.Runtime, Attachments: roots.Attachments,
		Images: c.Setup().Agent.Info().Images,
	}
}
