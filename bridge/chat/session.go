package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

const instructions = "The person is talking to you from a chat app, probably on a phone, and sees only your replies. " +
	"To hand over a file, name it in your reply as a Markdown link to its absolute path."

// configureTimeout bounds a live switch. An agent that has not confirmed a stricter mode by then is stopped.
const configureTimeout = 10 * time.Second

// launch is all that a session cannot change once it has started.
type launch struct {
	agent        agent.Agent
	dir, profile string
	instructions string
	trusted      bool
}

// session is a running agent, and the chat as that agent sees it.
type session struct {
	agent.Session
	chat   *Chat
	launch launch
	mode   approval.Mode // the one in force; guarded by the chat's applyMu

	ctx    context.Context // ends when the session is told to close
	cancel context.CancelCauseFunc
	closed chan struct{} // closed when its processes are gone
	saving sync.WaitGroup
	veil   veil

	// The chat's lock guards these.
	witness  *Turn // the turn that ended the session, and waits for it to close
	lostWork bool  // background work ended with it
}

func (c *Chat) live() *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

// ready returns a session with the chat's present settings, starting or restarting one if need be.
// It starts at most so many.
func (c *Chat) ready(ctx context.Context, t *Turn, starts int) (*session, error) {
	want, err := c.plan(t)
	if err != nil {
		return nil, err
	}
	if s := c.live(); s != nil {
		if s.launch == want && s.usable() && s.apply(ctx) == nil {
			return s, nil
		}
		s.endFor(t)
	}
	if starts == 0 {
		return nil, errors.New("The agent's settings kept changing while it started. Send the message again.")
	}
	s, err := c.start(ctx, want)
	if errors.Is(err, agent.ErrConversationGone) {
		t.Note(fmt.Sprintf("%s no longer has this chat's earlier conversation, so this is a new one.", want.agent.Info().Label))
		c.mu.Lock()
		c.rec.Original, c.rec.conversation = "", ""
		c.mu.Unlock()
		s, err = c.start(ctx, want)
	}
	if err != nil {
		return nil, err
	}
	// The mode or the trust may have changed while the agent was starting, or its conversation been opened elsewhere.
	err = s.apply(ctx)
	if errors.Is(err, agent.ErrRestart) || want.trusted && !c.Trusted(want.dir) {
		return c.ready(ctx, t, starts-1)
	}
	return s, err
}

// plan works out how the agent must be launched, and tells the turn what that takes away.
func (c *Chat) plan(t *Turn) (launch, error) {
	setup, ok := c.hub.config.Load().Agents[c.addr.Agent]
	if !ok {
		return launch{}, fmt.Errorf("The agent %q is no longer in the computer's settings. Add it again, or start another chat.", c.addr.Agent)
	}
	saved := c.Saved()
	dir := saved.Workspace
	if info, err := os.Stat(dir); dir != c.ownWorkspace() && (err != nil || !info.IsDir()) {
		t.Note(fmt.Sprintf("The project folder %s is missing, so this ran in the chat's own folder.", Code(dir)))
		dir = c.ownWorkspace()
	}
	if err := os.MkdirAll(c.ownWorkspace(), 0o700); err != nil {
		return launch{}, fmt.Errorf("Cannot create the chat's folder: %w. Check the computer's disk space and permissions.", err)
	}
	want := launch{
		agent: setup.Agent, dir: dir, profile: saved.Profile, trusted: c.Trusted(dir),
		instructions: paragraphs(setup.Instructions, instructions),
	}
	if !want.trusted && c.hub.deps.Trust != nil {
		c.hub.deps.Trust.Need(dir)
		c.mu.Lock()
		told := c.rec.ToldUntrusted == dir
		c.rec.ToldUntrusted = dir
		c.mu.Unlock()
		if !told {
			t.Note("This project was not trusted when this turn began. Its own hooks, MCP servers and settings are off, and so are " +
				"language servers, until it is trusted at the computer: in the tray, or with `linco-tray trust` and the folder.")
		}
	}
	c.mu.Lock()
	told := c.rec.ToldUnasked
	c.mu.Unlock()
	// At this computer the caveat stands above the chat all the time.
	if caveat := c.Caveat(); caveat != "" && !told && !t.port.info.Local && c.Mode() != approval.Yolo {
		t.Send(event.Notice{Text: caveat}) // before anything runs, and again where it stays
		t.Note(caveat)
		c.mu.Lock()
		c.rec.ToldUnasked = true
		c.mu.Unlock()
	}
	return want, nil
}

