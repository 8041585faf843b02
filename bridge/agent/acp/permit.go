package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"

	sdk "github.com/coder/acp-go-sdk"
)

// A request may come just before its tool's arguments, and waits this long for them.
const (
	argumentWait     = 500 * time.Millisecond // a tool may have none
	editArgumentWait = 5 * time.Second        // OpenCode's edits always do
)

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
	var wait time.Duration
	if s.cfg.Name == "opencode" && call.Get("rawInput.diff").Exists() {
		wait = editArgumentWait
	} else if vague && !ours {
		wait = argumentWait
	}
	if wait > 0 {
		select {
		case <-st.described:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	s.mu.Lock()
	if ctx.Err() != nil { // a step that is shown after its turn has ended would open another, which nothing ends
		s.mu.Unlock()
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	s.announce(st)
	r, edit := s.request(st, call)
	edits := st.edits()
	s.mu.Unlock()

	kind := sdk.PermissionOptionKindRejectOnce
	if ours || s.ask(ctx, r, edit).Allowed() {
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

// ask waits no longer than the agent does, and shows an edit anew when its files change.
func (s *session) ask(ctx context.Context, r approval.Request, edit proposal) approval.Answer {
	if limit := s.preset.waitsForAnswer; limit > 0 {
		r.Detail = strings.TrimSpace(fmt.Sprintf("%s\n%s waits only %.0f seconds for an answer.", r.Detail, s.program.Label, limit.Seconds()))
		turn := ctx
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(turn, limit)
		defer func() {
			if ctx.Err() != nil && turn.Err() == nil {
				s.host.Emit(event.Notice{Text: s.program.Label + " stopped waiting for an answer, so the request was denied."})
			}
			cancel()
		}()
	}
	if r.Diff == "" {
		return s.sandbox.Around(s.host).Ask(ctx, r)
	}
	var shown []preview.Write
	answer := preview.Edit{Dir: s.opts.Dir, Paths: r.Paths}.AskOrRefuse(ctx, s.sandbox.Around(s.host), r, func() (string, bool) {
		shown = edit.writes()
		return preview.Diffs(s.opts.Dir, shown), shown != nil
	})
	if answer.Allowed() && s.preset.handsOverWrites {
		s.approved.note(shown)
	}
	return answer
}

// request describes a step for a person. The caller holds s.mu.
func (s *session) request(st *step, call gjson.Result) (approval.Request, proposal) {
	input := st.fields["rawInput"]
	r := approval.Request{Kind: approval.Permission, Tool: st.name(), Command: st.command(), Paths: slices.Clone(st.paths)}
	content := call.Get("content")
	if !content.Exists() {
		content = st.fields["content"]
	}
	edit := s.propose(call, content, st.arguments)
	r.Diff = edit.diff
	details := wire.Strings(content.Get("#.content.text"))
	if r.Command == "" && r.Diff == "" {
		details = append(details, st.str("title"), input.Raw)
	}
	r.Detail = strings.TrimSpace(strings.Join(details, "\n"))
	if r.Command != "" {
		r.Dir = cmp.Or(input.Get("workdir").Str, input.Get("cwd").Str)
	}
	if st.str("kind") == "switch_mode" { // the new mode may ask for less
		r.PersonOnly = true
	}
	s.reach(&r, st)
	return r, edit
}
