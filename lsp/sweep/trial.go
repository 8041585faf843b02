package sweep

import (
	"context"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// A trial shows the server the renamed files, without writing them, and doubts each line that gains an error.
// Only a type checker knows that a class must keep a member to fit an interface which it never names.
type trial struct {
	*Sweep
	modules []string // whose importers are checked too
	// rebuild, if set, adds the built files as the next build will write them.
	rebuild func(ctx context.Context, s *server.Server, content map[string]string) error
}

// run makes the trial, unless the rename is in doubt already, or is the server's own of a name that no type can call for.
func (t trial) run(ctx context.Context, origin *place) {
	if len(t.doubts) > 0 || t.origin.reach != member && !t.anyPlace(func(p *place) bool { return p.same }) {
		return
	}
	if err := t.servers.project.Pool.Use(ctx, t.servers.target, func(s *server.Server) error { return t.compare(ctx, s) }); err != nil {
		t.doubt(origin, Unchecked)
	}
}

func (t trial) compare(ctx context.Context, s *server.Server) error {
	paths, err := t.affected(ctx, s)
	if err != nil {
		return err
	}
	content := map[string]string{}
	for _, f := range t.plan.Files {
		content[f.Path] = f.Apply(t.file(f.Path).text.Raw)
	}
	if t.rebuild != nil {
		if err := t.rebuild(ctx, s, content); err != nil {
			return err
		}
	}
	var after map[Doubt]int
	err = s.Pretend(ctx, content, func() (err error) {
		// clangd reads a file's headers when it is opened, which may have been before they were.
		for _, path := range paths {
			if s.Route.Dialect == catalog.Clangd && !strings.HasPrefix(catalog.Extension(path), ".h") {
				s.Docs.Release(path)
			}
		}
		if after, err = countErrors(ctx, s, paths); err != nil {
			return err
		}
		return t.findInherited(ctx, s)
	})
	if err != nil {
		return err
	}
	paths = nil
	for line := range after {
		paths = append(paths, line.Path)
	}
	before, err := countErrors(ctx, s, slices.Compact(slices.Sorted(slices.Values(paths))))
	for line, count := range after {
		if count > before[line] && err == nil {
			t.doubts = append(t.doubts, line)
		}
	}
	return err
}

// affected returns the files to check: those that hold the name, and those that may import one of the modules.
func (t trial) affected(ctx context.Context, s *server.Server) ([]string, error) {
	paths := slices.Clone(t.sources)
	for _, module := range t.modules {
		importers, err := s.Sources.Holding(ctx, module, nil)
		if err != nil {
			return nil, err
		}
		paths = append(paths, importers...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !disk.Within(s.Root, path) || !s.Route.Reads(path) || t.isBuilt(path) })
	return slices.Compact(slices.Sorted(slices.Values(paths))), nil
}

// countErrors counts by line, since a rename moves no line and changes the messages.
func countErrors(ctx context.Context, s *server.Server, paths []string) (map[Doubt]int, error) {
	counts := map[Doubt]int{}
	for path, g := range s.DiagnoseEach(ctx, paths) {
		if g.Err != nil {
			return nil, g.Err
		}
		for _, d := range g.Report.Findings {
			if d.Severity == protocol.Error {
				counts[Doubt{path, d.Range.Start.Line + 1, Breaks}]++
			}
		}
	}
	return counts, nil
}

// findInherited doubts the members of a base or a subclass that already have the new name. In the renamed files the
// server counts them as references, on lines that the rename did not touch.
func (t trial) findInherited(ctx context.Context, s *server.Server) error {
	if t.origin.reach != member || catalog.Language(t.origin.Path) == "python" { // whose classes have been compared
		return nil
	}
	doc, err := s.Docs.Open(ctx, t.origin.Path)
	if err != nil {
		return err
	}
	offset := t.origin.Offset
	for _, f := range t.plan.Files {
		for _, e := range f.Edits {
			if f.Path == t.origin.Path && e.Start < t.origin.Offset {
				offset += len(e.New) - (e.End - e.Start)
			}
		}
	}
	params := doc.At(doc.Text.Position(offset))
	params["context"] = protocol.Object{"includeDeclaration": true}
	var found protocol.Locations
	err = s.Conn.Call(ctx, "textDocument/references", params, &found)
	for _, l := range found {
		path, _ := protocol.Path(l.URI)
		f, line := t.file(path), l.Range.Start.Line
		if protocol.FindWord(f.text.Line(line), t.newName) >= 0 {
			t.doubts = append(t.doubts, Doubt{path, line + 1, Taken})
		}
	}
	return ignoreRefusal(err)
}
