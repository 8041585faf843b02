package tools

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/policy"
	"linco-tray/lsp/project"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// A finder looks for declarations by name.
type finder struct {
	*project.Project
	query string
}

// A group is the files of one server's project that hold a query.
type group struct {
	route *policy.Route
	root  string
	paths []string
}

// holdsCode tells the servers of programming languages from those of data and markup, which would list every key.
func holdsCode(route *policy.Route) bool {
	return !slices.Contains([]string{"json", "css", "html", "yaml-language-server"}, route.ID)
}

// groups finds the projects to ask by searching their text, so that only a server which may know the name starts.
func (f finder) groups(ctx context.Context) (groups []*group, err error) {
	skipper, word := disk.NewSkipper(f.Policy.Exclude), strings.ToLower(lastPart(f.query))
	known := map[string]*group{} // by folder and extension; nil if no server takes such files
	err = filepath.WalkDir(f.Workspace, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && path != f.Workspace && skipper.Folder(path) {
			return fs.SkipDir
		}
		if !entry.Type().IsRegular() {
			return ctx.Err()
		}
		kind := filepath.Join(filepath.Dir(path), "*"+catalog.Extension(path))
		g, seen := known[kind]
		if !seen {
			if routes, err := f.Choose(ctx, path, catalog.Semantic); err == nil && holdsCode(routes[0]) {
				root := disk.Root(f.Workspace, filepath.Dir(path), routes[0].Markers)
				if !slices.ContainsFunc(groups, func(other *group) bool { g = other; return g.route == routes[0] && g.root == root }) {
					g = &group{route: routes[0], root: root}
					groups = append(groups, g)
				}
			}
			known[kind] = g
		}
		if g != nil && (len(g.paths) == 0 || g.route.Reads(".ts")) {
			if text, _ := disk.Read(path); strings.Contains(strings.ToLower(text), word) && !disk.Ignored(filepath.Dir(path)) {
				g.paths = append(g.paths, path)
			}
		}
		return ctx.Err()
	})
	return slices.DeleteFunc(groups, func(g *group) bool { return len(g.paths) == 0 }), err
}

// everywhere searches every project of the workspace. It adds to other why it could not search one.
func (f finder) everywhere(ctx context.Context, other protocol.Object) (matches []match, err error) {
	groups, err := f.groups(ctx)
	if err != nil {
		return nil, err
	}
	var failures []string
	for _, g := range groups {
		found, err := f.inGroup(ctx, g)
		if matches = append(matches, found...); err != nil {
			failures = append(failures, shortName(f.Project, g.paths[0])+" holds the name, but its project was not searched whole: "+fault.Public(err).Hint)
		}
	}
	if len(failures) > 0 {
		other["unconfirmed"] = strings.Join(first(failures, 3), " ")
	}
	// Two projects can share a dependency, or one hold the other.
	type key struct {
		path string
		at   protocol.Position
	}
	seen := map[key]bool{}
	return slices.DeleteFunc(matches, func(m match) (repeated bool) {
		repeated, seen[key{m.path, m.At}] = seen[key{m.path, m.At}], true
		return repeated || !resembles(m.Symbol, f.query)
	}), ctx.Err()
}

func (f finder) inGroup(ctx context.Context, g *group) (matches []match, err error) {
	target, err := f.Obtain(ctx, g.route, filepath.Dir(g.paths[0]))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, g.route.Timing.Request)
	defer cancel()
	err = f.Pool.Use(ctx, target, func(s *server.Server) error {
		if matches = nil; s.IsTypeScript() { // its index covers one tsconfig.json only
			return f.inOutlines(ctx, s, g.paths, &matches)
		}
		if !s.Conn.Can("workspaceSymbolProvider") {
			return missing(s)
		}
		doc, err := s.Docs.Open(ctx, g.paths[0])
		if err == nil {
			matches, err = indexed(ctx, s, doc, lastPart(f.query))
		}
		return err
	})
	return matches, err
}

func (f finder) inOutlines(ctx context.Context, s *server.Server, paths []string, matches *[]match) error {
	for _, path := range paths {
		found, err := f.inFile(ctx, s, path)
		if err != nil {
			return err
		}
		*matches = append(*matches, found...)
		s.Docs.Trim()
	}
	return nil
}
