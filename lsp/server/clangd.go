package server

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

const (
	clangdIndexing = "backgroundIndexProgress"
	// Past this many changed files, a new server's index catches up sooner than opening each would.
	manyToIndex = 32
)

// clangd publishes for each version, but after a change to what a file includes it first publishes the old
// result under the new version. Its index ignores the disk once built, and holds only what a build lists.
type clangd struct {
	changed  map[string]bool // since they were indexed
	indexed  map[string]bool // files that it has parsed, or that a build lists
	database bool            // a compilation database was found, so it indexes in the background
	restart  bool
}

func (*clangd) launch(s *Server) launch {
	l := launch{args: []string{"--log=error", "--rename-file-limit=0", "--limit-references=0", "--limit-results=0", "--use-dirty-headers"}}
	l.namesVersions = true
	l.includes = func(path string) bool { // what a build leaves beside the sources is not worth parsing them again for
		return !slices.Contains([]string{".o", ".obj", ".d", ".a", ".so", ".log", ".md"}, catalog.Extension(path)) && !s.Sources.skipped(path)
	}
	// Without a build's flags a header is taken for C++, whose functions are then not those that C files call.
	units := slices.DeleteFunc(s.Sources.own(), func(path string) bool { return !isUnit(path) })
	if len(units) > 0 && !slices.ContainsFunc(units, func(path string) bool { return filepath.Ext(path) != ".c" }) {
		l.options = protocol.Object{"fallbackFlags": []string{"-xc"}}
	}
	return l
}

func configuresClangd(path string) bool {
	return slices.Contains([]string{"compile_commands.json", "compile_flags.txt", ".clangd"}, filepath.Base(path))
}

func (*clangd) concerns(path string) bool {
	return configuresClangd(path) || slices.Contains([]string{".inc", ".inl", ".ipp", ".tpp", ".tcc", ".def"}, catalog.Extension(path))
}

func isUnit(path string) bool {
	return slices.Contains([]string{".c", ".cc", ".cpp", ".cxx", ".m", ".mm"}, catalog.Extension(path))
}

func (c *clangd) note(s *Server, changes disk.Changes) {
	for path := range changes {
		c.restart = c.restart || configuresClangd(path)
		if s.Route.Reads(path) {
			c.changed[path] = true
		}
		for _, doc := range s.Docs.open {
			if doc.Path == path {
				raw, _ := s.Docs.raw(path)
				doc.stale = doc.stale || directives(raw) != directives(doc.Text.Raw)
			} else if !isUnit(path) || strings.Contains(doc.Text.Raw, filepath.Base(path)) {
				doc.stale = true
			}
		}
	}
}

// directives returns a file's preprocessor lines, which decide what clangd keeps precompiled.
func directives(text string) string {
	var lines strings.Builder
	continued := false
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); continued || strings.HasPrefix(strings.TrimPrefix(line, "\uFEFF"), "#") {
			lines.WriteString(line + "\n")
			continued = strings.HasSuffix(line, `\`)
		}
	}
	return lines.String()
}

func (c *clangd) catchUp(context.Context, *Server) error {
	if c.restart {
		return ErrRestart
	}
	return nil
}

func (c *clangd) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	report, err := s.Conn.firstReport(ctx, doc, s.Route.Timing.Request)
	if err == nil {
		c.indexed[doc.Path] = true
		delete(c.changed, doc.Path)
	}
	return report, err
}

func (c *clangd) load(ctx context.Context, s *Server, doc *Doc, word string) error {
	if _, err := c.diagnose(ctx, s, doc); err != nil {
		return err
	}
	if !c.database {
		c.readDatabase(doc.Path)
	}
	// What is in no index cannot be stale there.
	maps.DeleteFunc(c.changed, func(path string, _ bool) bool { return !c.indexed[path] && (!c.database || isUnit(path)) })
	if c.database {
		if len(c.changed) > manyToIndex {
			return ErrRestart
		}
		limit := s.Route.Timing.Request
		if word == "" { // indexing can take an hour, and a declaration is worth having meanwhile
			limit = min(limit, s.Route.Timing.PushGrace)
		}
		if err := s.Conn.awaitLoad(ctx, limit, func() bool { return s.inbox.begun[clangdIndexing] > 0 && !s.inbox.working[clangdIndexing] }); err != nil {
			return err
		}
	}
	var paths []string
	for path := range c.changed {
		if !disk.Exists(path) {
			return ErrRestart // nothing else takes a file out of the index
		}
		paths = append(paths, path)
	}
	if word != "" {
		strays, err := s.Sources.Mentions(ctx, word, func(path string) bool { return c.indexed[path] })
		if err != nil {
			return err
		}
		paths = append(paths, strays...)
	}
	// What it has parsed stays in its index after the file is closed, so a few at a time are enough.
	for some := range slices.Chunk(paths, keptOpen/2) {
		for _, path := range some {
			if _, err := s.Docs.Open(ctx, path); err != nil {
				return err
			}
		}
		for _, path := range some {
			if _, err := c.diagnose(ctx, s, s.Docs.open[path]); err != nil {
				return err
			}
		}
		if _, err := s.Docs.Open(ctx, doc.Path); err != nil {
			return err
		}
		s.Docs.Trim()
	}
	return nil
}

// readDatabase looks for the build's list of files where clangd does.
func (c *clangd) readDatabase(file string) {
	for dir := filepath.Dir(file); dir != filepath.Dir(dir) && !c.database; dir = filepath.Dir(dir) {
		for _, name := range []string{"compile_commands.json", "build/compile_commands.json"} {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			var commands []struct{ Directory, File string }
			if json.Unmarshal(data, &commands) != nil || c.database {
				continue
			}
			for _, command := range commands {
				c.indexed[disk.Absolute(command.Directory, command.File)], c.database = true, true
			}
		}
	}
}
