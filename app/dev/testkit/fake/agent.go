// Package fake has an agent and a channel that live in the test's own process, for faults, races and load.
package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// Agent obeys the first word of each prompt:
//
//	run CMD; CMD…  asks for each command at once, and says which were approved
//	hold           works until it is stopped or released
//	deaf           ignores an interrupt
//	crash          dies in the middle of a tool step
//
// Any other prompt is echoed, unless Script takes it.
type Agent struct {
	// Script, if set, plays the turns for which it returns true.
	Script func(ctx context.Context, s *Session, p agent.Prompt) (bool, error)
	// Refuse, if set, can fail a start.
	Refuse func(agent.Options) error
	// Release ends one held turn for each value sent on it.
	Release chan struct{}

	mu       sync.Mutex
	sessions []*Session
	prompts  []string
	ran      []string
}

// NewAgent returns an agent with no script.
func NewAgent() *Agent { return &Agent{Release: make(chan struct{})} }

// Info implements agent.Agent.
func (a *Agent) Info() agent.Info { return agent.Info{Name: "fake", Label: "Fake", Images: true} }

// Check implements agent.Agent.
func (a *Agent) Check(context.Context) (string, error) { return "1", nil }

// Start implements agent.Agent.
func (a *Agent) Start(_ context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	if a.Refuse != nil {
		if err := a.Refuse(opts); err != nil {
			return nil, err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	s := &Session{Host: host, Options: opts, agent: a, id: opts.Conversation, settings: opts.Settings, done: make(chan struct{})}
	if s.id == "" {
		s.id = fmt.Sprint("conversation-", len(a.sessions)+1)
	}
	a.sessions = append(a.sessions, s)
	return s, nil
}

// Sessions lists all that were ever started.
func (a *Agent) Sessions() []*Session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.sessions)
}

// Alive counts the sessions that have not ended.
func (a *Agent) Alive() int { return len(slices.DeleteFunc(a.Sessions(), (*Session).Ended)) }

// Prompts lists the prompts that the agent got.
func (a *Agent) Prompts() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.prompts)
}

// Ran lists the commands that were approved.
func (a *Agent) Ran() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.ran)
}

// Session is a conversation with an Agent. Like a real one, it must restart to enter or leave yolo.
type Session struct {
	agent.Host
	Options agent.Options

	agent    *Agent
	id       string
	settings agent.Settings // guarded by the agent's lock
	done     chan struct{}
	once     sync.Once
}

// Turn implements agent.Session.
func (s *Session) Turn(ctx context.Context, p agent.Prompt) error {
	a := s.agent
	a.mu.Lock()
	a.prompts = append(a.prompts, p.Text)
	a.mu.Unlock()
	s.Emit(event.Conversation{ID: s.id})
	if a.Script != nil {
		if played, err := a.Script(ctx, s, p); played {
			return err
		}
	}
	switch verb, rest, _ := strings.Cut(p.Text, " "); verb {
	case "run":
		s.run(ctx, strings.Split(rest, "; "))
		return ctx.Err()
	case "hold":
		s.Emit(event.Text{Delta: "holding"})
		select {
		case <-a.Release:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-s.done:
			return errors.New("The agent was closed.")
		}
	case "deaf":
		s.Emit(event.Text{Delta: "not listening"})
		<-s.done
		return errors.New("The agent was closed.")
	case "crash":
		s.Emit(event.ToolCall{ID: "t1", Name: "Bash"})
		s.Close()
		return errors.New("The agent crashed.")
	default:
		s.Emit(event.Text{Delta: "echo: " + p.Text})
		s.Emit(event.Usage{Input: 10, Output: 2})
		return nil
	}
}

func (s *Session) run(ctx context.Context, commands []string) {
	results := make([]string, len(commands))
	var wg sync.WaitGroup
	for i, command := range commands {
		wg.Go(func() {
			answer := s.Ask(ctx, approval.Request{Kind: approval.Permission, Tool: "Bash", Command: command})
			results[i] = strings.TrimSpace(fmt.Sprint("refused ", command, " ", answer.Reason))
			if answer.Allowed() {
				results[i] = "ran " + command
				s.agent.mu.Lock()
				defer s.agent.mu.Unlock()
				s.agent.ran = append(s.agent.ran, command)
			}
		})
	}
	wg.Wait()
	s.Emit(event.Text{Delta: strings.Join(results, "; ")})
}

// Compact implements agent.Compactor.
func (s *Session) Compact(context.Context) error {
	s.Emit(event.Compaction{Phase: event.CompactionStarted, Manual: true})
	s.Emit(event.Compaction{Phase: event.CompactionCompleted, Manual: true})
	return nil
}

// Configure implements agent.Session.
func (s *Session) Configure(_ context.Context, settings agent.Settings) error {
	if (settings.Mode == approval.Yolo) != (s.Options.Mode == approval.Yolo) {
		return agent.ErrRestart
	}
	s.agent.mu.Lock()
	defer s.agent.mu.Unlock()
	s.settings = settings
	return nil
}

// Settings are those in force.
func (s *Session) Settings() agent.Settings {
	s.agent.mu.Lock()
	defer s.agent.mu.Unlock()
	return s.settings
}

// Done implements agent.Session.
func (s *Session) Done() <-chan struct{} { return s.done }

// Close implements agent.Session.
func (s *Session) Close() { s.once.Do(func() { close(s.done) }) }

// Ended reports whether the session is closed.
func (s *Session) Ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}
