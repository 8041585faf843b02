package acp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/toolstep"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
)

// step is a tool call, which agents describe a piece at a time.
type step struct {
	fields    map[string]gjson.Result
	paths     []string
	announced bool
	ended     bool
	arguments gjson.Result  // the tool's own, which a request for permission may replace in fields
	described chan struct{} // closed once it has arguments
}

func (st *step) str(field string) string { return st.fields[field].Str }

func (st *step) hasInput() bool { return len(st.fields["rawInput"].Map()) > 0 }

func (st *step) edits() bool {
	return slices.Contains([]string{"edit", "delete", "move"}, st.str("kind"))
}

func (st *step) command() string {
	if st.str("kind") != "execute" {
		return ""
	}
	if command := st.fields["rawInput"].Get("command").Str; command != "" || st.hasInput() {
		return command
	}
	return st.str("title")
}

func (st *step) name() string {
	names := map[string]string{"execute": "Shell", "edit": "Edit", "delete": "Delete", "move": "Move", "read": "Read", "search": "Search", "fetch": "Fetch"}
	return cmp.Or(names[st.str("kind")], st.str("name"), st.str("title"), "Tool")
}

// output follows the agent's updates, and passes them on as events.
type output struct {
	host   agent.Host
	place  workspace.Place
	edits  agent.EditWatcher
	checks inflight.Checks

	mu           sync.Mutex
	muted        bool            // between turns, updates are replays and echoes
	turn         context.Context // of the running prompt, or nil
	conversation string          // the id to give once the agent has taken this prompt, if any
	named        bool            // it has been given
	steps        map[string]*step
	used         agent.Usage
}

func (o *output) beginTurn(ctx context.Context, muted bool, conversation string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.turn, o.muted, o.conversation = ctx, muted, conversation
}

// endTurn calls withdraw before a request can show another step.
func (o *output) endTurn(withdraw func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.muted, o.turn = true, nil
	clear(o.steps)
	withdraw()
}

func (o *output) usage() agent.Usage {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.used
}

// merge adds what an update says to its step. The caller holds the lock.
func (o *output) merge(update gjson.Result) *step {
	id := update.Get("toolCallId").Str
	st := o.steps[id]
	if st == nil {
		st = &step{fields: map[string]gjson.Result{}, described: make(chan struct{})}
		o.steps[id] = st
	}
	update.ForEach(func(key, value gjson.Result) bool {
		// A request for permission may know less than the updates before it.
		vaguer := key.Str == "rawInput" && len(value.Map()) == 0 || key.Str == "kind" && value.Str == "other"
		if value.Type != gjson.Null && !vaguer {
			st.fields[key.Str] = value
		}
		return true
	})
	if input := update.Get("rawInput"); update.Get("sessionUpdate").Exists() && len(input.Map()) > 0 {
		if !st.arguments.Exists() {
			close(st.described)
		}
		st.arguments = input
	}
	for _, path := range wire.Strings(update.Get(`[locations.#.path,content.#(type=="diff")#.path]|@flatten`)) {
		if path = workspace.Abs(o.place.Dir, path); !slices.Contains(st.paths, path) {
			st.paths = append(st.paths, path)
		}
	}
	return st
}

// update passes on what the agent says and does during a turn.
func (o *output) update(kind string, u gjson.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if kind == "usage_update" {
		o.used.ContextTokens, o.used.ContextWindow = u.Get("used").Int(), u.Get("size").Int()
		if u.Get("cost.currency").Str == "USD" {
			o.used.CostUSD = u.Get("cost.amount").Float()
		}
		return
	}
	if o.muted {
		return
	}
	if !o.named && o.conversation != "" { // the agent has taken a prompt, so it has something to resume
		o.named = true
		o.host.Emit(event.Conversation{ID: o.conversation})
	}
	switch text := u.Get("content.text").Str; {
	case kind == "agent_message_chunk" && text != "":
		o.host.Emit(event.Text{Delta: text})
	case kind == "agent_thought_chunk" && text != "":
		o.host.Emit(event.Thinking{Delta: strings.TrimPrefix(text, "****\n")}) // Gemini's heading, when it is empty
	case kind == "tool_call" || kind == "tool_call_update":
		o.progress(o.merge(u))
	}
}

// progress reports a step once it has something to show, and again when it ends. The caller holds the lock.
func (o *output) progress(st *step) {
	status := st.str("status")
	// OpenCode gives a command's folder before the command.
	if st.hasInput() && (st.str("kind") != "execute" || st.command() != "") || status != "pending" && status != "" {
		o.announce(st)
	}
	if st.ended || status != "completed" && status != "failed" {
		return
	}
	st.ended = true
	output := strings.Join(wire.Strings(st.fields["content"].Get("#.content.text")), "\n")
	// The step may have said more about itself since it was announced.
	secrets := o.place.Secrets()
	if files := secrets.Input(o.input(st)).Files; len(files) > 0 && output != "" {
		output = danger.Withheld(files[0])
	}
	o.host.Emit(event.ToolResult{ID: st.str("toolCallId"), Output: output, Failed: status == "failed"})
	if status == "completed" && st.edits() {
		o.checks.After(o.edits, slices.Clone(st.paths))
	}
}

func (o *output) announce(st *step) {
	if st.announced {
		return
	}
	st.announced = true
	call, input := event.ToolCall{ID: st.str("toolCallId"), Name: st.name(), Input: o.input(st), Kind: stepKinds[st.str("kind")]}, st.fields["rawInput"]
	if call.Kind != "" && call.Kind != event.StepCommand {
		toolstep.SetPaths(&call, o.place.Dir, st.paths...)
		if !slices.ContainsFunc(st.paths, o.place.Secret) {
			call.Subject = toolstep.Subject(input)
		}
	}
	switch diff := diffOf(o.place.Dir, st.fields["content"]); {
	case diff != "":
		toolstep.CountLines(&call, diff)
	case call.Kind == event.StepEdit && input.Get("content").Exists() && len(st.paths) == 1: // OpenCode's diff comes later
		toolstep.CountLines(&call, preview.WriteDiff(o.place.Dir, st.paths[0], input.Get("content").Str))
	case input.Get("newString").Exists():
		toolstep.CountLines(&call, preview.Diff(call.Path, input.Get("oldString").Str+"\n", input.Get("newString").Str+"\n"))
	}
	o.host.Emit(call)
}

var stepKinds = map[string]event.StepKind{
	"execute": event.StepCommand, "read": event.StepRead, "search": event.StepSearch, "fetch": event.StepFetch,
	"edit": event.StepEdit, "delete": event.StepEdit, "move": event.StepEdit,
}

// input is what a step shows of itself. For a file of credentials that is the path alone: a title may quote it without naming it.
func (o *output) input(st *step) string {
	if i := slices.IndexFunc(st.paths, o.place.Secret); i >= 0 {
		return cmp.Or(st.command(), st.paths[i])
	}
	return cmp.Or(st.command(), st.fields["rawInput"].Raw, st.str("title"))
}

func (o *output) commandRunning() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(o.steps)), func(st *step) bool { return !st.ended && st.str("kind") == "execute" })
}
