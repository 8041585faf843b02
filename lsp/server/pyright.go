package server

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/python"
)

// pyright is asked for diagnostics, and only of open files: it calls any other clean.
type pyright struct {
	generic
	created  map[string]bool // files that it lists only after a pause
	edited   map[string]bool // unopened files of libraries, such as the other members of a workspace
	configs  []string
	env      python.Environment
	packages map[string]bool // that the open files have imported
	searched bool            // for an environment, in this operation
	restart  bool
}

// configs returns the files that configure pyright in a folder, or would if they were there.
func configs(root string) []string {
	files := []string{filepath.Join(root, "pyrightconfig.json"), filepath.Join(root, "pyproject.toml")}
	for i := 0; i < len(files); i++ {
		text, _ := disk.Read(files[i])
		for _, match := range extends().FindAllStringSubmatch(text, 1) {
			if base := disk.Absolute(filepath.Dir(files[i]), match[1]); !slices.Contains(files, base) {
				files = append(files, base)
			}
		}
	}
	return files
}

func (p *pyright) launch(s *Server) launch {
	p.configs = configs(s.Root)
	settings, env := p.pythonSettings(s)
	return launch{options: protocol.Object{"python": settings}, env: env}
}

func (*pyright) concerns(path string) bool {
	return slices.Contains([]string{".json", ".toml", ".pth"}, filepath.Ext(path)) || disk.IsPackage(path) || python.Marks(path)
}

func (p *pyright) note(s *Server, changes disk.Changes) {
	p.generic.note(s, changes)
	for path, kind := range changes {
		// It reads its configuration and the installed packages again on a timer, and gives no sign when it has.
		p.restart = p.restart || filepath.Base(filepath.Dir(path)) == "site-packages" || slices.Contains(p.configs, path) ||
			python.Marks(path) && (disk.Within(filepath.Dir(path), pythonHome(s)) || filepath.Base(path) == "pyvenv.cfg")
		if p.isLibrary(s, path) {
			p.restart = p.restart || kind == disk.Created || kind == disk.Deleted
			p.edited[path] = s.Docs.open[path] == nil
		}
		if kind == disk.Created && s.Sources.isOwn(path) {
			p.created[path] = true
		} else if kind == disk.Deleted {
			delete(p.created, path)
		}
	}
}

func (p *pyright) catchUp(ctx context.Context, s *Server) error {
	if p.restart || len(p.created) > maxStrays || len(p.edited) > keptOpen {
		return ErrRestart
	}
	p.searched = false
	for path, unseen := range p.edited {
		if unseen { // only a change to an open file makes it check the importers again
			doc, err := s.Docs.Open(ctx, path)
			if err != nil {
				return ErrRestart
			}
			s.Docs.change(doc, doc.Text.Raw)
		}
	}
	clear(p.edited)
	return nil
}

func (p *pyright) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	report, err := s.Conn.firstReport(ctx, doc, s.Route.Timing.Request)
	if err == nil && p.environmentAppeared(ctx, s, report) {
		return nil, ErrRestart
	}
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	if err == nil && s.inbox.unparsed {
		return report.doubted("The project's pyright configuration cannot be parsed, so it is not in force. Correct pyrightconfig.json or pyproject.toml."), nil
	}
	return report, err
}

// load opens the files that pyright has not listed, since it searches those only while they are open.
func (p *pyright) load(ctx context.Context, s *Server, _ *Doc, word string) error {
	if err := s.Conn.awaitLoad(ctx, s.Route.Timing.Request, func() bool { return s.inbox.listed }); err != nil {
		return err
	}
	listed := listedByPyright(s.Root)
	_, err := s.openStrays(ctx, word, func(path string) bool { return !p.created[path] && listed(path) })
	return err
}

// These match settings in JSON and in TOML alike.
var (
	pathList = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(include|exclude)"?\s*[:=]\s*\[([^\]]*)`) })
	extends  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bextends"?\s*[:=]\s*["']([^"']+)`) })
)

// listedByPyright returns a test of whether the configuration in a folder takes a file in.
func listedByPyright(root string) func(path string) bool {
	config, err := disk.Read(filepath.Join(root, "pyrightconfig.json"))
	if err != nil {
		config, _ = disk.Read(filepath.Join(root, "pyproject.toml"))
		_, config, _ = strings.Cut(config, "[tool.pyright]")
		config, _, _ = strings.Cut(config, "\n[")
	}
	lists := map[string][]string{"exclude": {"**/.*"}}
	for _, list := range pathList().FindAllStringSubmatch(config, -1) {
		for i, glob := range strings.Split(strings.ReplaceAll(list[2], "'", `"`), `"`) {
			if i%2 == 1 {
				lists[list[1]] = append(lists[list[1]], glob)
			}
		}
	}
	return func(file string) bool {
		rel, _ := disk.Rel(root, file)
		covers := func(glob string) bool { return doublestar.MatchUnvalidated(path.Join(glob, "**"), rel) }
		return (lists["include"] == nil || slices.ContainsFunc(lists["include"], covers)) && !slices.ContainsFunc(lists["exclude"], covers)
	}
}
