package codex

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/sandbox"
)

// The calls that begin what Codex treats as a turn.
const (
	startTurn       = "turn/start"
	startCompaction = "thread/compact/start"
	startReview     = "review/start"
)

type session struct {
	server
	cfg      agent.Config
	sys      agent.System
	opts     agent.Options
	place    workspace.Place
	folder   folderRules
	patches  patches
	host     agent.Host
	turns    inflight.Turns
	requests inflight.Requests

	sandbox  *sandbox.Place // nil where Codex gets no profile
	confined sandbox.Rules  // as the profile has them
	watch    sandbox.Watch
	// unreserved are the names in temporary folders that the watch guards in place of Codex.
	unreserved []string

	// These belong to whoever starts the session or runs its turn.
	config   gjson.Result   // Codex's settings for the folder
	known    []gjson.Result // its models, once needed
	planning bool           // we have left the thread in plan mode
	chosen   bool           // the thread may remember a model or effort that is no longer wanted

	out output // belongs to the reading goroutine

	mu       sync.Mutex
	hooked   bool // Codex runs our hooks
	thread   string
	forked   bool // the thread is a copy of the one that was asked for
	settings agent.Settings
	policy   approval.Mode     // the mode whose policy Codex got last
	loosest  approval.Mode     // of all that it got
	threads  map[string]string // ours and its sub-agents', each with its running turn or ""
	giveUp   context.CancelCauseFunc
	patience time.Duration
	stopping bool
	started  string // the call that began the latest turn
	plan     string
	used     agent.Usage
	cleared  map[string]string // commands that a person approved at the hook, by item
}

func newSession(cfg agent.Config, opts agent.Options, host agent.Host) *session {
	return &session{
		cfg: cfg, opts: opts, host: host, settings: opts.Settings, chosen: opts.Conversation != "", patience: retryPatience,
		watch: sandbox.Watch{Host: host}, threads: map[string]string{}, cleared: map[string]string{},
		out: output{items: map[string]gjson.Result{}, streamed: map[string]bool{}},
	}
}

// Configure restarts for a stricter mode, because a running turn, a sub-agent and an open shell all keep the policy that they began with.
func (s *session) Configure(_ context.Context, settings agent.Settings) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings = settings
	if s.loosest.Looser(settings.Mode) || settings.Mode == approval.Auto && s.profileIsStale() {
		return agent.ErrRestart
	}
	return nil
}

// Plans implements agent.Planner.
func (*codex) Plans() {}

func (s *session) Turn(ctx context.Context, p agent.Prompt) error {
	if p.Command == reviewCommand.Name {
		return s.review(ctx, p.Text)
	}
	input, err := s.input(ctx, p)
	if err != nil {
		return err
	}
	params := object{"input": input}
	if p.Plan || s.planning { // the mode lasts until another is named
		params["collaborationMode"] = object{"mode": map[bool]string{true: "plan", false: "default"}[p.Plan]}
		s.planning, s.chosen = p.Plan, true
	}
	if err := s.prompt(ctx, params); err != nil {
		return err
	}
	// A thread in plan mode ends its turn with a plan, and asks nothing.
	s.mu.Lock()
	plan := s.plan
	s.mu.Unlock()
	if plan == "" {
		return nil
	}
	asking, done := s.requests.Open(ctx, "plan")
	defer done()
	if !s.host.Ask(asking, approval.Request{Kind: approval.Plan, Detail: plan}).Allowed() {
		return ctx.Err()
	}
	s.planning, s.chosen = false, true
	return s.prompt(ctx, object{"input": []object{{"type": "text", "text": "Carry out the plan."}}, "collaborationMode": object{"mode": "default"}})
}

func (s *session) Steer(ctx context.Context, p agent.Prompt) error {
	input, err := s.input(ctx, p)
	if err != nil {
		return err
	}
	return s.turns.Steer(func(turn string) (bool, error) {
		_, err := s.call(ctx, "turn/steer", object{"threadId": s.thread, "expectedTurnId": turn, "input": input})
		if refused(err, "") { // the turn has just ended, or is a compaction or a review
			err = agent.ErrNotSteered
		}
		return false, err
	})
}

func (s *session) prompt(ctx context.Context, params object) error {
	if err := s.applySettings(ctx, params); err != nil {
		return err
	}
	return s.run(ctx, startTurn, params)
}

