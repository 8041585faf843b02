//go:build unix

package claude

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

// open starts the real Claude Code in a new project.
func open(t *testing.T) (*conformance.Rig, *conformance.Chat) {
	r := conformance.NewRig(t, realClaude)
	return r, r.Open(t, r.Options(t))
}

func notices(c *conformance.Chat) string {
	var all []string
	for _, n := range conformance.Emitted[event.Notice](c.Host) {
		all = append(all, n.Text)
	}
	return strings.Join(all, "\n")
}

// inBackground runs a command that ends once the project has a file named go.
func inBackground() model.Step {
	return model.Tool("Bash", object{"command": "until [ -e go ]; do sleep 0.05; done", "run_in_background": true})
}

func TestOwnTurnEndsWithIdle(t *testing.T) {
	_, c := open(t)
	c.Answer(conformance.Allow)
	c.Play(inBackground(), model.Say("Started."), model.Say("It is done."))
	c.Clear()
	conformance.WriteFile(t, c.Path("go"), "")
	need.Until(t, "the unprompted turn ends", func() bool { return len(conformance.Emitted[event.Idle](c.Host)) == 1 })
	if c.Text() != "It is done." {
		t.Errorf("text = %q", c.Text())
	}
}

func TestOwnTurnNeitherEndsNorPollutesAPrompt(t *testing.T) {
	// After a tool step, Claude Code folds the waiting prompt into the running turn. Otherwise it starts another.
	for name, last := range map[string]model.Step{"queued": {}, "folded": model.Shell("ls")} {
		t.Run(name, func(t *testing.T) {
			r, c := open(t)
			c.Answer(conformance.Allow)
			gate := model.NewGate()
			c.Play(inBackground(), model.Say("Started."), model.Together(model.Hold(gate), last), model.Say("Mine."))
			conformance.WriteFile(t, c.Path("go"), "")
			need.Until(t, "the unprompted turn runs", gate.Reached)

			s := &c.Session.(*session).output
			wait := c.Begin(t.Context(), agent.Prompt{Text: r.Model.Script(model.Say("Mine."))})
			need.Until(t, "the prompt is queued", func() bool {
				s.mu.Lock()
				defer s.mu.Unlock()
				return s.turn != nil && s.turn.queued
			})
			gate.Release()
			need.Must(t, wait())
			if steps := conformance.Emitted[event.ToolCall](c.Host); c.Text() != "Mine." || len(steps) > 0 {
				t.Errorf("text = %q, steps = %+v", c.Text(), steps)
			}
		})
	}
}

func TestStopEndsBackgroundCommandsOfTheTurn(t *testing.T) {
	r, c := open(t)
	c.Answer(conformance.Allow)
	looping := func() bool { return strings.Contains(strings.Join(r.Processes(), "\n"), "until") }
	gate := model.NewGate()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	marker := r.Model.Script(inBackground(), model.Hold(gate))
	wait := c.Begin(ctx, agent.Prompt{Text: marker})
	need.Until(t, "the model is asked again", gate.Reached)
	cancel()
	if err := wait(); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	need.Until(t, "the command has ended", func() bool { return !looping() })
	c.Play(model.Say("Next."))
	if n := len(r.Model.Requests(marker)); c.Text() != "Next." || n != 2 {
		t.Errorf("text = %q after %d requests for the stopped turn", c.Text(), n)
	}
}

func TestSubAgentAsksButDoesNotSpeak(t *testing.T) {
	r, c := open(t)
	c.Answer(conformance.Allow)
	inner := r.Model.Script(model.Shell("touch inner"), model.Say("Inner words."))
	c.Play(model.Tool("Agent", object{"description": "Help", "prompt": inner}), model.Say("Outer words."))
	need.Until(t, "the sub-agent has finished", func() bool { return len(r.Model.Requests(inner)) == 2 && strings.Contains(c.Text(), "Outer") })
	if !c.Has("inner") || len(c.Asked()) != 1 || strings.Contains(c.Text(), "Inner") {
		t.Errorf("asked = %+v, text = %q", c.Asked(), c.Text())
	}
}

