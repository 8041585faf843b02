package server

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/host"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/python"
)

func pythonFinder(ctx context.Context, s *Server) python.Finder {
	variables := strings.Fields(python.Variables)
	return python.Finder{
		Run: func(ctx context.Context, dir string, argv ...string) (string, error) {
			cmd, err := s.program.command(ctx, argv, variables...)
			if err != nil {
				return "", err
			}
			// The tools are only asked a question. hatch would first download a project's plugins.
			cmd.Dir, cmd.Env = dir, append(cmd.Env, "UV_OFFLINE=1", "PIP_NO_INDEX=1", "NO_COLOR=1", "PYTHONUTF8=1")
			return s.program.output(ctx, cmd)
		},
		Getenv: func(name string) string {
			cmd, err := s.program.command(ctx, s.program.argv(), variables...)
			if err != nil {
				return ""
			}
			return host.Getenv(cmd, name)
		},
	}
}

func (p *pyright) prepare(ctx context.Context, s *Server) error {
	finder := pythonFinder(ctx, s)
	if s.Python != "" {
		p.env = finder.Describe(ctx, s.Root, s.Python)
	} else {
		p.env = finder.Find(ctx, s.Sources.feed.Root(), pythonHome(s))
	}
	// Installing a package changes one of these. The tree shows that only for an environment in the repository.
	for _, dir := range p.env.Paths {
		if strings.HasSuffix(dir, "-packages") && !s.Sources.feed.Follows(dir) {
			s.Sources.outside.Add(dir, time.Now())
		}
	}
	if p.env.Folder != "" && disk.Exists(filepath.Dir(p.env.Folder), "envs.toml") { // where `poetry env use` notes its choice
		s.Sources.outside.Add(filepath.Dir(p.env.Folder), time.Now())
	}
	return ctx.Err()
}

// pythonHome returns the folder from which the search for an environment begins.
func pythonHome(s *Server) string {
	if s.Toolchain.Path != "" && disk.Within(s.Root, s.Toolchain.Path) {
		return s.Toolchain.Path
	}
	return s.Root
}

// environmentAppeared reports whether imports fail only because the project had no environment when pyright started.
// Nothing in a project changes when poetry, pipenv or conda make one for it.
func (p *pyright) environmentAppeared(ctx context.Context, s *Server, report *Report) bool {
	missing := func(d protocol.Diagnostic) bool { return strings.HasPrefix(string(d.Code), `"reportMissing`) }
	if s.Python != "" || p.env.Folder != "" || p.searched || !slices.ContainsFunc(report.Findings, missing) {
		return false
	}
	p.searched = true
	return pythonFinder(ctx, s).Locate(ctx, s.Sources.feed.Root(), pythonHome(s)) != ""
}

// isLibrary reports whether a file lies where imports are looked for, and outside the project.
// pyright ignores a notice about such a file, or acts on it up to a minute later.
func (p *pyright) isLibrary(s *Server, path string) bool {
	return s.Route.Reads(path) && !disk.Within(s.Root, path) && slices.ContainsFunc(p.env.Paths, func(dir string) bool { return disk.Within(dir, path) })
}

var importedModule = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w.,\t ]+))`)
})

// importedPackages returns the top-level names in a Python file's imports.
func importedPackages(text string) (names []string) {
	for _, match := range importedModule().FindAllStringSubmatch(text, -1) {
		for module := range strings.SplitSeq(match[1]+match[2], ",") {
			names = append(names, protocol.Widen(strings.TrimSpace(module), 0, 0))
		}
	}
	return names
}

// follow follows the packages that the open files import. pyright does not tell what it has read.
func (p *pyright) follow(_ context.Context, s *Server, _ time.Time) error {
	for _, doc := range s.Docs.unscanned() {
		for _, name := range importedPackages(doc.Text.Raw) {
			if name == "" || p.packages[name] {
				continue
			}
			p.packages[strings.Clone(name)] = true
			for _, dir := range p.env.Paths {
				standard := disk.Exists(dir, "os.py")
				if pkg := filepath.Join(dir, name); !standard && !s.Sources.feed.Follows(pkg) {
					s.Sources.outside.AddBelow(pkg, s.started)
				}
				if !standard && !s.Sources.feed.Follows(dir) {
					s.Sources.outside.Add(dir, s.started)
				}
			}
		}
	}
	return nil
}

// pythonSettings tells pyright of the environment. It ignores extraPaths in a project with a configuration of its own,
// so what the interpreter does not list reaches it through PYTHONPATH.
func (p *pyright) pythonSettings(s *Server) (settings protocol.Object, env []string) {
	analysis := protocol.Object{"autoSearchPaths": true}
	settings = protocol.Object{"analysis": analysis}
	if interpreter := cmp.Or(s.Python, p.env.Interpreter); interpreter != "" {
		settings["pythonPath"] = interpreter
	}
	if len(p.env.Unlisted) > 0 {
		analysis["extraPaths"] = p.env.Unlisted
		env = []string{"PYTHONPATH=" + strings.Join(p.env.Unlisted, string(filepath.ListSeparator))}
	}
	return settings, env
}
