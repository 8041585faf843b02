// Package tools is what agents call: each tool's arguments, work and compact result.
package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sort"
	"sync"

	"linco-tray/lsp/edit"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/project"
	"linco-tray/lsp/protocol"
)

// maxResult bounds a result, in bytes. Lists are shortened to fit, and then carry their total.
const maxResult = 12_000

// Tool describes one tool.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Writes      bool            `json:"writes"` // it can change files

	params []param
	run    func(context.Context, *call) (any, error)
}

// All returns the tools. The caller must not change them.
func All() []Tool { return all() }

var all = sync.OnceValue(func() []Tool {
	file := text("filePath", maxPath, "Path relative to the workspace.")
	line := number("line", 1, 1<<24, "Line, from 1.")
	limit := number("limit", 1, 100, "Most results to return.")
	kind := text("kind", 128, "Kind of action, or its prefix: quickfix, source.organizeImports, source.removeUnusedImports, source.fixAll.")
	at := func(more ...param) []param {
		return append([]param{
			file.must(), line, number("character", 0, 1<<24, "Column, from 0, in UTF-16 units. Giving symbol is easier."),
			text("symbol", 256, "A name on that line, in place of character. Without line: a name declared in the file, such as run or Server.run."),
		}, more...)
	}
	paged := func(more ...param) []param {
		return at(append(more, limit, number("offset", 0, 1<<24, "Results to skip, to page through a list that was cut."))...)
	}
	query := text("query", 256, "A name, part of one, or Class.member.")
	query.min = 0
	tools := []Tool{
		{Name: "lsp_diagnostics", run: diagnostics,
			Description: "Errors and warnings for files as they are on disk now. Give filePath for one file, paths for several files or folders, " +
				"or neither for the workspace. Only \"clean\": true means that the check finished and found nothing.",
			params: []param{file, list("paths", "Files or folders."), list("servers", "Use only these server ids."),
				number("fileLimit", 1, 100, "Most files to check."), choice("severity", "Only this severity.", severities()...), limit}},
		{Name: "lsp_definition", run: definition, params: paged(), Description: "Where a symbol is defined. For a dependency's, also its source."},
		{Name: "lsp_references", run: references, params: paged(flag("includeDeclaration", "Also list the declaration.")),
			Description: "Every use of a symbol in the project, by meaning and not by text."},
		{Name: "lsp_implementations", run: implementations, params: paged(), Description: "What implements an interface or one of its methods."},
		{Name: "lsp_callers", run: callers, params: paged(), Description: "The calls of a function, each with the function that makes it."},
		{Name: "lsp_hover", run: hover, params: at(), Description: "A symbol's type and documentation."},
		{Name: "lsp_symbols", run: symbols,
			Description: "Finds declarations by name in the whole workspace, the project's own first. With filePath: that file's outline.",
			params: []param{query, flag("includeBody", "Also return each declaration's source."), file,
				choice("scope", "With filePath: document, the default, or workspace to search that file's project.", "document", "workspace"), limit}},
		{Name: statusTool, Description: "Whether this project is trusted, and which language servers are available and running."},
		{Name: "lsp_prepare_rename", run: prepareRename, params: at(), Description: "The range that a rename would replace, or null if there is none."},
		{Name: "lsp_rename", run: rename, Writes: true,
			Description: "Renames a symbol in the whole project. Without previewId it writes nothing, and returns the diff and a previewId. " +
				"The same call with that previewId applies it, to all files or none. If the preview lists places under leftOver, it is refused without allowIncomplete.",
			params: at(text("newName", 256, "The new name.").must(), text("previewId", 128, "From the same call without it."),
				flag("allowIncomplete", "Apply it although the places under leftOver are in doubt. You must then see to each of them."))},
		{Name: "lsp_code_actions", run: codeActions, Description: "Previews of the quick fixes and source actions for a file. Writes nothing.",
			params: []param{file.must(), kind, number("line", 1, 1<<24, "Only for this line, from 1."), number("limit", 1, maxActions, limit.help)}},
		{Name: "lsp_fix", run: fix, Writes: true,
			Description: "Previews a file's actions of one kind, source.fixAll by default. With write, applies the action if there is exactly one and it has been previewed.",
			params:      []param{file.must(), kind, flag("write", "Apply it."), text("server", 64, "Use this server id.")}},
		{Name: "lsp_apply_code_action", run: applyCodeAction, Writes: true, Description: "Applies an action that lsp_code_actions or lsp_fix previewed.",
			params: []param{file.must(), text("previewId", 128, "The action's id.").must()}},
	}
	for i := range tools {
		tools[i].InputSchema = schema(tools[i].params)
	}
	return tools
})

// Change is an edit that waits for a person's approval.
type Change struct {
	Tool  string
	Title string
	Paths []string // absolute
	Diff  string   // the whole of it
}

// Approver asks whether a change may be written. An error refuses it, and its text goes to the agent.
type Approver func(context.Context, Change) error

// Session is one client of the tools. Its previews are its own.
type Session struct {
	Gate      *project.Gate
	Store     edit.Store
	Workspace string
	Approve   Approver // nil if the client asks its user itself

	previews previews
}

// A call is one use of a tool, in a trusted project. It finds the file and the place that its arguments name.
// A tool that works in steps keeps their state in a type of its own.
type call struct {
	*project.Project
	args
	session *Session
	tool    string
}

func (c *call) view() view { return view{c.Project, c.Offset, c.Limit} }

// Call runs a tool, and returns its result as JSON. An error is always a *fault.Error.
func (s *Session) Call(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, error) {
	result, err := s.run(ctx, name, arguments)
	if err != nil {
		return nil, fault.Public(err)
	}
	return encode(result), nil
}

func (s *Session) run(ctx context.Context, name string, arguments json.RawMessage) (any, error) {
	i := slices.IndexFunc(all(), func(t Tool) bool { return t.Name == name })
	if i < 0 {
		return nil, fault.New(fault.InvalidInput, "There is no such tool.")
	}
	tool := all()[i]
	if name == statusTool {
		if _, err := parse(nil, arguments); err != nil {
			return nil, err
		}
		return s.status(ctx)
	}
	p, err := s.Gate.Open(s.Workspace, true)
	if err != nil {
		return nil, err
	}
	a, err := parse(tool.params, arguments)
	if err != nil {
		return nil, err
	}
	return tool.run(ctx, &call{p, a, s, name})
}

func encode(result any) json.RawMessage {
	if done, ok := result.(json.RawMessage); ok {
		return done
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(result) // results hold only plain values
	return bytes.TrimSpace(out.Bytes())
}

// fit returns the result for the largest n, up to most, that stays within maxResult.
func fit(most int, result func(n int) any) json.RawMessage {
	if whole := encode(result(most)); len(whole) <= maxResult {
		return whole
	}
	return encode(result(max(0, sort.Search(most, func(n int) bool { return len(encode(result(n))) > maxResult })-1)))
}

// page returns a result that lists items under key, beside the other fields. The items are part of a total.
func page[T any](key string, items []T, total int, other protocol.Object) json.RawMessage {
	return fit(len(items), func(n int) any {
		result := protocol.Object{key: append([]T{}, items[:n]...), "total": total}
		if skipped, _ := other["offset"].(int); skipped+n < total {
			result["truncated"] = true
		}
		for name, value := range other {
			result[name] = value
		}
		return result
	})
}

// first returns at most n items.
func first[T any](items []T, n int) []T { return items[:min(n, len(items))] }
