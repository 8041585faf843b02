package claude

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/event"
)

type object = map[string]any

// session is one Claude Code process.
type session struct {
	agent          *claude
	opts           agent.Options
	host           agent.Host
	conn           *stdio.Conn
	calls          inflight.Calls // our open requests
	pid            int
	launchedBypass bool
	notices        []string // for the first turn, since nobody listens before it

	ctx    context.Context // ends with the process
	cancel context.CancelFunc

	confinement confinement

	configuring sync.Mutex // taken before mu
	settings    agent.Settings
	bypassing   atomic.Bool

	moved atomic.Pointer[string] // its folder, once that is no longer opts.Dir

	// mu is held while a line is handled, Emit included, so that no event of a turn can follow its end.
	mu           sync.Mutex
	turn         *turn     // the prompt that waits for its result
	own          *ownWork  // what Claude Code is doing unprompted
	idleSince    time.Time // when it last finished anything
	conversation string
	forking      bool  // conversation is still the original's id
	refusal      error // why it gave up before the handshake
	stream       stream
	background   []string // the commands and sub-agents that run beside the turns
	scheduled    []string // the prompts of its timed jobs, which end with the process
	commands     []agent.Command
	skillInUse   bool                          // a command or a skill may have allowed itself some tools
	granted      []string                      // by the skills that the model chose, whose rules Claude Code does not list
	limits       gjson.Result                  // the latest news of the plan's limits
	begun        bool                          // a turn has begun in this process
	asks         map[string]context.CancelFunc // its open requests
	dirs         map[string]string             // where each of this turn's commands runs, since a cd outlasts its command
}

// turn is a prompt from its sending to its result.
type turn struct {
	id              string
	queued, started bool     // as Claude Code reports them
	joined          []string // the messages that steer it and have no result yet
	stopping        bool
	compact         bool
	compaction      event.CompactionPhase
	said, retried   bool
	tasks           []string // the background work that it began
	done            chan error
}

var _ interface {
	agent.Compactor
	agent.Steerer
	agent.Commander
	agent.Meter
} = (*session)(nil)

func newSession(c *claude, opts agent.Options, host agent.Host) *session {
	bypass := c.nativeBypass(opts.Mode)
	s := &session{
		agent: c, opts: opts, host: host, settings: opts.Settings, launchedBypass: bypass,
		conversation: opts.Conversation, idleSince: time.Now(),
		asks: map[string]context.CancelFunc{}, dirs: map[string]string{},
	}
	s.bypassing.Store(bypass)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

func (s *session) Done() <-chan struct{} { return s.conn.Done() }

func (s *session) Close() {
	s.cancel()
	s.conn.Close()
	s.confinement.ours.Close()
}

func (s *session) Background(ctx context.Context) []string {
	left := s.conn.Background(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, prompt := range s.scheduled {
		left = append(left, "the scheduled job “"+summary(prompt)+"”")
	}
	return slices.Concat(s.background, left)
}

func (s *session) Turn(ctx context.Context, p agent.Prompt) error {
	m, err := openMessage(p)
	if err != nil {
		return err
	}
	defer m.close()
	if p.Command != "" {
		if err := s.useCommand(&m, p.Command); err != nil {
			return err
		}
	}
	if p.Plan {
		end, err := s.planFirst(ctx)
		if err != nil {
			return err
		}
		defer end()
	}
	return s.run(ctx, &turn{}, m)
}

func (s *session) Compact(ctx context.Context) error {
	return s.run(ctx, &turn{compact: true}, message{text: "/compact"})
}

func (s *session) run(ctx context.Context, t *turn, m message) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t.id, t.done = uuid.NewString(), make(chan error, 1)
	m.id = t.id
	s.begin(t)
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.turn = nil
	}()
	// A stop waits for the whole message, so that there is no doubt whether there is a turn to interrupt.
	if err := s.conn.Stream(context.WithoutCancel(ctx), m.write); err != nil {
		return err
	}
	select {
	case err := <-t.done:
		return err
	case <-s.conn.Done():
		if len(t.done) > 0 {
			return <-t.done
		}
		return s.conn.Err()
	case <-ctx.Done():
		s.interrupt(t)
		return ctx.Err()
	}
}

