package acp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
)

// argumentWait is how long a request without arguments waits for them. OpenCode sends an MCP tool's just after it.
const argumentWait = 500 * time.Millisecond

// step is a tool call, which agents describe a piece at a time.
type step struct {
	fields    map[string]gjson.Result
	paths     []string
	announced bool
	ended     bool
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

// merge adds what an update says to its step. The caller holds s.mu.
func (s *session) merge(update gjson.Result) *step {
	id := update.Get("toolCallId").Str
	st := s.steps[id]
	if st == nil {
		st = &step{fields: map[string]gjson.Result{}, described: make(chan struct{})}
		s.steps[id] = st
	}
	had := st.hasInput()
	update.ForEach(func(key, value gjson.Result) bool {
		// A request for permission may know less than the updates before it.
		vaguer := key.Str == "rawInput" && len(value.Map()) == 0 || key.Str == "kind" && value.Str == "other"
		if value.Type != gjson.Null && !vaguer {
			st.fields[key.Str] = value
		}
		return true
	})
	if !had && st.hasInput() {
		close(st.described)
	}
	for _, path := range wire.Strings(update.Get(`[locations.#.path,content.#(type=="diff")#.path]|@flatten`)) {
		if path = workspace.Abs(s.opts.Dir, path); !slices.Contains(st.paths, path) {
			st.paths = append(st.paths, path)
		}
	}
	return st
}

func (s *session) update(u gjson.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	kind := u.Get("sessionUpdate").Str
	switch kind {
	case "available_commands_update":
		s.commands = wire.Strings(u.Get("availableCommands.#.name"))
		return
	case "config_option_update":
		s.options = u.Get("configOptions")
		return
	}
	if s.muted {
		return
	}
	if !s.named && s.resumable() { // the agent has taken a prompt, so it has something to resume
		s.named = true
		s.host.Emit(event.Conversation{ID: string(s.id)})
	}
	switch text := u.Get("content.text").Str; {
	case kind == "agent_message_chunk" && text != "":
		s.host.Emit(event.Text{Delta: text})
	case kind == "agent_thought_chunk" && text != "":
		s.host.Emit(event.Thinking{Delta: strings.TrimPrefix(text, "****\n")}) // Gemini's heading, when it is empty
	case kind == "tool_call" || kind == "tool_call_update":
		s.progress(s.merge(u))
	}
}

// progress reports a step once it has something to show, and again when it ends. The caller holds s.mu.
func (s *session) progress(st *step) {
	status := st.str("status")
	// OpenCode gives a command's folder before the command.
	if st.hasInput() && (st.str("kind") != "execute" || st.command() != "") || status != "pending" && status != "" {
		s.announce(st)
	}
	if st.ended || status != "completed" && status != "failed" {
		return
	}
	st.ended = true
	output := strings.Join(wire.Strings(st.fields["content"].Get("#.content.text")), "\n")
	// The step may have said more about itself since it was announced.
	secrets := workspace.PlaceOf(s.cfg, s.sys, s.opts).Secrets()
	if files := secrets.Input(s.input(st)).Files; len(files) > 0 && output != "" {
		output = danger.Withheld(files[0])
	}
	s.host.Emit(event.ToolResult{ID: st.str("toolCallId"), Output: output, Failed: status == "failed"})
	if status == "completed" && st.edits() {
		s.checks.After(s.opts.Edits, slices.Clone(st.paths))
	}
}

func (s *session) announce(st *step) {
	if !st.announced {
		st.announced = true
		s.host.Emit(event.ToolCall{ID: st.str("toolCallId"), Name: st.name(), Input: s.input(st)})
	}
}

// input is what a step shows of itself. For a file of credentials that is the path alone: a title may quote it without naming it.
func (s *session) input(st *step) string {
	if i := slices.IndexFunc(st.paths, workspace.PlaceOf(s.cfg, s.sys, s.opts).Secret); i >= 0 {
		return cmp.Or(st.command(), st.paths[i])
	}
	return cmp.Or(st.command(), st.fields["rawInput"].Raw, st.str("title"))
}

func (s *session) commandRunning() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(s.steps)), func(st *step) bool { return !st.ended && st.str("kind") == "execute" })
}

// permit answers a request for permission, always for this once: an agent's own memory may be permanent.
func (s *session) permit(ctx context.Context, params gjson.Result) sdk.RequestPermissionOutcome {
	ctx, done := s.requests.Open(ctx, "permission")
	defer done()
	call := params.Get("toolCall")
	s.mu.Lock()
	if s.turn == nil || s.turn.Err() != nil {
		s.mu.Unlock()
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	st := s.merge(call)
	vague := !st.hasInput() && st.command() == "" && len(st.paths) == 0 && len(call.Get("content").Array()) == 0
	s.mu.Unlock()
	server := call.Get("_meta.gemini-cli.mcp.server_name").Str
	ours := slices.ContainsFunc(s.opts.Tools, func(t agent.ToolServer) bool { return t.Name == server })
	if vague && !ours {
		select {
		case <-st.described:
		case <-time.After(argumentWait):
		}
	}
	s.mu.Lock()
	s.announce(st)
	r, edits := s.request(st, call), st.edits()
	s.mu.Unlock()

	kind := sdk.PermissionOptionKindRejectOnce
	if ours || s.host.Ask(ctx, r).Allowed() {
		kind = sdk.PermissionOptionKindAllowOnce
		if s.opts.Edits != nil && edits {
			s.opts.Edits.Before(ctx, r.Paths)
		}
	}
	option := params.Get(`options.#(kind=="` + string(kind) + `").optionId`)
	if ctx.Err() != nil || !option.Exists() {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	return sdk.NewRequestPermissionOutcomeSelected(sdk.PermissionOptionId(option.Str))
}

// request describes a step for a person. The caller holds s.mu.
func (s *session) request(st *step, call gjson.Result) approval.Request {
	input := st.fields["rawInput"]
	r := approval.Request{Kind: approval.Permission, Tool: st.name(), Command: st.command(), Paths: slices.Clone(st.paths)}
	here := workspace.PlaceOf(s.cfg, s.sys, s.opts)
	content := call.Get("content")
	if !content.Exists() {
		content = st.fields["content"]
	}
	for _, d := range content.Get(`#(type=="diff")#`).Array() {
		r.Diff += preview.Diff(d.Get("path").Str, d.Get("oldText").Str, d.Get("newText").Str)
	}
	details := wire.Strings(content.Get("#.content.text"))
	if r.Command == "" && r.Diff == "" {
		details = append(details, st.str("title"), input.Raw)
	}
	r.Detail = strings.TrimSpace(strings.Join(details, "\n"))
	if r.Command != "" {
		r.Dir = cmp.Or(input.Get("workdir").Str, input.Get("cwd").Str)
	}
	r.Outside = r.Outside || slices.ContainsFunc(r.Paths, func(path string) bool { return !here.Holds(path) })
	if st.str("kind") == "switch_mode" { // the new mode may ask for less
		r.PersonOnly = true
	}
	return r
}
