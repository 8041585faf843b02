package server

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
)

// A program runs the server's executable and its toolchain, in the project and in the server's environment.
type program struct {
	Spec
	runner host.Runner
	node   string   // what runs a Script
	env    []string // that the dialect adds
}

// command prepares a program to run in the project, in the environment that the server gets.
func (p *program) command(ctx context.Context, argv []string, also ...string) (*exec.Cmd, error) {
	cmd, err := host.Command(ctx, p.runner, argv, also...)
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Env = p.Root, append(cmd.Env, p.env...)
	for name, value := range p.Route.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd, nil
}

// output runs a command, and returns what it printed, also if it failed.
func (p *program) output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, p.Route.Timing.Request)
	defer cancel()
	var printed strings.Builder
	cmd.Stdout = &printed
	err := host.Run(ctx, p.runner, cmd)
	if _, failed := errors.AsType[*exec.ExitError](err); err != nil && !failed {
		return "", err
	}
	return strings.TrimSpace(printed.String()), err
}

// argv returns the command line that runs the server's program.
func (p *program) argv(args ...string) []string {
	if p.Script {
		return append([]string{p.node, p.Program}, args...)
	}
	return append([]string{p.Program}, args...)
}

// findNode returns the user's default Node.js. In a project, a version manager's shim may choose one that is too old
// for the server, or refuse to run.
func (p *program) findNode(ctx context.Context) string {
	if cmd, err := p.command(ctx, []string{"node", "--print", "process.execPath"}); err == nil {
		cmd.Dir = filepath.VolumeName(p.Root) + string(filepath.Separator)
		if path, err := p.output(ctx, cmd); err == nil && disk.Exists(path) {
			return path
		}
	}
	return "node"
}

// checkToolchain fails if the compiler that the server relies on does not run. The server itself would start all
// the same, and then refuse every file.
func (p *program) checkToolchain(ctx context.Context) error {
	argv := map[catalog.Dialect][]string{catalog.Gopls: {"go", "version"}, catalog.Rust: {"cargo", "--version"}}[p.Route.Dialect]
	if argv == nil || p.Route.Env["PATH"] != "" {
		return nil
	}
	cmd, err := p.command(ctx, argv)
	if err != nil {
		return fault.New(fault.Unavailable, "%s needs %s on your PATH. Install that, then try again.", p.Route.ID, argv[0])
	}
	cmd.Env = append(cmd.Env, "GOTOOLCHAIN=local", "GOWORK=off")
	if _, err := p.output(ctx, cmd); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Unavailable, "%s needs %s, which fails in this project. Run `%s` there to see why.", p.Route.ID, argv[0], strings.Join(argv, " "))
	}
	return nil
}

// utf8Locale returns the variable without which Java and Ruby take file names and sources for ASCII.
func utf8Locale() string {
	if runtime.GOOS == "darwin" {
		return "LC_ALL=en_US.UTF-8"
	}
	return "LC_ALL=C.UTF-8"
}