func TestErrorsAreTold(t *testing.T) {
	r, c := open(t)
	err := c.Begin(t.Context(), agent.Prompt{Text: r.Model.Script(model.Fail(500))})()
	wantError(t, err, "500", model.FailureText)
	if !strings.Contains(notices(c), "HTTP 500") {
		t.Errorf("the retry was not relayed: %q", notices(c))
	}
	wantError(t, c.Session.Turn(t.Context(), agent.Prompt{Images: []agent.Image{{Path: c.Path("gone.png")}}}), "image cannot be read")
	c.Play(model.Say("Fine."))

	opts := r.Options(t)
	for _, opts.Conversation = range []string{uuid.NewString(), "../x", "--help"} {
		if _, err := r.Agent.Start(t.Context(), opts, c.Host); !errors.Is(err, agent.ErrConversationGone) {
			t.Errorf("resuming %q: %v", opts.Conversation, err)
		}
	}
	opts.Conversation, opts.Model = "", "x & calc"
	_, err = r.Agent.Start(t.Context(), opts, c.Host)
	wantError(t, err, "is not the name of a model")
}

func TestLoggedOut(t *testing.T) {
	r := conformance.NewRig(t, func(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		env, build := realClaude(t, r)
		return slices.DeleteFunc(env, func(v string) bool { return strings.HasPrefix(v, "ANTHROPIC_API_KEY=") }), build
	})
	version, err := r.Agent.Check(t.Context())
	wantError(t, err, "not logged in", "claude auth login")
	if version != pinned.ClaudeVersion {
		t.Errorf("version = %q", version)
	}
	c := r.Open(t, r.Options(t))
	wantError(t, c.Begin(t.Context(), agent.Prompt{Text: "hello"})(), "claude auth login")
}

func TestNotInstalled(t *testing.T) {
	r := conformance.NewRig(t, func(_ *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		return []string{"PATH=" + r.Home}, func(sys agent.System) agent.Agent { return New(agent.Config{}, sys) }
	})
	_, err := r.Agent.Start(t.Context(), r.Options(t), &conformance.Host{})
	wantError(t, err, "Claude Code is not installed", "npm install")
	if !errors.Is(err, exec.ErrNotFound) {
		t.Error("the error does not wrap exec.ErrNotFound")
	}
}

func TestModelAndEffortSwitch(t *testing.T) {
	r := conformance.NewRig(t, realClaude)
	conformance.WriteFile(t, filepath.Join(r.Home, ".claude", "settings.json"), `{"model":"haiku"}`)
	c := r.Open(t, r.Options(t))
	choice := func() string {
		request := c.Play(model.Say("Yes."))
		return request.Model + " " + gjson.Get(request.Body, "output_config.effort").Str
	}
	usual := choice()
	if c.Configure(agent.Settings{Model: "sonnet", Effort: "low"}) {
		t.Error("the switch needed a restart")
	}
	chosen := choice()
	if !strings.Contains(chosen, "sonnet") || !strings.HasSuffix(chosen, " low") || c.Text() != "Yes." {
		t.Errorf("after the switch: %q, text %q", chosen, c.Text())
	}
	c.Reopen()
	if got := choice(); got != chosen {
		t.Errorf("after a restart: %q, want %q", got, chosen)
	}
	c.Configure(agent.Settings{})
	if got := choice(); got != usual {
		t.Errorf("after clearing: %q, want %q", got, usual)
	}
	if models, _ := r.Agent.(agent.ModelLister).Models(t.Context(), ""); models.DefaultModel != "haiku" || !strings.Contains(usual, "haiku") {
		t.Errorf("the default is listed as %q, and is %q", models.DefaultModel, usual)
	}
	need.Must(t, os.Remove(filepath.Join(r.Home, ".claude", "settings.json")))
	c.Reopen()
	resumed := choice()
	if c = r.Open(t, r.Options(t)); resumed != choice() {
		t.Errorf("with no setting, a resumed conversation uses %q, unlike a new one", resumed)
	}
}

