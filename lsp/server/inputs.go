package server

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
)

// A preparer is a dialect that must ask other programs before its server can start.
type preparer interface {
	prepare(context.Context, *Server) error
}

// A follower is a dialect that can tell which files its server has read beyond the project's own:
// installed packages, and sources outside the repository. It adds their folders to the server's watchlist.
type follower interface {
	follow(ctx context.Context, s *Server, since time.Time) error
}

// Follow starts to follow what the server has read since the last call. A change there, even one that came before
// this call, makes the next Sync ask for a new server. It is meant for the time after an answer has been given.
func (s *Server) Follow(ctx context.Context) {
	if f, ok := s.dialect.(follower); !ok || f.follow(ctx, s, s.readSince) == nil {
		s.readSince = time.Time{}
	}
}

// followFile follows a file of an installed package, with the folders above it, which hold the package's
// manifest and the packages that it can import.
func (s *Server) followFile(path string, since time.Time) {
	for dir := filepath.Dir(path); !s.feed.Follows(dir) && s.outside.Add(dir, since); {
		if dir = filepath.Dir(dir); !strings.Contains(dir, "node_modules") {
			return
		}
	}
}

// isInput reports whether a change to a file of this name, in a folder on the watchlist, can change an answer.
func (s *Server) isInput(name string) bool {
	return s.Route.Reads(name) || s.dialect.concerns(name)
}

// command prepares a program to run in the project, in the environment that the server gets.
func (s *Server) command(ctx context.Context, argv []string, also ...string) (*exec.Cmd, error) {
	cmd, err := host.Command(ctx, s.runner, argv, also...)
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Env = s.Root, append(cmd.Env, s.env...)
	for name, value := range s.Route.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd, nil
}

// utf8Locale returns the variable without which Java and Ruby take file names and sources for ASCII.
func utf8Locale() string {
	if runtime.GOOS == "darwin" {
		return "LC_ALL=en_US.UTF-8"
	}
	return "LC_ALL=C.UTF-8"
}

// output runs a command, and returns what it printed, also if it failed.
func (s *Server) output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Route.Timing.Request)
	defer cancel()
	var printed strings.Builder
	cmd.Stdout = &printed
	err := host.Run(ctx, s.runner, cmd)
	if _, failed := errors.AsType[*exec.ExitError](err); err != nil && !failed {
		return "", err
	}
	return strings.TrimSpace(printed.String()), err
}

// argv returns the command line that runs the server's program.
func (s *Server) argv(args ...string) []string {
	if s.Script {
		return append([]string{s.node, s.Program}, args...)
	}
	return append([]string{s.Program}, args...)
}

// findNode returns the user's default Node.js. In a project, a version manager's shim may choose one that is too old
// for the server, or refuse to run.
func (s *Server) findNode(ctx context.Context) string {
	if cmd, err := s.command(ctx, []string{"node", "--print", "process.execPath"}); err == nil {
		cmd.Dir = filepath.VolumeName(s.Root) + string(filepath.Separator)
		if path, err := s.output(ctx, cmd); err == nil && disk.Exists(path) {
			return path
		}
	}
	return "node"
}

// checkToolchain fails if the compiler that the server relies on does not run. The server itself would start all
// the same, and then refuse every file.
func (s *Server) checkToolchain(ctx context.Context) error {
	argv := map[catalog.Dialect][]string{catalog.Gopls: {"go", "version"}, catalog.Rust: {"cargo", "--version"}}[s.Route.Dialect]
	if argv == nil || s.Route.Env["PATH"] != "" {
		return nil
	}
	cmd, err := s.command(ctx, argv)
	if err != nil {
		return fault.New(fault.Unavailable, "%s needs %s on your PATH. Install that, then try again.", s.Route.ID, argv[0])
	}
	cmd.Env = append(cmd.Env, "GOTOOLCHAIN=local", "GOWORK=off")
	if _, err := s.output(ctx, cmd); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Unavailable, "%s needs %s, which fails in this project. Run `%s` there to see why.", s.Route.ID, argv[0], strings.Join(argv, " "))
	}
	return nil
}
