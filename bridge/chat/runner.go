package chat

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

const (
	// stopGrace is how long an agent has to obey an interrupt before its processes are ended. They get one more
	// second, so a stop takes three at most.
	stopGrace = 2 * time.Second
	// maxStarts bounds the restarts of an agent whose settings change while it starts.
	maxStarts = 3
)

// runner holds a chat's agent: it starts it, lends it to one turn at a time, and lets it go when it has idled.
type runner struct {
	chat  *Chat
	early atomic.Pointer[earlyStart] // the latest

	mu      sync.Mutex
	session *session
	turn    *Turn // the one that the agent's output belongs to
}

func (r *runner) live() *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.session
}

func (r *runner) working() *Turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.turn
}

// use gives work a session that is ready, and whose output goes to this turn.
func (r *runner) use(ctx context.Context, t *Turn, work func(*session) error) error {
	places := *r.chat.hub.working.Load()
	if len(places) == cap(places) {
		t.Send(event.Notice{Passing: true, Text: "Waiting for one of the computer's other chats to finish."})
	}
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
	case <-ctx.Done():
		return ctx.Err()
	}

	if err := r.awaitEarlyStart(ctx); err != nil {
		return err
	}
	r.stopIdling()
	r.switchTo(t)
	defer r.switchTo(nil)
	s, err := r.ready(ctx, t)
	if err != nil {
		return err
	}

	if id := r.chat.Saved().Conversation; id != "" && !s.announced {
		t.Send(event.Conversation{ID: id}) // an agent announces only a new one
	}
	s.announced = true

	returned := make(chan struct{})
	defer close(returned)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(stopGrace):
			s.cancel(context.Cause(ctx))
		}
	})()
	err = work(s)
	// An outcome that says "stopped" must be true of the processes too.
	if s.ctx.Err() != nil {
		<-s.closed
	}
	return err
}

// ready returns a session with the chat's present settings, starting or restarting one if need be.
func (r *runner) ready(ctx context.Context, t *Turn) (*session, error) {
	c := r.chat
	for starts := range maxStarts {
		want, err := planLaunch(c)
		if err != nil {
			return nil, err
		}
		if want.explain(t); starts == 0 && t.job.Prompt != nil {
			t.hooks.begin(t, want.dir)
		}
		if s := r.live(); s != nil {
			if *s.launch.Load() == want && s.usable() && s.inFolder() && s.apply(ctx) == nil {
				return s, nil
			}
			s.endFor(t)
		}
		s, err := r.start(ctx, want)
		if errors.Is(err, agent.ErrConversationGone) {
			t.Note(fmt.Sprintf("%s no longer has this chat's earlier conversation, so this is a new one.", want.agent.Info().Label))
			c.store.set(func(r *record) { r.Original, r.conversation = "", "" })
			s, err = r.start(ctx, want)
		}
		if err != nil {
			return nil, err
		}
		// The mode or the trust may have changed while the agent was starting, or its conversation been opened elsewhere.
		if err = s.apply(ctx); !errors.Is(err, agent.ErrRestart) && (!want.trusted || c.Trusted(want.dir)) {
			return s, err
		}
		s.endFor(t)
	}
	return nil, errors.New("The agent's settings kept changing while it started. Send the message again.")
}

func (r *runner) start(ctx context.Context, l launch) (*session, error) {
	c, opts := r.chat, l.options(r.chat)
	r.takeOver(opts.Conversation)
	s := &session{chat: c, mode: opts.Mode, closed: make(chan struct{})}
	s.launch.Store(&l)
	// The hub's end is not the session's: a turn gets its chance to stop politely first.
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.folder.Store(statFolder(l.dir))
	began := time.Now()
	var err error
	if s.Session, err = l.agent.Start(ctx, opts, s); err != nil {
		s.cancel(err)
		return nil, err
	}
	_, restartable := l.agent.(agent.Restartable)
	s.restartsQuickly = restartable && time.Since(began) < quickStart
	r.mu.Lock()
	r.session = s
	r.mu.Unlock()
	c.hub.tasks.Go(s.supervise)
	c.hub.tasks.Go(func() { _, _ = s.listCommands(s.ctx) }) // only for /help, which can do without
	return s, nil
}

// takeOver ends the idle agent of any other chat that is bound to the same conversation. Otherwise the two would
// go on in separate copies of it.
func (r *runner) takeOver(conversation string) {
	if conversation == "" {
		return
	}
	for _, other := range r.chat.hub.loaded() {
		s := other.runner.live()
		if s != nil && other.addr.Agent == r.chat.addr.Agent && other.Saved().Conversation == conversation && s.endIfIdle(errStopped) {
			<-s.closed
		}
	}
}

// switchTo sends the agent's output to a turn from now on.
func (r *runner) switchTo(t *Turn) {
	r.mu.Lock()
	old := r.turn
	r.turn = t
	r.mu.Unlock()
	if old != nil && old.SelfStarted() {
		old.end("", nil)
	}
}

// ensureTurn begins a turn for output that no prompt asked for.
func (r *runner) ensureTurn(dir string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turn == nil {
		r.turn = r.chat.outbox.newTurn()
		r.turn.began = time.Now()
		r.turn.hooks.begin(r.turn, dir)
		r.chat.hub.Changed()
	}
}

func (r *runner) endSelfStarted(err error) {
	r.mu.Lock()
	t := r.turn
	if t == nil || !t.SelfStarted() {
		r.mu.Unlock()
		return
	}
	r.turn = nil
	r.mu.Unlock()
	t.end("", err)
	r.chat.hub.Changed()
}
