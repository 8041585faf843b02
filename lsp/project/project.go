// Package project is the gate between a request and the servers: it checks trust, reads the settings,
// and chooses, finds and if need be installs the server for a file.
package project

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
	"linco-tray/lsp/install"
	"linco-tray/lsp/policy"
	"linco-tray/lsp/pool"
	"linco-tray/lsp/server"
)

// installWait is how long a request waits for an installation. Agents give up on a tool after a minute.
const installWait = 45 * time.Second

// Gate holds what all projects share.
type Gate struct {
	Home      string
	Runner    host.Runner
	Trust     host.Trust
	Pool      *pool.Pool
	Installer *install.Installer
}

// Project is a trusted workspace with its settings, for the length of one request.
type Project struct {
	*Gate
	Workspace string // real
	Policy    *policy.Policy
	Scrub     fault.Scrubber
	// InstallPatience, if set, ends the wait for an installation once that has run for so long, whoever began it.
	InstallPatience time.Duration

	programs map[string]Program
}

// Open returns a workspace if it is trusted and its settings can be used. With ask, it raises the question of trust.
func (g *Gate) Open(workspace string, ask bool) (*Project, error) {
	p, err := g.Inspect(workspace, ask)
	if err == nil {
		err = p.Policy.Broken()
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Inspect is Open for a report, which broken settings do not prevent. It reads nothing in an untrusted workspace.
func (g *Gate) Inspect(workspace string, ask bool) (*Project, error) {
	dir, err := filepath.EvalSymlinks(workspace)
	if err != nil || !filepath.IsAbs(dir) {
		return nil, fault.New(fault.InvalidInput, "The workspace folder does not exist. Change to one that does.")
	}
	if !g.Trust.Trusted(dir) {
		if ask {
			g.Trust.Need(dir)
		}
		return nil, fault.New(fault.Untrusted, "Language servers can run a project's code, so its folder must be trusted first. "+
			"Ask the user to trust it on that computer: in the tray, or with `linco-tray trust DIR`.")
	}
	// What a repository forbids holds also for a workspace that is one of its folders.
	dirs := []string{dir}
	top, versioned := disk.Nearest("", dir, ".git")
	for above := filepath.Dir(dir); versioned && dirs[0] != top && g.Trust.Trusted(above); above = filepath.Dir(above) {
		dirs = slices.Insert(dirs, 0, above)
	}
	p := &Project{Gate: g, Workspace: dir, Policy: policy.Load(g.Home, dirs...), programs: map[string]Program{}}
	p.Scrub = fault.NewScrubber(dir, p.Policy.Secrets())
	return p, nil
}

// Name returns a path as results show it.
func (p *Project) Name(path string) string {
	if rel, inside := disk.Rel(p.Workspace, path); inside {
		return rel
	}
	return "<external>"
}

// Program is where a server was found.
type Program struct {
	Path   string
	Script bool // Node.js runs it
	Err    error
}

// Find looks for a server on the PATH, and then among those installed. It installs nothing.
func (g *Gate) Find(ctx context.Context, route *policy.Route) Program {
	refusal := exec.ErrNotFound
	for _, command := range route.Commands {
		path, err := host.Resolve(ctx, g.Runner, command)
		if err == nil && server.Fits(route.Entry, path) {
			return Program{Path: path}
		}
		if fault.Is(err, fault.Unavailable) {
			refusal = err
		}
	}
	if route.Recipe != "" {
		if path, script, ok := g.Installer.Find(route.Recipe, route.Bin); ok {
			return Program{Path: path, Script: script}
		}
	}
	return Program{Err: refusal}
}

func (p *Project) find(ctx context.Context, route *policy.Route) Program {
	if _, known := p.programs[route.ID]; !known {
		p.programs[route.ID] = p.Find(ctx, route)
	}
	return p.programs[route.ID]
}

// Target returns a server that is at hand, as it would run for a folder. It installs nothing.
func (p *Project) Target(ctx context.Context, route *policy.Route, dir string) (pool.Target, error) {
	if route.Disabled {
		return pool.Target{}, policy.ErrDisabled(route.ID)
	}
	program := p.find(ctx, route)
	spec := server.Spec{
		Route: *route, Root: disk.Root(p.Workspace, dir, route.Markers), Program: program.Path, Script: program.Script,
		Offline: p.Policy.Offline, Python: p.Policy.Python, Exclude: p.Policy.Exclude,
	}
	// A project can depend on files beside it, so the whole repository is followed.
	watch, found := disk.Nearest("", spec.Root, ".git")
	if !found || !disk.Within(p.Workspace, watch) && !p.Trust.Trusted(watch) {
		watch = p.Workspace
	}
	// A worktree inside a checkout finds that checkout's packages, as Node.js does.
	top := watch
	if disk.Within(p.Workspace, watch) {
		top = p.Workspace
	}
	if useOwnToolchain(&spec, top, dir); spec.Program != "" {
		return pool.Target{Watch: watch, Spec: spec}, nil
	}
	if errors.Is(program.Err, exec.ErrNotFound) {
		why := p.Policy.WhyNoInstall(route, true)
		if why == "" {
			why = "Run: linco-tray lsp install " + route.ID
		}
		return pool.Target{}, fault.New(fault.Unavailable, "%s is not installed. %s", route.ID, why)
	}
	return pool.Target{}, program.Err
}

// Obtain is Target for a request that may install the server.
func (p *Project) Obtain(ctx context.Context, route *policy.Route, dir string) (pool.Target, error) {
	target, err := p.Target(ctx, route, dir)
	if err == nil || p.Policy.WhyNoInstall(route, true) != "" {
		return target, err
	}
	limit := installWait
	if p.InstallPatience > 0 {
		limit = p.InstallPatience - p.Installer.Elapsed(route.Recipe)
	}
	wait, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = p.Installer.Install(wait, route.Recipe, true)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(fault.Unavailable, "%s is being installed. Try again in a minute, and check your network and registry if it takes longer.", route.ID)
	}
	if clear(p.programs); err != nil {
		p.programs[route.ID] = Program{Err: err}
	}
	return p.Target(ctx, route, dir)
}

// Supports reports whether any enabled server checks files like this one.
func (p *Project) Supports(path string) bool {
	return slices.ContainsFunc(p.Policy.Routes, func(r policy.Route) bool {
		return !r.Disabled && r.Has(catalog.Diagnostics) && slices.Contains(r.Extensions, catalog.Extension(path)) &&
			(r.Needs == nil || p.configured(&r, filepath.Dir(path)))
	})
}

// Choose returns the servers for a file and a role: the main one, then the others that are at hand.
// The main one may be missing. If ids are given, it returns those of them that take the file.
func (p *Project) Choose(ctx context.Context, path string, role catalog.Role, ids ...string) ([]*policy.Route, error) {
	for _, id := range ids {
		if p.Policy.Route(id) == nil {
			return nil, fault.New(fault.InvalidInput, "No server has such an id. lsp_status lists them.")
		}
	}
	var matches []*policy.Route
	disabled, dir := "", filepath.Dir(path)
	for i := range p.Policy.Routes {
		switch r := &p.Policy.Routes[i]; {
		case !r.Has(role) || !r.Reads(path):
		case len(ids) > 0:
			if slices.Contains(ids, r.ID) {
				matches = append(matches, r)
			}
		case !slices.Contains(r.Extensions, catalog.Extension(path)) && !p.dependsOn(dir, r.Framework), r.Needs != nil && !p.configured(r, dir):
		case r.Disabled:
			disabled = r.ID
		default:
			matches = append(matches, r)
		}
	}
	switch {
	case len(matches) == 0 && disabled != "":
		return nil, policy.ErrDisabled(disabled)
	case len(matches) == 0:
		return nil, fault.New(fault.InvalidFile, "unsupported_file. No server does this for such a file. One can be added in %s.", policy.GlobalFile)
	case len(ids) > 0:
		return matches, nil
	}
	main := p.main(ctx, matches)
	chosen := []*policy.Route{main}
	for _, r := range matches {
		if role == catalog.Diagnostics && r != main && r.ID != main.Replaces && r.Replaces != main.ID && p.find(ctx, r).Err == nil {
			chosen = append(chosen, r)
		}
	}
	return chosen, nil
}

// main prefers what is installed to what could be. A mere linter comes after both, unless it has the highest priority.
func (p *Project) main(ctx context.Context, matches []*policy.Route) *policy.Route {
	present := func(r *policy.Route) bool { return p.find(ctx, r).Err == nil }
	installable := func(r *policy.Route) bool { return p.Policy.WhyNoInstall(r, true) == "" }
	for _, fits := range []func(*policy.Route) bool{
		func(r *policy.Route) bool {
			return r == matches[0] && (present(r) || r.Replaces != "" && installable(r))
		},
		func(r *policy.Route) bool { return r.Has(catalog.Semantic) && present(r) },
		installable,
		present,
	} {
		if i := slices.IndexFunc(matches, fits); i >= 0 {
			return matches[i]
		}
	}
	return matches[0]
}

// Main returns the main server for a file and a role, installing it if it must and may.
func (p *Project) Main(ctx context.Context, path string, role catalog.Role, ids ...string) (pool.Target, error) {
	routes, err := p.Choose(ctx, path, role, ids...)
	if err != nil {
		return pool.Target{}, err
	}
	return p.Obtain(ctx, routes[0], filepath.Dir(path))
}

// configured reports whether the project has set a linter up.
func (p *Project) configured(route *policy.Route, dir string) bool {
	return slices.ContainsFunc(route.Needs, func(pattern string) bool {
		near, _ := fs.Glob(os.DirFS(disk.Root(p.Workspace, dir, route.Markers)), pattern)
		top, _ := fs.Glob(os.DirFS(p.Workspace), pattern)
		return len(near)+len(top) > 0
	})
}

func (p *Project) dependsOn(dir, framework string) bool {
	root, _ := disk.Nearest(p.Workspace, dir, "package.json")
	text, _ := disk.Read(filepath.Join(root, "package.json"))
	var manifest struct{ Dependencies, DevDependencies, PeerDependencies map[string]string }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &manifest)
	return manifest.Dependencies[framework]+manifest.DevDependencies[framework]+manifest.PeerDependencies[framework] != ""
}
