package chat

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// configureTimeout bounds a live switch. An agent that has not confirmed a stricter mode by then is stopped.
const configureTimeout = 10 * time.Second

// session is a running agent, and the chat as that agent sees it.
type session struct {
	agent.Session
	chat   *Chat
	launch atomic.Pointer[launch]      // replaced when the agent moves to another folder
	folder atomic.Pointer[os.FileInfo] // what the launch's dir was then
	steps  stepFilter

	announced       bool        // a turn has been told its conversation
	restartsQuickly bool        // it started quickly, and a new one could take its place
	usedServer      atomic.Bool // it has called an MCP server, which may hold state since

	ctx    context.Context // ends when the session is told to close
	cancel context.CancelCauseFunc
	closed chan struct{} // closed when its processes are gone
	saving sync.WaitGroup

	endedBy  atomic.Pointer[Turn] // the turn that waits for it to close
	lostWork bool                 // background work ended with it; set before closed is

	configuring sync.Mutex // held while the agent takes new settings
	mode        approval.Mode
}

func (s *session) dir() string { return s.launch.Load().dir }

// inFolder reports false once the folder has been replaced, as by a fresh clone. The agent is then still in the old one.
func (s *session) inFolder() bool { return os.SameFile(*s.folder.Load(), *statFolder(s.dir())) }

func statFolder(dir string) *os.FileInfo {
	info, _ := os.Stat(dir) // a missing folder is the same as no other
	os.SameFile(info, info) // on Windows, this is what reads the folder's identity
	return &info
}

// Emit implements agent.Host.
func (s *session) Emit(e event.Event) {
	c := s.chat
	e = s.steps.hide(e, c.hub.rules.Secrets(s.dir()))
	switch e := e.(type) {
	case event.Usage:
		c.store.set(func(r *record) { r.Usage.add(e) })
		return
	case event.Idle:
		c.runner.endSelfStarted(e.Err)
		c.runner.idle()
		return
	case event.Conversation:
		if e.ID != c.Saved().Conversation {
			s.record(func(r *record) { r.Original, r.conversation = cmp.Or(r.Original, r.conversation), e.ID })
		}
	case event.Moved:
		s.move(e.Dir)
	case event.Text, event.Thinking, event.ToolCall:
		s.noteServerUse(e)
		if s.ctx.Err() == nil {
			c.runner.ensureTurn(s.dir())
		}
	}
	if t := c.runner.working(); t != nil {
		t.Send(e)
		if call, ok := e.(event.ToolCall); ok {
			t.step.Store(render.Step(call))
			c.hub.Changed()
		}
	} else {
		discard{}.Send(e)
	}
}

// record changes the chat's record for an agent that still has it. It saves beside the stream, which must not wait for the disk.
func (s *session) record(change func(*record)) {
	c, r := s.chat, &s.chat.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.ctx.Err() != nil && r.turn == nil {
		return
	}
	if c.store.set(change); r.session == s {
		s.saving.Go(func() { c.hub.warn("cannot save a chat", c.store.save()) })
	}
}

// move follows the agent to another folder, which is the chat's from then on.
func (s *session) move(dir string) {
	l := *s.launch.Load()
	l.dir = dir
	s.launch.Store(&l)
	s.folder.Store(statFolder(dir))
	s.record(func(r *record) { r.workspace = dir })
	if t := s.chat.runner.working(); t != nil {
		t.hooks.begin(t, dir)
		t.Note("The agent now works in " + render.InlineCode(dir) + ".")
	}
	s.chat.hub.Changed()
}

// Ask implements agent.Host.
func (s *session) Ask(ctx context.Context, r approval.Request) approval.Answer {
	ctx, cancel := endingWith(ctx, s.ctx)
	defer cancel()
	r.Project = s.dir()
	answer := s.chat.requests.ask(ctx, s.chat.runner.working(), r)
	if answer.Verdict == approval.Deny && answer.Reason != "" && s.chat.Setup().Agent.Info().NoReasons {
		passOnReason(ctx, s, answer.Reason)
	}
	return answer
}

func (s *session) usable() bool {
	select {
	case <-s.Done():
		return false
	default:
		return s.ctx.Err() == nil
	}
}

// supervise cleans up after the session, however it ends.
func (s *session) supervise() {
	select {
	case <-s.Done():
		s.cancel(errors.New("The agent exited."))
	case <-s.ctx.Done():
	}
	s.closeAndTell()
	r := &s.chat.runner
	r.stopIdling()
	r.endSelfStarted(context.Cause(s.ctx))
	r.mu.Lock()
	r.session = nil
	r.mu.Unlock()
	s.saving.Wait()
	close(s.closed)
}

// end tells the session to close, and stops the turn that it is working on.
func (s *session) end(cause error) {
	r := &s.chat.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.session == s && r.turn != nil && r.turn != s.endedBy.Load() {
		r.turn.cancel(cause)
	}
	s.cancel(cause)
}

// endFor closes the session on behalf of a turn, whose outcome then says what was lost. It reports whether anything was.
func (s *session) endFor(t *Turn) bool {
	s.endedBy.Store(t)
	s.end(errStopped)
	<-s.closed
	return s.lostWork
}

// endIfIdle tells the session to close unless it is at work, and reports whether it did.
func (s *session) endIfIdle(cause error) bool {
	r := &s.chat.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turn == nil {
		s.cancel(cause)
	}
	return r.turn == nil
}

// apply passes the chat's present settings to the agent.
func (s *session) apply(ctx context.Context) error {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	ctx, cancel := context.WithTimeout(ctx, configureTimeout)
	defer cancel()
	settings := settingsOf(s.chat)
	err := s.Configure(ctx, settings)
	if err == nil {
		s.mode = settings.Mode
	}
	return err
}

func (s *session) inForce() approval.Mode {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	return s.mode
}
