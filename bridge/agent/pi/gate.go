package pi

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/sandbox"
)

// The extension's side of these is in extension.js.
const (
	gateTitle = "linco-tray"
	allow     = "allow"
	again     = "again"
)

// dialog answers our extension's calls, and passes the dialogs of the user's own extensions to a person.
func (s *session) dialog(m gjson.Result) {
	id, method, title := m.Get("id").Str, m.Get("method").Str, m.Get("title").Str
	if method == "notify" {
		s.host.Emit(event.Notice{Text: m.Get("message").Str})
	}
	if !slices.Contains([]string{"confirm", "select", "input", "editor"}, method) {
		return
	}
	s.requests.Go(id, func(ctx context.Context) {
		if ms := m.Get("timeout").Int(); ms > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Duration(ms)*time.Millisecond)
			defer cancel()
		}
		reply := object{"type": "extension_ui_response", "id": id}
		switch {
		case method == "input" && title == gateTitle:
			reply["value"] = s.gate(ctx, gjson.Parse(m.Get("placeholder").Str))
		case method == "confirm":
			r := approval.Request{Kind: approval.Permission, Tool: "Extension", Detail: title + "\n" + m.Get("message").Str, PersonOnly: true}
			reply["confirmed"] = s.host.Ask(ctx, r).Allowed()
		default:
			q := approval.Question{Text: title}
			for _, option := range wire.Strings(m.Get("options")) {
				q.Options = append(q.Options, approval.Option{Label: option})
			}
			answer := s.host.Ask(ctx, approval.Request{Kind: approval.Questions, Questions: []approval.Question{q}, Detail: m.Get("prefill").Str})
			if chosen := wire.Chosen(answer, 0); len(chosen) > 0 {
				reply["value"] = chosen[0]
			} else {
				reply["cancelled"] = true
			}
		}
		_ = s.Send(context.WithoutCancel(ctx), reply) // if it fails, Pi is gone and the turn says so
	})
}

// gate returns allow, again or a refusal before a tool runs, and text for the model after an edit.
func (s *session) gate(ctx context.Context, use gjson.Result) string {
	tool, path := use.Get("tool").Str, use.Get("path").Str
	watched := s.opts.Edits != nil && (tool == "write" || tool == "edit")
	if use.Get("when").Str == "after" {
		if !watched {
			return ""
		}
		return s.opts.Edits.After(ctx, []string{path})
	}
	r, needed := s.request(tool, path, use)
	answer, changed := approval.Answer{Verdict: approval.Allow}, false
	if tool == "write" || tool == "edit" {
		edit := preview.Edit{Dir: s.opts.Dir, Paths: r.Paths, Shown: int(use.Get("shown").Int())}
		answer, changed = edit.AskOnce(ctx, s.sandbox.Around(s.host), func() approval.Request { return r })
	} else if tool == "bash" {
		answer = s.sandbox.Around(s.host).Ask(ctx, r)
	} else if needed {
		r.Unsandboxed = r.Command != "" && s.sandbox != nil
		answer = s.host.Ask(ctx, r)
	}
	switch {
	case changed:
		return again
	case !answer.Allowed():
		return wording.Refusal(answer)
	case answer.Confined:
		return runInstead + sandbox.Through(s.shell, r.Command)
	}
	if watched {
		s.opts.Edits.Before(ctx, []string{path})
	}
	return allow
}

// request describes a tool call. Every tool needs one, but for reading inside the project and our own servers' tools.
func (s *session) request(tool, path string, use gjson.Result) (r approval.Request, needed bool) {
	input := use.Get("input")
	r = approval.Request{Kind: approval.Permission, Tool: tool}
	here := workspace.PlaceOf(s.cfg, s.sys, s.opts)
	if path != "" {
		r.Paths = []string{path}
	}
	switch tool {
	case "bash", "powershell":
		r.Command = input.Get("command").Str
	case "write":
		r.Diff = preview.WriteDiff(s.opts.Dir, path, input.Get("content").Str)
	case "edit":
		if result := use.Get("result"); result.Exists() {
			r.Diff = preview.WriteDiff(s.opts.Dir, path, result.Str)
			break
		}
		for _, edit := range input.Get("edits").Array() {
			r.Diff += preview.PieceDiff(s.opts.Dir, path, edit.Get("oldText").Str, edit.Get("newText").Str, false)
		}
	case "read", "grep", "find", "ls":
		path = cmp.Or(path, s.opts.Dir)
		r.Outside = mayOpenAnother(input.Get("path").Str, path)
		return r, r.Outside || !here.Holds(path) || here.Secret(path)
	case "tool_search":
		return r, false
	default:
		r.Detail, r.External = input.Raw, true
		return r, !slices.ContainsFunc(s.opts.Tools, func(server agent.ToolServer) bool {
			return strings.HasPrefix(tool, "mcp__"+strings.ReplaceAll(server.Name, "-", "_")+"__")
		})
	}
	return r, true
}

// mayOpenAnother reports whether Pi may open another file than the one named. Where that is missing, it tries other
// spellings of spaces, apostrophes and accents, and any of those may be a link that leads out of the project.
func mayOpenAnother(written, path string) bool {
	_, err := os.Stat(path)
	return err != nil && strings.ContainsFunc(written, func(r rune) bool { return r > unicode.MaxASCII || strings.ContainsRune(" '%", r) })
}