func TestNewInstructionsReachAResumedConversation(t *testing.T) {
	_, c := open(t)
	c.Play(model.Say("Yes."))
	c.Options.Instructions = "Think of kookaburras."
	c.Reopen()
	if !strings.Contains(c.Play(model.Say("Yes.")).Body, "kookaburras") {
		t.Error("the old instructions stayed")
	}
}

func TestCompact(t *testing.T) {
	r, c := open(t)
	compact := func() ([]event.Compaction, error) {
		c.Clear()
		err := c.Session.(agent.Compactor).Compact(t.Context())
		return conformance.Emitted[event.Compaction](c.Host), err
	}
	phases, err := compact()
	wantError(t, err, "No messages to compact")
	if len(phases) != 1 || phases[0].Phase != event.CompactionFailed {
		t.Errorf("phases = %+v", phases)
	}

	c.Play(model.Say("One."))
	c.Play(model.Say("Two."))
	phases, err = compact()
	want := []event.Compaction{{Phase: event.CompactionStarted, Manual: true}, {Phase: event.CompactionCompleted, Manual: true}}
	if err != nil || !slices.Equal(phases, want) || c.Text() != "" {
		t.Errorf("phases = %+v, text = %q, error = %v", phases, c.Text(), err)
	}
	c.Play(model.Shell("ls"), model.Say("Three."))

	// What the real program saved, compaction and all, reads as the three rounds.
	c.Session.Close()
	library := r.Agent.(agent.Library)
	h, err := library.History(t.Context(), c.Options.Dir, c.Conversation(), 10, false)
	need.Must(t, err)
	var answers []string
	for _, round := range h.Rounds {
		answers = append(answers, round.Assistant.Text)
	}
	if !slices.Equal(answers, []string{"One.", "Two.", "Three."}) {
		t.Errorf("history = %+v", h.Rounds)
	}
	saved, err := library.Conversations(t.Context(), c.Options.Dir, 5)
	if err != nil || len(saved) != 1 || saved[0].ID != c.Conversation() || saved[0].LastMessage != h.Rounds[2].User.Text {
		t.Errorf("conversations = %+v, %v", saved, err)
	}
}

func TestConversationOpenElsewhereIsForked(t *testing.T) {
	r, terminal := open(t)
	terminal.Play(model.Say("Remember the emu."))
	original, err := r.Agent.(agent.Library).Find(t.Context(), terminal.Options.Dir, terminal.Conversation())
	need.Must(t, err)

	opts := terminal.Options
	opts.Conversation = original.ID
	c := r.Open(t, opts)
	request := c.Play(model.Say("Only in the copy."))
	if id := c.Conversation(); id == "" || id == original.ID || !strings.Contains(notices(c), "copy") || !strings.Contains(request.Body, "emu") {
		t.Errorf("conversation = %q, notices = %q", id, notices(c))
	}
	c.Session.Close()
	if text, _ := os.ReadFile(original.Transcript); strings.Contains(string(text), "Only in the copy") {
		t.Errorf("%s was written to", filepath.Base(original.Transcript))
	}
}

func TestConversationContinuedElsewhereIsReloaded(t *testing.T) {
	r, c := open(t)
	c.Play(model.Say("First."))
	if c.Configure(c.Options.Settings) {
		t.Fatal("it restarted for nothing")
	}

	terminal := exec.Command(pinned.Must(t, pinned.Claude), "-p", "--resume", c.Conversation(), r.Model.Script(model.Say("Remember the galah.")))
	terminal.Dir, terminal.Env = c.Options.Dir, pinned.ClaudeEnv(terminal.Path, r.Home, r.Model.URL)
	need.Must(t, terminal.Run())
	if !strings.Contains(c.Play(model.Say("Third.")).Body, "galah") {
		t.Error("the chat went on without what was said in the terminal")
	}
}
