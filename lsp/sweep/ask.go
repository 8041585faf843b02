package sweep

import (
	"context"
	"errors"
	"path/filepath"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/pool"
	"linco-tray/lsp/project"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

var errNoServer = errors.New("no server may open the file")

// servers puts a sweep's questions to the server that builds each file.
type servers struct {
	*repository
	project    *project.Project
	target     pool.Target // the server that answered
	otherBuild map[string]bool
}

// unsearched reports whether a Go file belongs to a build that the server did not search.
func (a servers) unsearched(path string) bool { return a.otherBuild[path] }

// use runs do with a file open in the server that builds it: one in its own project, or with its own build tags.
func (a servers) use(ctx context.Context, path string, do func(*server.Server, *server.Doc) error) (err error) {
	target := a.target
	if !target.Route.Reads(path) || !disk.Within(a.project.Workspace, path) && !a.isInstalled(path) {
		return errNoServer
	}
	if !a.isInstalled(path) {
		if target, err = a.project.Target(ctx, a.project.Policy.Route(target.Route.ID), filepath.Dir(path)); err != nil {
			return err
		}
	}
	if target.Route.Dialect == catalog.Gopls {
		target.Tags = server.TagsFor(path)
	}
	return a.project.Pool.Use(ctx, target, func(s *server.Server) error {
		doc, err := s.Docs.Open(ctx, path)
		if err != nil {
			return err
		}
		if doc.Text.Raw != a.file(path).text.Raw {
			return edit.Stale(a.project.Name(path))
		}
		if a.unsearched(path) {
			defer s.Docs.Release(path)
		}
		if err := s.Load(ctx, doc, ""); err != nil {
			return err
		}
		return do(s, doc)
	})
}

// lookUp asks for the definitions, implementations or references of a name. A refusal is an empty answer.
func (a servers) lookUp(ctx context.Context, s *server.Server, doc *server.Doc, feature string, offset int) ([]Location, error) {
	if !s.Conn.Can(feature + "Provider") {
		return nil, nil
	}
	params := doc.At(doc.Text.Position(offset))
	if feature == "references" {
		params["context"] = protocol.Object{"includeDeclaration": true}
	}
	var found protocol.Locations
	err := s.Conn.Call(ctx, "textDocument/"+feature, params, &found)
	return a.locate(s, found), ignoreRefusal(err)
}

// ask is lookUp for a caller that is not using a server.
func (a servers) ask(ctx context.Context, feature string, at Location) (found []Location, err error) {
	err = a.use(ctx, at.Path, func(s *server.Server, doc *server.Doc) error {
		found, err = a.lookUp(ctx, s, doc, feature, at.Offset)
		return err
	})
	return found, err
}

// byFile runs do for each file that has wanted places, with the file open. If that fails, they stay without definitions, and so in doubt.
func (a servers) byFile(ctx context.Context, places []*place, wanted func(*place) bool, do func(*server.Server, *server.Doc, *file) error) {
	var done *file
	for _, p := range places {
		if p.file != done && wanted(p) && ctx.Err() == nil {
			done = p.file
			_ = a.use(ctx, done.path, func(s *server.Server, doc *server.Doc) error { return do(s, doc, done) })
		}
	}
}

// define finds the definitions of an open file's wanted places.
func (a servers) define(ctx context.Context, s *server.Server, doc *server.Doc, wanted func(*place) bool) (err error) {
	for _, p := range a.file(doc.Path).places {
		if wanted(p) && err == nil {
			p.defs, err = a.lookUp(ctx, s, doc, "definition", p.Offset)
		}
	}
	return err
}

func ignoreRefusal(err error) error {
	if _, refused := errors.AsType[*server.Refusal](err); refused {
		return nil
	}
	return err
}
