package conformance

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// steps checks that a step can be worded as "Edit notes.txt +2 −1".
func (s suite) steps(t *testing.T) {
	c := s.Open(t, s.options(t))
	c.Answer(Allow)
	path := c.Path("notes.txt")
	steps := []model.Step{model.Shell("touch " + c.Path("a")), model.Write(path, "one\ntwo\n")}
	want := []event.ToolCall{{Kind: event.StepCommand}, {Kind: event.StepEdit, Path: "notes.txt", Added: 2}}
	if s.Read != nil {
		steps, want = append(steps, s.Read(path)), append(want, event.ToolCall{Kind: event.StepRead, Path: "notes.txt"})
	}
	if s.Edit != nil {
		steps = append(steps, s.Edit(Change{Path: path, Before: "one\ntwo\n", Old: "two", New: "2\n3"}))
		want = append(want, event.ToolCall{Kind: event.StepEdit, Path: "notes.txt", Added: 2, Removed: 1})
	}
	c.Play(steps...)
	got := Emitted[event.ToolCall](c.Host)
	if !slices.EqualFunc(got, want, func(a, b event.ToolCall) bool {
		return a.Kind == b.Kind && a.Path == b.Path && (s.NoLineCounts || a.Added == b.Added && a.Removed == b.Removed)
	}) {
		t.Errorf("steps = %+v", got)
	}
}

func (s suite) looseSettings(t *testing.T) {
	if s.Loosen == nil {
		t.Skip("this agent has no such settings")
	}
	s.Rig = NewRig(t, s.Setup)
	s.Loosen(t, s.Home)
	c := s.Open(t, s.options(t))
	s.wantDenied(t, c, "command")
	if c.Play(model.Write(c.Path("edit"), "x\n")); c.Has("edit") || len(c.Asked()) != 1 {
		t.Errorf("an edit: written = %v, requests = %+v", c.Has("edit"), c.Asked())
	}
}

func (s suite) steering(t *testing.T) {
	c := s.Open(t, s.options(t))
	if _, ok := c.Session.(agent.Steerer); !ok {
		t.Skip("this agent cannot be steered")
	}
	c.Answer(Allow)
	// steer sends a message while the model's first response is held open.
	steer := func(ctx context.Context, first ...model.Step) (marker string, release func(), wait func() error) {
		gate := model.NewGate()
		first[0] = model.Together(first[0], model.Hold(gate))
		wait = c.Begin(ctx, agent.Prompt{Text: s.Model.Script(first...)})
		need.Until(t, "the model is answering", gate.Reached)
		// A message that comes sooner may make the agent drop a response that it has not begun to show.
		need.Until(t, "the agent shows it", func() bool { return strings.Contains(c.Text(), strings.TrimSpace(strings.Join(first[0].Text, ""))) })
		marker = s.Model.Script(model.Say("Changed course."))
		need.Until(t, "the turn takes the message", func() bool { return c.Session.(agent.Steerer).Steer(t.Context(), agent.Prompt{Text: marker}) == nil })
		// A reply to any request shows that the agent has read what came before it.
		if meter, ok := c.Session.(agent.Meter); ok {
			_, _ = meter.Usage(t.Context())
		}
		return marker, gate.Release, wait
	}

	_, release, wait := steer(t.Context(), model.Shell("touch "+c.Path("first")), model.Shell("touch "+c.Path("wrong")))
	release()
	need.Must(t, wait())
	if wantText(t, c, "Changed course."); c.Has("wrong") {
		t.Error("the turn went on as before")
	}

	_, release, wait = steer(t.Context(), model.Say("All done."))
	release()
	need.Must(t, wait())
	if wantText(t, c, "All done.\n\nChanged course."); len(Emitted[event.Idle](c.Host)) > 0 {
		t.Error("a message that came during the last response was answered outside the turn")
	}

	if s.Agent.Info().NoReasons { // the chat then sends the reason this way
		var steered error
		c.Answer(func(ctx context.Context, _ approval.Request) approval.Answer {
			steered = c.Session.(agent.Steerer).Steer(ctx, agent.Prompt{Text: s.Model.Script(model.Say("Understood."))})
			return approval.Answer{Verdict: approval.Deny}
		})
		c.Say(s.Model.Script(model.Shell("rm -r "+c.Path("first")), model.Say("Unaware.")))
		if !errors.Is(steered, agent.ErrNotSteered) {
			wantText(t, c, "Understood.")
		}
		c.Answer(Allow)
	}

	if err := c.Session.(agent.Steerer).Steer(t.Context(), agent.Prompt{Text: "late"}); !errors.Is(err, agent.ErrNotSteered) {
		t.Errorf("steering no turn: %v", err)
	}

	ctx, stop := context.WithCancel(t.Context())
	marker, _, wait := steer(ctx, model.Say("So "))
	stop()
	if err := wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("a stop after steering: %v", err)
	}
	c.Play(model.Say("Still here."))
	if wantText(t, c, "Still here."); len(s.Model.Requests(marker)) > 0 {
		t.Error("a message that waited to steer ran after the stop")
	}
}

