package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

const (
	maxActions  = 50
	maxFixable  = 25 // findings whose fixes are asked for in one call
	maxHintDiff = 600
)

// offer is a code action as results show it.
type offer struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Kind  string `json:"kind,omitempty"`
	Hash  string `json:"hash"`
	Diff  string `json:"diff"`

	preview *preview
}

type action struct {
	Title, Kind string
	Edit        *protocol.WorkspaceEdit
	Disabled    json.RawMessage
	Command     json.RawMessage
}

// ofKind reports whether a kind is the wanted one or lies under it. Servers add suffixes, and ignore the filter.
func ofKind(kind, wanted string) bool {
	return wanted == "" || kind == wanted || strings.HasPrefix(kind, wanted+".")
}

// actions are the code actions that a server has for a call.
type actions struct {
	*call
	offers  []offer
	refused int // those that are no plain edits: a server's command is never run
}

func (c *actions) collect(ctx context.Context) error {
	return c.withFile(ctx, catalog.Mutation, "codeActionProvider", func(s *server.Server, doc *server.Doc) error {
		c.offers, c.refused = nil, 0
		candidates, err := c.candidates(ctx, s, doc)
		if err != nil {
			return err
		}
		for _, raw := range first(candidates, 4*maxActions) {
			var a action
			if json.Unmarshal(raw, &a) != nil || !ofKind(a.Kind, c.Kind) || a.Disabled != nil {
				continue
			}
			if a.Edit == nil && s.Conn.Can("codeActionProvider", "resolveProvider") && !strings.HasPrefix(string(a.Command), `"`) {
				if err := s.Conn.Call(ctx, "codeAction/resolve", raw, &a); err != nil && !isRefusal(err) {
					return err
				}
			}
			if a.Edit == nil {
				c.refused++
				continue
			}
			plan, err := edit.NewPlan(c.Workspace, *a.Edit, s.Docs, "")
			if err != nil {
				c.refused++
				continue
			}
			hash := plan.Hash()
			if len(plan.Files) == 0 || slices.ContainsFunc(c.offers, func(o offer) bool { return o.Hash == hash }) {
				continue
			}
			diff, err := plan.Diff()
			if err != nil {
				return err
			}
			p := newPreview(s, doc, c.Scrub.Line(a.Title, 200), plan)
			c.offers = append(c.offers, offer{p.id, p.title, c.Scrub.Line(a.Kind, 128), hash, fault.Cut(diff, maxHintDiff), p})
		}
		return c.settled(ctx, s)
	})
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*server.Refusal](err)
	return refused
}

// candidates asks for the actions of the whole file or the line, and for the fixes of each finding at its own range:
// TypeScript looks only at the start of a range.
func (c *actions) candidates(ctx context.Context, s *server.Server, doc *server.Doc) (all []json.RawMessage, err error) {
	_, report, err := s.Diagnose(ctx, doc.Path)
	if err != nil {
		return nil, err
	}
	ask := func(r protocol.Range, only string, findings []protocol.Diagnostic) error {
		var actions []json.RawMessage
		err := s.Conn.Call(ctx, "textDocument/codeAction", protocol.Object{"textDocument": doc.ID(), "range": r, "context": protocol.Object{
			"diagnostics": append([]protocol.Diagnostic{}, findings...), "only": []string{only}, "triggerKind": 1,
		}}, &actions)
		all = append(all, actions...)
		return err
	}
	findings, scope := slices.Clone(report.Findings), protocol.Range{End: doc.Text.Position(len(doc.Text.Raw))}
	if line := c.Line - 1; line >= doc.Text.Lines() {
		return nil, fault.New(fault.InvalidFile, "The file has only %d lines.", doc.Text.Lines())
	} else if line >= 0 {
		findings = slices.DeleteFunc(findings, func(d protocol.Diagnostic) bool { return d.Range.Start.Line > line || d.Range.End.Line < line })
		start, _ := doc.Text.Offset(protocol.Position{Line: line})
		scope = protocol.Range{Start: protocol.Position{Line: line}, End: doc.Text.Position(start + len(doc.Text.Line(line)))}
	}
	if c.Kind == "" || ofKind(c.Kind, "quickfix") {
		for _, d := range first(findings, maxFixable) {
			if err := ask(d.Range, "quickfix", []protocol.Diagnostic{d}); err != nil {
				return nil, err
			}
		}
	}
	if ofKind(c.Kind, "quickfix") {
		return all, nil
	}
	if err := ask(scope, cmp.Or(c.Kind, "source"), findings); err != nil {
		return nil, err
	}
	fixes, err := s.FileFixes(ctx, doc, func(kind string) bool { return ofKind(kind, c.Kind) })
	for _, fix := range fixes {
		all = append(all, encode(fix))
	}
	return all, err
}

func (c *actions) show(instructions string) json.RawMessage {
	shown := first(c.offers, min(c.Limit, maxActions))
	for _, o := range shown {
		c.session.previews.keep(o.preview)
	}
	other := protocol.Object{"previewOnly": true}
	if c.refused > 0 {
		other["notPlainEdits"] = c.refused
	}
	if instructions != "" {
		other["instructions"] = instructions
	}
	return page("codeActions", shown, len(c.offers), other)
}

func codeActions(ctx context.Context, c *call) (any, error) {
	found := actions{call: c}
	if err := found.collect(ctx); err != nil {
		return nil, err
	}
	return found.show(""), nil
}

func fix(ctx context.Context, c *call) (any, error) {
	c.Kind = cmp.Or(c.Kind, "source.fixAll")
	found := actions{call: c}
	switch err := found.collect(ctx); {
	case err != nil:
		return nil, err
	case len(found.offers) == 0:
		return found.show("Nothing was written: no action of this kind would change the file. lsp_code_actions lists the others."), nil
	case !c.Write || len(found.offers) > 1:
		return found.show("Nothing was written. Pass one id to lsp_apply_code_action as its previewId."), nil
	}
	// Someone must have seen the diff: the approver, who is about to, or else this client.
	if c.session.Approve != nil {
		c.session.previews.keep(found.offers[0].preview)
	}
	if c.PreviewID = c.session.previews.shown(found.offers[0].preview); c.PreviewID == "" {
		return found.show("Nothing was written, because this change had not been previewed. To apply it, make the same call again."), nil
	}
	return applyCodeAction(ctx, c)
}

func applyCodeAction(ctx context.Context, c *call) (any, error) {
	p, err := c.redeem(c.PreviewID, false)
	if err != nil {
		return nil, err
	}
	return c.apply(ctx, p, func() error {
		if route := c.Policy.Route(p.server); route == nil || route.Disabled || !route.Has(catalog.Mutation) {
			return fault.New(fault.Disabled, "%s may no longer change files.", p.server)
		}
		return nil
	})
}