// applySettings adds the chat's mode, model and effort to a call's parameters.
func (s *session) applySettings(ctx context.Context, params object) error {
	s.mu.Lock()
	settings := s.settings
	s.policy = settings.Mode
	if s.policy == approval.Auto && (!s.hooked || s.sandbox == nil || unconfined() != nil) {
		s.policy = approval.Manual // without hooks, nothing inside the sandbox could be recorded or refused
	}
	s.loosest = s.policy
	setPolicy(params, s.policy)
	s.mu.Unlock()

	model, effort := settings.Model, settings.Effort
	if s.chosen && (model == "" || effort == "") {
		if s.known == nil {
			var err error
			if s.known, err = s.models(ctx); err != nil {
				return err
			}
		}
		var usual string
		model, usual = defaults(s.config, s.known, model)
		effort = cmp.Or(effort, usual)
	}
	s.chosen = s.chosen || model+effort != ""
	params["model"], params["effort"] = wire.OrNull(model), wire.OrNull(effort)
	if s.login == "chatgpt" { // with an API key, an organisation that is not verified would get an error for every turn
		params["summary"] = cmp.Or(s.config.Get("model_reasoning_summary").Str, "auto")
	}
	params["approvalsReviewer"] = "user"
	if mode, ok := params["collaborationMode"].(object); ok {
		mode["settings"] = object{"model": model, "reasoning_effort": wire.OrNull(effort)}
	}
	return nil
}

func setPolicy(turn object, mode approval.Mode) {
	switch mode {
	case approval.Yolo:
		turn["approvalPolicy"], turn["sandboxPolicy"] = "never", object{"type": "dangerFullAccess"}
	case approval.Auto:
		turn["approvalPolicy"], turn["permissions"] = "on-request", profileName
	default:
		// A sandbox would not confine an approved command: when it blocks one, Codex runs it again outside, unasked.
		turn["approvalPolicy"], turn["sandboxPolicy"] = "untrusted", object{"type": "dangerFullAccess"}
	}
}

func (s *session) Compact(ctx context.Context) error {
	return s.run(ctx, startCompaction, object{})
}

// run starts something that Codex treats as a turn, and waits for its end.
func (s *session) run(ctx context.Context, method string, params object) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer s.turns.Begin()()
	defer s.watch.Check(true)
	s.mu.Lock()
	s.giveUp, s.stopping, s.started, s.plan = giveUp, false, method, ""
	params["threadId"] = s.thread
	s.mu.Unlock()

	// Once sent, the turn runs whatever becomes of ctx, so its id is needed to stop it.
	firm := context.WithoutCancel(ctx)
	started, err := s.call(firm, method, params)
	if err != nil {
		return err
	}
	err = s.turns.Wait(ctx, s, started.Get("turn.id").Str, s.interruptAll)
	if ctx.Err() != nil {
		s.interruptAll() // sub-agents may outlast the turn
		for thread := range s.snapshot() {
			// An interrupt leaves commands running. If they cannot be ended this way, ending Codex does it.
			if _, err := s.call(firm, "thread/backgroundTerminals/clean", object{"threadId": thread}); err != nil {
				s.Close()
			}
		}
	}
	return err
}

func (s *session) Background(ctx context.Context) []string {
	work := s.Conn.Background(ctx)
	s.mu.Lock()
	main := s.thread
	s.mu.Unlock()
	for thread, turn := range s.snapshot() {
		if thread != main && turn != "" {
			work = append(work, "a sub-agent")
		}
		if ctx.Err() == nil {
			terminals, _ := s.call(ctx, "thread/backgroundTerminals/list", object{"threadId": thread})
			for _, command := range wire.Strings(terminals.Get("data.#.command")) {
				work = append(work, danger.Unwrap(command))
			}
		}
	}
	return work
}

func (s *session) snapshot() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.threads)
}

func (s *session) interruptAll() {
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	for thread, turn := range s.snapshot() {
		if turn != "" {
			s.interrupt(thread, turn)
		}
	}
	s.requests.Withdraw("")
}

func (s *session) interrupt(thread, turn string) {
	// It fails only for a turn that has just ended.
	_, _ = s.call(context.Background(), "turn/interrupt", object{"threadId": thread, "turnId": turn})
}