func (s suite) ownCommands(t *testing.T) {
	if s.AddCommand == nil {
		t.Skip("this agent runs no commands of its own")
	}
	opts := s.options(t)
	name := s.AddCommand(t, opts.Dir, "Look for a quoll.")
	WriteFile(t, filepath.Join(opts.Dir, "inside.txt"), "cassowary")
	marker := s.Model.Script(model.Shell("touch "+filepath.Join(opts.Dir, "unasked")), model.Say("Refused."))
	prompt := agent.Prompt{Command: name, Text: marker + " @inside.txt !`touch inline`"}
	listed := func(c *Chat, name string) bool {
		commands, err := c.Session.(agent.Commander).Commands(t.Context())
		need.Must(t, err)
		return slices.ContainsFunc(commands, func(c agent.Command) bool { return c.Name == name })
	}

	c := s.Open(t, opts)
	need.Fails(t, c.Begin(t.Context(), prompt)(), "no command")
	if listed(c, name) {
		t.Error("the command of a folder that is not trusted is listed")
	}
	c.Session.Close()

	opts.Trusted = true
	c = s.Open(t, opts)
	if !listed(c, name) {
		t.Errorf("/%s is not listed", name)
	}
	for _, unsafe := range []string{"clear", "new", "model", "config", "permissions"} {
		need.Fails(t, c.Begin(t.Context(), agent.Prompt{Command: unsafe})(), "no command")
	}
	need.Must(t, c.Begin(t.Context(), prompt)())
	sent := s.LastRequest(t, marker)
	wantSent(t, sent, "Look for a quoll.")
	if len(c.Asked()) != 1 || c.Has("unasked") || c.Has("inline") || strings.Contains(sent.Body, "cassowary") {
		t.Errorf("the command got round a request: asked %+v, ran %v and %v", c.Asked(), c.Has("unasked"), c.Has("inline"))
	}
}

func (s suite) usage(t *testing.T) {
	c := s.Open(t, s.options(t))
	meter, ok := c.Session.(agent.Meter)
	if !ok || s.NoContextSize {
		t.Skip("this agent tells no usage")
	}
	const tokens = 30_000
	c.Play(model.Together(model.Say("Done."), model.Step{InputTokens: tokens}))
	usage, err := meter.Usage(t.Context())
	if err != nil || usage.ContextTokens < tokens || usage.ContextTokens > tokens*1.1 || usage.ContextWindow < 3*tokens || len(usage.Limits) > 0 {
		t.Errorf("usage = %+v, %v", usage, err)
	}
}

// WantLimit checks that a turn which hits the plan's limit says when that resets, as the usage then does.
func WantLimit(t *testing.T, c *Chat) {
	t.Helper()
	resets := time.Now().Add(2 * time.Hour).Truncate(time.Second)
	for range 2 { // an agent may tell of a limit only once
		err := c.Begin(t.Context(), agent.Prompt{Text: c.rig.Model.Script(model.HitLimit(resets))})()
		if hit, ok := errors.AsType[*agent.LimitError](err); !ok || !hit.Resets.Equal(resets) || !strings.Contains(hit.Text, "limit") {
			t.Errorf("the turn's error is %#v", err)
		}
	}
	usage, err := c.Session.(agent.Meter).Usage(t.Context())
	if want := []agent.Limit{{Label: "5 hours", Percent: 100, Resets: resets}}; err != nil || !slices.Equal(usage.Limits, want) {
		t.Errorf("usage = %+v, %v", usage, err)
	}
}
