package sweep

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// trial shows the server the renamed files, without writing them, and doubts each line that gains an error.
// Only a type checker knows that a class must keep a member to fit an interface which it never names.
func (w *Sweep) trial(ctx context.Context) error {
	return w.project.Pool.Use(ctx, w.target, func(s *server.Server) error {
		paths, err := w.affected(ctx, s)
		if err != nil {
			return err
		}
		content, err := w.renamedFiles(ctx, s)
		if err != nil {
			return err
		}
		var after map[Doubt]int
		err = s.Pretend(ctx, content, func() (err error) {
			// clangd reads a file's headers when it is opened, which may have been before they were.
			for _, path := range paths {
				if w.language == cFamily && !strings.HasPrefix(catalog.Extension(path), ".h") {
					s.Release(path)
				}
			}
			if after, err = countErrors(ctx, s, paths); err != nil {
				return err
			}
			return w.findInherited(ctx, s)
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
				w.doubts = append(w.doubts, line)
			}
		}
		return err
	})
}

// affected returns the files to check: those that hold the name and, if another symbol has it too, those that import them.
func (w *Sweep) affected(ctx context.Context, s *server.Server) ([]string, error) {
	paths, modules := slices.Clone(w.sources), map[string]bool{}
	for _, p := range w.places {
		if w.language == scripts && p.open() && slices.Contains(p.defs, p.location()) {
			modules[moduleName(p.file.path)], modules[moduleName(w.origin.Path)] = true, true
		}
	}
	for module := range modules {
		importers, err := s.SourcesWith(ctx, module, nil)
		if err != nil {
			return nil, err
		}
		paths = append(paths, importers...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !disk.Within(s.Root, path) || !s.Route.Reads(path) || w.isBuilt(path) })
	return slices.Compact(slices.Sorted(slices.Values(paths))), nil
}

// renamedFiles returns the new content of the plan's files, and of the declaration files as the next build will write them.
func (w *Sweep) renamedFiles(ctx context.Context, s *server.Server) (map[string]string, error) {
	content := map[string]string{}
	for _, f := range w.plan.Files {
		content[f.Path] = f.Apply(w.file(f.Path).text.Raw)
	}
	if w.language != scripts {
		return content, nil
	}
	built, err := disk.NewWords(s.Files(isDeclarationFile)).Find(ctx, w.word, func(path string) bool { return !s.Route.Reads(path) || !w.isBuilt(path) })
	for _, path := range built {
		f, renamed := w.file(path), edit.File{}
		for _, m := range server.Mentioned(path, f.text.Raw, w.word) {
			// A top-level name is also imported and exported again, where there is no declaration to match.
			if w.twinOf(Location{path, m.Offset}) == related || w.origin.reach == topLevel && w.hasOurs(w.packageOf(path)) {
				renamed.Edits = append(renamed.Edits, udiff.Edit{Start: m.Offset, End: m.Offset + len(w.word), New: w.newName})
			}
		}
		content[path] = renamed.Apply(f.text.Raw)
	}
	maps.DeleteFunc(content, func(path, text string) bool { return text == w.file(path).text.Raw })
	return content, err
}

func (w *Sweep) hasOurs(pkg string) bool {
	return slices.ContainsFunc(w.plan.Paths(), func(path string) bool { return w.packageOf(path) == pkg })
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
func (w *Sweep) findInherited(ctx context.Context, s *server.Server) error {
	if w.origin.reach != member || w.language == python {
		return nil
	}
	doc, err := s.Open(ctx, w.origin.Path)
	if err != nil {
		return err
	}
	offset := w.origin.Offset
	for _, f := range w.plan.Files {
		for _, e := range f.Edits {
			if f.Path == w.origin.Path && e.Start < w.origin.Offset {
				offset += len(e.New) - (e.End - e.Start)
			}
		}
	}
	params := doc.At(doc.Text.Position(offset))
	params["context"] = protocol.Object{"includeDeclaration": true}
	var found protocol.Locations
	err = s.Call(ctx, "textDocument/references", params, &found)
	for _, l := range found {
		path, _ := protocol.Path(l.URI)
		f, line := w.file(path), l.Range.Start.Line
		if protocol.FindWord(f.text.Line(line), w.newName) >= 0 {
			w.doubts = append(w.doubts, Doubt{path, line + 1, Taken})
		}
	}
	return ignoreRefusal(err)
}
