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
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// The control calls of the hook and its installer.
const (
	AskCall      = "terminal-ask"
	FinishedCall = "terminal-finished"
	ChatsCall    = "terminal-chats" // returns the label of each paired chat, by id
)

const (
	maxInput = 64 << 20
	// noticePatience is how long a hung app may delay the end of a turn.
	noticePatience = 2 * time.Second
	// lookEvery is how often the hook looks for an answer given in the terminal, of which it is not told.
	lookEvery = 200 * time.Millisecond
)

// Ask is the argument of AskCall, which returns an approval.Answer.
type Ask struct {
	Request approval.Request `json:"request"`
	Chat    string           `json:"chat,omitempty"`
	Session Session          `json:"session,omitzero"`
}

// Finished is the argument of FinishedCall.
type Finished struct {
	Project string    `json:"project"`
	End     event.End `json:"end"`
	Chat    string    `json:"chat,omitempty"`
	Session Session   `json:"session,omitzero"`
}

// Run is the hook. It prints a person's answer or nothing, and then the terminal goes on as it would without it.
func (a Agent) Run(ctx context.Context, home string, o Options, in io.Reader, out io.Writer) {
	// All of it, even to ignore it: Codex reports a hook that stops reading.
	input, _ := io.ReadAll(io.LimitReader(in, maxInput))
	_, _ = io.Copy(io.Discard, in)
	if proc.StartedByApp() || !a.attended() || !json.Valid(input) {
		return
	}
	call := gjson.ParseBytes(input)
	text := call.Get("last_assistant_message").Str
	end := event.End{Reason: event.Completed, Text: text}
	session := Session{ID: call.Get("session_id").Str, Agent: a.Name, Mode: call.Get("permission_mode").Str}
	switch call.Get("hook_event_name").Str {
	case permissionRequest:
		if decision := a.ask(ctx, home, o, session, a.prompt(call, a.Dir())); decision != nil {
			output := map[string]any{"hookEventName": permissionRequest, "decision": decision}
			_ = json.NewEncoder(out).Encode(map[string]any{"hookSpecificOutput": output}) // fails when the agent is gone
		}
	case stopFailure:
		end = event.End{Reason: event.Failed, Error: cmp.Or(text, call.Get("error").Str)}
		fallthrough
	case stop:
		if call.Get(`background_tasks.#(type=="subagent")#|#(status=="running")`).Exists() {
			return // the work goes on, and stops again when the sub-agent has reported
		}
		ctx, cancel := context.WithTimeout(ctx, noticePatience)
		defer cancel()
		project := cmp.Or(os.Getenv(a.projectVariable), call.Get("cwd").Str)
		_, _ = control.Call[struct{}](ctx, home, FinishedCall, Finished{project, end, o.Chat, session})
	}
}

// ask returns the decision, if a person made one.
func (a Agent) ask(ctx context.Context, home string, o Options, session Session, p prompt) map[string]any {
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
	answered := make(chan approval.Answer, 1)
	go func() {
		defer withdraw()
		answer, _ := control.Call[approval.Answer](ctx, home, AskCall, Ask{r, o.Chat, session}) // after an error there is no verdict
		answered <- answer
	}()
	watch(ctx, p, o.Wait)
	withdraw()
	if answer := <-answered; answer.Allowed() || answer.Verdict == approval.Deny && answer.Origin.Via != "limit" {
		return p.Decision(answer)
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
