package project

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
	"linco-tray/lsp/install"
	"linco-tray/lsp/pool"
)

// A computer has some programs, which it never runs, and trusts one folder.
type computer struct {
	host.Runner
	programs []string
	trusted  string
	asked    int
}

func (c *computer) Trusted(dir string) bool { return disk.Within(c.trusted, dir) }
func (c *computer) Need(string)             { c.asked++ }

func (c *computer) LookPath(_ context.Context, name string) (string, error) {
	if !slices.Contains(c.programs, name) {
		return "", exec.ErrNotFound
	}
	return os.Executable()
}

// open makes files, each given as NAME or NAME=CONTENT, and opens the trusted folder "work" among them.
func open(t *testing.T, programs string, files ...string) (*Project, *computer) {
	base := disk.Real(t.TempDir())
	for _, file := range append(files, "work/.keep") {
		name, content, _ := strings.Cut(file, "=")
		need.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(base, name)), 0o700))
		need.Must(t, os.WriteFile(filepath.Join(base, name), []byte(content), 0o600))
	}
	c := &computer{programs: strings.Fields(programs), trusted: filepath.Join(base, "work")}
	gate := &Gate{Home: base, Runner: c, Trust: c, Installer: install.New(base, c, nil, func() {})}
	p, err := gate.Open(c.trusted, true)
	need.Must(t, err)
	return p, c
}

func target(t *testing.T, p *Project, id, dir string) pool.Target {
	t.Helper()
	target, err := p.Target(t.Context(), p.Policy.Route(id), filepath.Join(p.Workspace, dir))
	need.Must(t, err)
	return target
}

func TestOnlyARequestAsksForTrust(t *testing.T) {
	p, c := open(t, "")
	for asked, ask := range []bool{false, true} {
		_, err := p.Open(filepath.Dir(p.Workspace), ask)
		need.Equal(t, fault.Public(err).Code, fault.Untrusted)
		need.Equal(t, c.asked, asked)
	}
}

func TestTheServersForAFile(t *testing.T) {
	for _, c := range []struct{ file, programs, beside, want string }{
		{"a.py", "", "", "pyright"},
		{"a.py", "ruff", "", "pyright ruff"},
		{"a.py", "ty ruff", "", "ty ruff"},
		{"a.rb", "", "", "ruby-lsp"},
		{"a.rb", "rubocop", "", "rubocop"},
		{"a.rb", "rubocop ruby-lsp", "", "ruby-lsp rubocop"},
		{"A.TS", "biome", "", "typescript"},
		{"a.ts", "biome", "biome.json", "typescript biome"},
		{"a.ts", "", `package.json={"dependencies": {"vue": "3"}}`, "vue"},
	} {
		p, _ := open(t, c.programs, "work/"+c.file, "work/"+c.beside+map[bool]string{true: "nothing"}[c.beside == ""])
		routes, err := p.Choose(t.Context(), filepath.Join(p.Workspace, c.file), catalog.Diagnostics)
		need.Must(t, err)
		var ids []string
		for _, route := range routes {
			ids = append(ids, route.ID)
		}
		need.Equal(t, strings.Join(ids, " "), c.want, c.file, c.programs, c.beside)
	}
}

func TestAServerRunsInItsProjectAndFollowsOnlyWhatIsTrusted(t *testing.T) {
	p, _ := open(t, "gopls", ".git/HEAD", "go.work", "work/part/go.mod", "work/part/deep/a.go")
	got := target(t, p, "gopls", "part/deep")
	need.Equal(t, []string{p.Name(got.Root), p.Name(got.Watch)}, []string{"part", "."})
}

func TestTheNearestTrustedTypeScriptIsUsed(t *testing.T) {
	const pkg = "node_modules/typescript/"
	p, _ := open(t, "typescript-language-server", pkg+"lib/tsserver.js",
		"work/old/"+pkg+"lib/tsserver.js", "work/old/"+pkg+`package.json={"version": "6.0.3"}`, "work/new/"+pkg+"bin/tsc")
	need.Equal(t, target(t, p, "typescript", ".").Toolchain.Path, "", "with TypeScript only above the trusted folder")
	old := target(t, p, "typescript", "old/src")
	need.Equal(t, []string{p.Name(old.Toolchain.Path) + "/", old.Toolchain.Version}, []string{"old/" + pkg, "6.0.3"})
	native := target(t, p, "typescript", "new")
	need.Equal(t, []string{p.Name(native.Program), string(native.Route.Dialect)}, []string{"new/" + pkg + "bin/tsc", string(catalog.NativeTypeScript)})
	need.Equal(t, p.Policy.Route("typescript").Dialect, catalog.TypeScript, "the route for other folders")
}

func TestEachPythonEnvironmentHasItsOwnServer(t *testing.T) {
	p, _ := open(t, "pyright-langserver", "work/pyproject.toml", "work/api/venv/pyvenv.cfg", "work/jobs/Pipfile", "work/env/settings.py")
	for dir, want := range map[string]string{"api/deep": "api", "jobs": "jobs", "env": "<external>"} {
		need.Equal(t, p.Name(target(t, p, "pyright", dir).Toolchain.Path), want, dir)
	}
}
