package server

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// pyright is asked for diagnostics, and only of open files: it calls any other clean.
type pyright struct {
	generic
	created map[string]bool // files that it lists only after a pause
	restart bool
}

func (*pyright) launch(s *Server) launch {
	// A project's environment is read as a folder of packages. Its interpreter is never run.
	extra := []string{}
	for _, pattern := range []string{".venv/lib/python*/site-packages", "venv/lib/python*/site-packages", ".venv/Lib/site-packages", "venv/Lib/site-packages"} {
		found, _ := fs.Glob(os.DirFS(s.Root), pattern)
		for _, dir := range found {
			extra = append(extra, filepath.Join(s.Root, dir))
		}
	}
	python := protocol.Object{"analysis": protocol.Object{"autoSearchPaths": true, "extraPaths": extra}}
	if s.Python != "" {
		python["pythonPath"] = s.Python
	}
	return launch{options: protocol.Object{"python": python}}
}

func (*pyright) concerns(path string) bool {
	name := filepath.Base(path)
	return name == "pyrightconfig.json" || name == "pyproject.toml" || filepath.Base(filepath.Dir(path)) == "site-packages"
}

func (p *pyright) note(s *Server, changes disk.Changes) {
	p.generic.note(s, changes)
	for path, kind := range changes {
		// It reads its configuration and the installed packages again on a timer, and gives no sign when it has.
		p.restart = p.restart || p.concerns(path) && (filepath.Dir(path) == s.Root || disk.IsPackage(path))
		if kind == disk.Created && s.ownSource(path) {
			p.created[path] = true
		} else if kind == disk.Deleted {
			delete(p.created, path)
		}
	}
}

func (p *pyright) catchUp(context.Context, *Server) error {
	if p.restart || len(p.created) > maxStrays {
		return ErrRestart
	}
	return nil
}

func (*pyright) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	return s.firstReport(ctx, doc, s.Route.Timing.Request)
}

func (p *pyright) load(ctx context.Context, s *Server, _ *Doc, word string) error {
	if err := s.awaitLoad(ctx, s.Route.Timing.Request, func() bool { return s.news.listed }); err != nil || len(p.created) == 0 {
		return err
	}
	_, err := s.openStrays(ctx, word, func(path string) bool { return !p.created[path] })
	return err
}