func (c *Chat) settings() agent.Settings {
	setup, saved := c.Setup(), c.Saved()
	return agent.Settings{Mode: c.Mode(), Model: cmp.Or(saved.Model, setup.Model), Effort: cmp.Or(saved.Effort, setup.Effort)}
}

func (c *Chat) start(ctx context.Context, l launch) (*session, error) {
	opts := agent.Options{
		Settings: c.settings(), Dir: l.dir, RuntimeDir: c.dir,
		Conversation: c.Saved().Conversation, Profile: l.profile, Instructions: l.instructions, Trusted: l.trusted,
	}
	c.takeOver(opts.Conversation)
	if c.hub.deps.Tooling != nil {
		opts.Tools, opts.Edits = c.hub.deps.Tooling.For(c.id, l.dir)
	}
	s := &session{chat: c, launch: l, mode: opts.Mode, closed: make(chan struct{})}
	// The hub's end is not the session's: a turn gets its chance to stop politely first.
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	var err error
	if s.Session, err = l.agent.Start(ctx, opts, s); err != nil {
		s.cancel(err)
		return nil, err
	}
	c.mu.Lock()
	c.session = s
	c.mu.Unlock()
	c.hub.tasks.Go(s.supervise)
	if id := c.Saved().Conversation; id != "" && id == opts.Conversation {
		s.Emit(event.Conversation{ID: id}) // an agent announces only a new one
	}
	return s, nil
}

// takeOver ends the resting agent of any other chat that is bound to the same conversation. Otherwise the two would
// go on in separate copies of it.
func (c *Chat) takeOver(conversation string) {
	if conversation == "" {
		return
	}
	for _, other := range c.hub.loaded() {
		if s := other.live(); s != nil && other.addr.Agent == c.addr.Agent && other.Saved().Conversation == conversation && s.retire() {
			<-s.closed
		}
	}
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
	c := s.chat
	c.wake()
	c.endUnprompted(context.Cause(s.ctx))
	c.mu.Lock()
	c.session = nil
	c.mu.Unlock()
	s.saving.Wait()
	close(s.closed)
}

// endSession closes a session, and stops the turn that it is working on. The result is closed when that is done.
func (c *Chat) endSession(s *session, cause error) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == s && c.speaker != nil {
		c.speaker.cancel(cause)
	}
	s.cancel(cause)
	return s.closed
}

// endFor closes a session on behalf of a turn, whose outcome then says what was lost. It reports whether anything was.
func (s *session) endFor(t *Turn) bool {
	c := s.chat
	c.mu.Lock()
	s.witness = t
	if c.speaker != nil && c.speaker != t {
		c.speaker.cancel(errStopped)
	}
	s.cancel(errStopped)
	c.mu.Unlock()
	<-s.closed
	c.mu.Lock()
	defer c.mu.Unlock()
	return s.lostWork
}

// apply passes the chat's present settings to the agent.
func (s *session) apply(ctx context.Context) error {
	s.chat.applyMu.Lock()
	defer s.chat.applyMu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, configureTimeout)
	defer cancel()
	settings := s.chat.settings()
	err := s.Configure(ctx, settings)
	if err == nil {
		s.mode = settings.Mode
	}
	return err
}

func (s *session) inForce() approval.Mode {
	s.chat.applyMu.Lock()
	defer s.chat.applyMu.Unlock()
	return s.mode
}
