package hooks

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/app/control"
	"linco-tray/app/proc"
	"linco-tray/bridge/agent/toolstep"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// The control calls of the hook and its installer.
const (
	AskCall      = "terminal-ask"
	ReportCall   = "terminal-report"
	FinishedCall = "terminal-finished"
	ChatsCall    = "terminal-chats" // returns the label of each paired chat, by id
)

const (
	maxInput = 64 << 20
	// appPatience is how long a hung app may delay the terminal, beyond any wait for a checkpoint.
	appPatience = 2 * time.Second
	// lookEvery is how often the hook looks for an answer given in the terminal, of which it is not told.
	lookEvery  = 200 * time.Millisecond
	titleChars = 80
	// stopReason is read by the person at the terminal, and by the model.
	stopReason = "The user stopped this turn from linco-tray. Take no further step, and wait for their next message."
)

// Report is what every hook tells the app. It is the argument of ReportCall, which returns an Outcome.
type Report struct {
	Session  Session `json:"session"`
	Event    string  `json:"event"`
	Project  string  `json:"project"`
	Chat     string  `json:"chat,omitempty"` // Options.Chat
	Text     string  `json:"text,omitempty"` // the prompt or the step, in one line
	Turn     string  `json:"turn,omitempty"`
	SubAgent bool    `json:"subAgent,omitempty"`
	// Dir is the agent's folder of settings, which the app's own environment may not name.
	Dir        string `json:"dir"`
	Transcript string `json:"transcript,omitempty"`
}

func (r Report) look() activity {
	if a, known := find(r.Session.Agent); known {
		return a.look(r)
	}
	return activity{}
}

// Outcome is the app's reply to a hook.
type Outcome struct {
	approval.Answer      // to a request
	Stop            bool `json:"stop,omitempty"`
}

// Ask is the argument of AskCall, which returns an Outcome.
type Ask struct {
	Report
	Request approval.Request `json:"request"`
}

// Finished is the argument of FinishedCall.
type Finished struct {
	Report
	End event.End `json:"end"`
}

// Run is the hook. It prints a person's answer or nothing, and then the terminal goes on as it would without it.
func (a Agent) Run(ctx context.Context, home string, o Options, in io.Reader, out io.Writer) {
	// All of it, even to ignore it: Codex reports a hook that stops reading.
	input, _ := io.ReadAll(io.LimitReader(in, maxInput))
	_, _ = io.Copy(io.Discard, in)
	if proc.StartedByApp() || !a.attended() || !json.Valid(input) {
		return
	}
	if output := a.respond(ctx, home, o, gjson.ParseBytes(input)); output != nil {
		_ = json.NewEncoder(out).Encode(output) // fails when the agent is gone
	}
}

func (a Agent) respond(ctx context.Context, home string, o Options, call gjson.Result) map[string]any {
	report := a.report(call)
	report.Chat = o.Chat
	switch report.Event {
	case permissionRequest:
		if decision := a.ask(ctx, home, o, report, a.prompt(call, a.Dir())); decision != nil {
			return map[string]any{"hookSpecificOutput": map[string]any{"hookEventName": permissionRequest, "decision": decision}}
		}
	case stop, stopFailure:
		text := call.Get("last_assistant_message").Str
		end := event.End{Reason: event.Completed, Text: text}
		if report.Event == stopFailure {
			end = event.End{Reason: event.Failed, Error: cmp.Or(text, call.Get("error").Str)}
		}
		// With a sub-agent at work, the turn goes on, and stops again when that has reported.
		if !call.Get(`background_tasks.#(type=="subagent")#|#(status=="running")`).Exists() {
			tell(ctx, home, FinishedCall, Finished{report, end}, appPatience)
		}
	case preToolUse:
		if tell(ctx, home, ReportCall, report, checkpointPatience+appPatience).Stop {
			return a.refuseStep()
		}
	default:
		tell(ctx, home, ReportCall, report, appPatience)
	}
	return nil
}

func (a Agent) report(call gjson.Result) Report {
	dir := call.Get("cwd").Str
	r := Report{
		Session: Session{ID: call.Get("session_id").Str, Agent: a.Name, Mode: call.Get("permission_mode").Str},
		Event:   call.Get("hook_event_name").Str, Project: cmp.Or(os.Getenv(a.projectVariable), dir),
		Text: render.Line(call.Get("prompt").Str, titleChars),
		Turn: cmp.Or(call.Get("turn_id").Str, call.Get("prompt_id").Str), SubAgent: call.Get("agent_id").Str != "",
		Dir: a.Dir(), Transcript: call.Get("transcript_path").Str,
	}
	if r.Event == promptSubmit && strings.HasPrefix(r.Text, "<task-notification>") {
		r.Event, r.Text = taskReport, ""
	}
	if tool := call.Get("tool_name").Str; tool != "" {
		step := toolstep.New("", tool, call.Get("tool_input"), dir)
		if tool == "apply_patch" {
			toolstep.SetPaths(&step, dir, workspace.PatchPaths(step.Input, dir)...)
		}
		r.Text = render.Step(step)
	}
	return r
}

// tell makes a call that no person answers. If the app is not there, the outcome is empty.
func tell(ctx context.Context, home, call string, argument any, patience time.Duration) Outcome {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	outcome, _ := control.Call[Outcome](ctx, home, call, argument)
	return outcome
}

// refuseStep is the output for a step of a turn that was stopped.
func (a Agent) refuseStep() map[string]any {
	output := map[string]any{"hookSpecificOutput": map[string]any{"hookEventName": preToolUse, "permissionDecision": "deny", "permissionDecisionReason": stopReason}}
	if a.halts { // Codex would call this invalid, and take the step
		output["continue"], output["stopReason"] = false, "Stopped from linco-tray."
	}
	return output
}

// ask returns the decision, if a person made one.
func (a Agent) ask(ctx context.Context, home string, o Options, report Report, p prompt) map[string]any {
	r := p.Request()
	if r.Tool == "" {
		return nil
	}
	r.Agent = a.Name
	from := "From " + a.Label + " in a terminal."
	if a.HoldsDialog {
		from += " After " + o.Wait.String() + " it asks only there."
	}
	r.Detail = strings.TrimLeft(r.Detail+"\n"+from, "\n")
	ctx, withdraw := context.WithCancel(ctx)
	answered := make(chan Outcome, 1)
	go func() {
		defer withdraw()
		outcome, _ := control.Call[Outcome](ctx, home, AskCall, Ask{report, r}) // after an error there is no verdict
		answered <- outcome
	}()
	watch(ctx, p, o.Wait)
	withdraw()
	switch outcome := <-answered; {
	case outcome.Stop && a.halts:
		return map[string]any{"behavior": "deny", "message": stopReason, "interrupt": true}
	case outcome.Stop:
		return map[string]any{"behavior": "deny", "message": stopReason}
	case outcome.Allowed() || outcome.Verdict == approval.Deny && outcome.Origin.Via != "limit":
		return p.Decision(outcome.Answer)
	}
	return nil
}

// watch returns when the prompt is over in the terminal, or the terminal's dialog has been held back for long enough.
func watch(ctx context.Context, p prompt, wait time.Duration) {
	heldBack := time.After(wait)
	tick := time.NewTicker(lookEvery)
	defer tick.Stop()
	for late := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-heldBack:
			late = true
		case <-tick.C:
		}
		if shown, over := p.Look(); over || late && !shown {
			return
		}
	}
}