func (s *session) begin(t *turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own != nil && !s.own.overtaken {
		s.own.overtaken = true
		s.host.Emit(event.Idle{})
	}
	s.turn = t
	for _, text := range s.notices {
		s.host.Emit(event.Notice{Text: text})
	}
	s.notices = nil
}

// interrupt stops the turn and what it put in the background. If Claude Code ignores that, it waits for Close.
func (s *session) interrupt(t *turn) {
	s.mu.Lock()
	t.stopping = true
	s.mu.Unlock()
	// An error means that what we are stopping is over already.
	_, _ = s.request(s.ctx, "interrupt", object{"cancel_queued": true})
	select {
	case <-t.done:
	case <-s.conn.Done():
		return
	}
	for _, id := range t.tasks {
		_, _ = s.request(s.ctx, "stop_task", object{"task_id": id})
	}
}

// request sends a control request and waits for its answer.
func (s *session) request(ctx context.Context, subtype string, fields object) (gjson.Result, error) {
	fields["subtype"] = subtype
	r, err := s.calls.Do(ctx, s.conn, func(id string) error {
		return s.conn.Send(ctx, object{"type": "control_request", "request_id": id, "request": fields})
	})
	if err == nil && r.Get("subtype").Str != "success" {
		err = fmt.Errorf("%s refused: %s", label, r.Get("error"))
	}
	return r.Get("response"), err
}

// Configure switches what can be switched live. It asks for a restart only while that would cut no work short.
func (s *session) Configure(ctx context.Context, want agent.Settings) error {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	bypass := s.agent.nativeBypass(want.Mode)
	if s.launchedBypass && bypass != s.bypassing.Load() {
		mode := map[bool]string{true: "bypassPermissions", false: "default"}[bypass]
		if _, err := s.request(ctx, "set_permission_mode", object{"mode": mode}); err != nil {
			s.Close()
			return fmt.Errorf("%s did not confirm the new approval mode, so it was stopped. Send a message to go on. (%w)", label, err)
		}
		s.bypassing.Store(bypass)
	}
	switchErr := errors.Join(s.configureSandbox(ctx, want.Mode), s.switchModel(ctx, want))

	s.mu.Lock()
	busy, forking, conversation, idleSince := s.turn != nil || s.own != nil, s.forking, s.conversation, s.idleSince
	// The host answers yes meanwhile, so its own bypass is not worth a server or a long job.
	bypass = bypass && (s.launchedBypass || len(s.background)+len(s.scheduled) == 0)
	s.mu.Unlock()
	switch {
	case busy:
		return nil
	case bypass != s.launchedBypass, switchErr != nil:
		return agent.ErrRestart
	case conversation == "":
	case s.pid != 0 && s.agent.openElsewhere(conversation, s.pid) != forking, s.agent.continuedSince(s.here().Dir, conversation, idleSince):
		// Going on from what this process remembers would branch the transcript, or make a copy that is no longer needed.
		return agent.ErrRestart
	}
	return nil
}

// switchModel changes the model and the effort. When it fails, a new process can take them or say what is wrong.
func (s *session) switchModel(ctx context.Context, want agent.Settings) error {
	if err := checkSettings(want); err != nil {
		return err
	}
	if want.Model == "" && s.settings.Model != "" || want.Effort == "" && s.settings.Effort != "" {
		return errors.New("only a new process goes back to the user's own default")
	}
	if want.Model != s.settings.Model {
		if _, err := s.request(ctx, "set_model", object{"model": want.Model}); err != nil {
			return err
		}
		s.settings.Model = want.Model
	}
	if want.Effort != s.settings.Effort {
		if _, err := s.request(ctx, "apply_flag_settings", object{"settings": object{"effortLevel": want.Effort}}); err != nil {
			return err
		}
		s.settings.Effort = want.Effort
	}
	return nil
}
