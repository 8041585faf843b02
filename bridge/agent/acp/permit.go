package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/sandbox"
)

// A request may come just before its tool's arguments, and waits this long for them.
const (
	argumentWait     = 500 * time.Millisecond // a tool may have none
	editArgumentWait = 5 * time.Second        // OpenCode's edits always do
)

// approver answers the agent's own requests.
type approver struct {
	*adapter
	opts     agent.Options
	host     agent.Host
	sandbox  *sandbox.Sandbox
	output   *output // which has the steps that they are about
	requests inflight.Requests
	approved approvedWrites
}

// serve answers the agent's requests. We offer no reading and no terminal, though some agents try them anyway.
func (a *approver) serve(ctx context.Context, method string, raw json.RawMessage) (any, *sdk.RequestError) {
	switch params := gjson.ParseBytes(raw); {
	case method == sdk.ClientMethodSessionRequestPermission:
		return sdk.RequestPermissionResponse{Outcome: a.permit(ctx, params)}, nil
	case method == sdk.ClientMethodFsWriteTextFile && a.preset.handsOverWrites:
		ctx, done := a.requests.Open(ctx, "write")
		defer done()
		if err := a.approved.write(ctx, a.sandbox.Around(a.host), a.opts.Dir, workspace.Abs(a.opts.Dir, params.Get("path").Str), params.Get("content").Str); err != nil {
			return nil, &sdk.RequestError{Code: internalError, Message: err.Error()}
		}
		return sdk.WriteTextFileResponse{}, nil
	}
	return nil, sdk.NewMethodNotFound(method)
}

// endTurn withdraws what the turn left open.
func (a *approver) endTurn() {
	a.approved.texts.Clear()
	a.requests.Withdraw("")
}

// permit answers a request for permission, always for this once: an agent's own memory may be permanent.
func (a *approver) permit(ctx context.Context, params gjson.Result) sdk.RequestPermissionOutcome {
	ctx, done := a.requests.Open(ctx, "permission")
	defer done()
	call := params.Get("toolCall")
	a.output.mu.Lock()
	if a.output.turn == nil || a.output.turn.Err() != nil {
		a.output.mu.Unlock()
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	st := a.output.merge(call)
	vague := !st.hasInput() && st.command() == "" && len(st.paths) == 0 && len(call.Get("content").Array()) == 0
	a.output.mu.Unlock()
	server := call.Get("_meta.gemini-cli.mcp.server_name").Str
	ours := slices.ContainsFunc(a.opts.Tools, func(t agent.ToolServer) bool { return t.Name == server })
	var wait time.Duration
	if a.cfg.Name == "opencode" && call.Get("rawInput.diff").Exists() {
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
	a.output.mu.Lock()
	if ctx.Err() != nil { // a step that is shown after its turn has ended would open another, which nothing ends
		a.output.mu.Unlock()
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	a.output.announce(st)
	r, edit := a.request(st, call)
	edits := st.edits()
	a.output.mu.Unlock()

	kind := sdk.PermissionOptionKindRejectOnce
	if ours || a.ask(ctx, r, edit).Allowed() {
		kind = sdk.PermissionOptionKindAllowOnce
		if a.opts.Edits != nil && edits {
			a.opts.Edits.Before(ctx, r.Paths)
		}
	}
	option := params.Get(`options.#(kind=="` + string(kind) + `").optionId`)
	if ctx.Err() != nil || !option.Exists() {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	return sdk.NewRequestPermissionOutcomeSelected(sdk.PermissionOptionId(option.Str))
}

// ask waits no longer than the agent does, and shows an edit anew when its files change.
func (a *approver) ask(ctx context.Context, r approval.Request, edit proposal) approval.Answer {
	if limit := a.preset.waitsForAnswer; limit > 0 {
		r.Detail = strings.TrimSpace(fmt.Sprintf("%s\n%s waits only %.0f seconds for an answer.", r.Detail, a.program.Label, limit.Seconds()))
		turn := ctx
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(turn, limit)
		defer func() {
			if ctx.Err() != nil && turn.Err() == nil {
				a.host.Emit(event.Notice{Text: a.program.Label + " stopped waiting for an answer, so the request was denied."})
			}
			cancel()
		}()
	}
	if r.Diff == "" {
		return a.sandbox.Around(a.host).Ask(ctx, r)
	}
	var shown []preview.Write
	answer := preview.Edit{Dir: a.opts.Dir, Paths: r.Paths}.AskOrRefuse(ctx, a.sandbox.Around(a.host), r, func() (string, bool) {
		shown = edit.writes()
		return preview.Diffs(a.opts.Dir, shown), shown != nil
	})
	if answer.Allowed() && a.preset.handsOverWrites {
		a.approved.note(shown)
	}
	return answer
}

// request describes a step for a person. The caller holds the output's lock.
func (a *approver) request(st *step, call gjson.Result) (approval.Request, proposal) {
	input := st.fields["rawInput"]
	r := approval.Request{Kind: approval.Permission, Tool: st.name(), Command: st.command(), Paths: slices.Clone(st.paths)}
	content := call.Get("content")
	if !content.Exists() {
		content = st.fields["content"]
	}
	edit := a.propose(call, content, st.arguments)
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
	a.reach(&r, st)
	return r, edit
}

// reach marks a request with how it would leave the sandbox. The caller holds the output's lock.
func (a *approver) reach(r *approval.Request, st *step) {
	switch kind := st.str("kind"); {
	case r.Command != "": // a switch to auto encloses the agent only from its next turn on
		r.Unsandboxed = a.enclosedIn(approval.Auto) && !a.sandbox.Encloses()
	case kind == "fetch":
		// Gemini CLI gives only a title, which quotes the tool's text and cuts a long one short.
		title := strings.TrimSuffix(st.str("title"), `"`)
		if !st.hasInput() && strings.HasSuffix(title, "...") {
			title, r.Once = "", true
			r.Detail += "\n" + a.program.Label + " has cut this short. The rest may name any host."
		}
		r.Fetches = cmp.Or(st.fields["rawInput"].Get("url").Str, title, kind)
	case r.Diff == "" && stepKinds[kind] == "" && kind != "think" && len(r.Paths) == 0:
		r.External = true
	}
}
