package codex

import (
	"cmp"
	"context"
	"sync"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/sandbox"
)

// The calls that begin what Codex treats as a turn.
const (
	startTurn       = "turn/start"
	startCompaction = "thread/compact/start"
	startReview     = "review/start"
)

// session is one app server with one conversation, and joins the parts that deal with it.
type session struct {
	server
	opts  agent.Options
	host  agent.Host
	turns inflight.Turns

	threads  threads
	output   output
	approver approver
	profile  profile
	meter    meter

	// These belong to whoever starts the session or runs its turn.
	config   gjson.Result   // Codex's settings for the folder
	hooked   bool           // Codex runs our hooks
	known    []gjson.Result // its models, once needed
	planning bool           // we have left the thread in plan mode
	chosen   bool           // the thread may remember a model or effort that is no longer wanted

	mu       sync.Mutex // taken before the approver's
	settings agent.Settings
}

func newSession(a *codex, opts agent.Options, host agent.Host) *session {
	s := &session{opts: opts, host: host, settings: opts.Settings, chosen: opts.Conversation != ""}
	place, checker := workspace.PlaceOf(a.cfg, a.sys, opts), a.program
	checker.Dir = a.sys.Home
	s.threads = threads{server: &s.server, turns: map[string]string{}}
	s.output = output{host: host, place: place, threads: &s.threads, patience: retryPatience, items: map[string]gjson.Result{}, streamed: map[string]bool{}}
	s.profile = profile{cfg: a.cfg, sys: a.sys, watch: sandbox.Watch{Host: host}}
	s.approver = approver{
		host: host, place: place, edits: opts.Edits, profile: &s.profile, cleared: map[string]string{},
		folder: folderRules{program: checker}, patches: patches{program: a.program, scratch: a.sys.Dir},
	}
	return s
}

// handle passes each notification and request to the part that it concerns.
func (s *session) handle(message gjson.Result) {
	method, params := message.Get("method").Str, message.Get("params")
	if id := message.Get("id"); id.Exists() {
		s.approver.answer(&s.server, id, method, params, s.output.items[params.Get("itemId").Str])
		return
	}
	thread, main := params.Get("threadId").Str, s.threads.ours()
	switch method {
	case "thread/tokenUsage/updated":
		if thread == main || main == "" { // a resumed thread's count may overtake its id
			s.meter.noteContext(params.Get("tokenUsage"))
		}
		// A resumed thread repeats the count of its last turn.
		if turn := s.threads.snapshot()[thread]; turn != "" && turn == params.Get("turnId").Str {
			s.host.Emit(tokensUsed(params.Get("tokenUsage.last")))
		}
	case "account/rateLimits/updated":
		s.meter.noteLimits(params.Get("rateLimits"))
	case "serverRequest/resolved":
		s.approver.requests.Withdraw(params.Get("requestId").Raw)
	case "turn/started":
		s.threads.turnStarted(thread, params.Get("turn.id").Str)
	case "turn/completed":
		s.turnCompleted(thread, params.Get("turn"), thread == main)
	default:
		s.output.handle(method, params, thread == main)
	}
}

func (s *session) turnCompleted(thread string, turn gjson.Result, ours bool) {
	busy := s.threads.turnEnded(thread)
	if !busy {
		s.approver.forgetSteps()
	}
	var err error
	if ours {
		switch turn.Get("status").Str {
		case "failed":
			err = s.meter.failure(turn.Get("error"))
		case "interrupted":
			err = wording.CutShort(label)
		}
		s.output.turnEnded(turn)
		if s.turns.End(turn.Get("id").Str, err) {
			return
		}
	}
	if !busy && !s.turns.Awaited() {
		s.host.Emit(event.Idle{Err: err})
	}
}

// Configure restarts for a stricter mode, because a running turn, a sub-agent and an open shell all keep the policy that they began with.
func (s *session) Configure(_ context.Context, settings agent.Settings) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings = settings
	if s.approver.policyInForce().Looser(settings.Mode) || settings.Mode == approval.Auto && s.profile.stale() {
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
	plan := s.output.lastPlan()
	if plan == "" {
		return nil
	}
	asking, done := s.approver.requests.Open(ctx, "plan")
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
		_, err := s.call(ctx, "turn/steer", object{"threadId": s.threads.ours(), "expectedTurnId": turn, "input": input})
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
	settings, policy := s.settings, s.settings.Mode
	if policy == approval.Auto && (!s.hooked || s.profile.place == nil || unconfined() != nil) {
		policy = approval.Manual // without hooks, nothing inside the sandbox could be recorded or refused
	}
	s.approver.setPolicy(policy)
	setPolicy(params, policy)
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
	defer s.profile.watch.Check(true)
	s.threads.setStopping(false)
	s.output.turnBegins(method == startCompaction, giveUp)
	s.approver.reviewing.Store(method == startReview)
	params["threadId"] = s.threads.ours()

	// Once sent, the turn runs whatever becomes of ctx, so its id is needed to stop it.
	firm := context.WithoutCancel(ctx)
	started, err := s.call(firm, method, params)
	if err != nil {
		return err
	}
	err = s.turns.Wait(ctx, s, started.Get("turn.id").Str, s.interruptAll)
	if ctx.Err() != nil {
		s.interruptAll() // sub-agents may outlast the turn
		if s.threads.endCommands(firm) != nil {
			s.Close() // which ends them too
		}
	}
	return err
}

func (s *session) interruptAll() {
	s.threads.setStopping(true)
	s.approver.requests.Withdraw("")
}

func (s *session) Background(ctx context.Context) []string {
	return append(s.Conn.Background(ctx), s.threads.background(ctx)...)
}
