// Package host is what the language-server manager asks of the program around it, and the rules for
// what may be started and with which environment.
package host

import (
	"context"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"linco-tray/lsp/fault"
)

// Process is a running program with its descendants. Stop returns when all are gone.
type Process = interface {
	Done() <-chan struct{}
	Err() error
	Stop()
}

// Memory returns the bytes that a process and its descendants hold, or 0 if it cannot tell.
func Memory(p Process) int64 {
	if measured, ok := p.(interface{ Memory() int64 }); ok {
		return measured.Memory()
	}
	return 0
}

// Runner finds and starts programs.
type Runner interface {
	LookPath(ctx context.Context, program string) (string, error)
	// Command prepares a program to run with the user's own PATH and environment.
	Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error)
	Start(*exec.Cmd) (Process, error)
}

// Trust is the record of folders whose code may run.
type Trust interface {
	// Trusted reports whether the folder, or one above it, is trusted.
	Trusted(dir string) bool
	// Need raises the question for a folder. It does not wait for the answer, and may be called many times.
	Need(dir string)
}

// Files changes files in spite of a program that holds one briefly, as a virus scanner on Windows does.
type Files interface {
	// RetryWhileHeld repeats an operation for a while, as long as it fails for that reason.
	RetryWhileHeld(operation func() error) error
	// Replace saves a file whole or not at all, in a folder that exists.
	Replace(path string, data []byte, mode fs.FileMode) error
}

// NoGoTelemetry is the variable that keeps Go's tools from starting their telemetry process.
const NoGoTelemetry = "GO_TELEMETRY_CHILD=2"

// Resolve finds a server's executable. It refuses shells, and paths that depend on the working directory.
func Resolve(ctx context.Context, r Runner, command string) (string, error) {
	if !filepath.IsAbs(command) && strings.ContainsAny(command, `/\`) || slices.Contains(strings.Split(filepath.ToSlash(command), "/"), "..") {
		return "", fault.New(fault.Unavailable, "A server's command must be a program's name or an absolute path without \"..\".")
	}
	path, err := r.LookPath(ctx, command)
	if err != nil || !filepath.IsAbs(path) {
		return "", exec.ErrNotFound
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", exec.ErrNotFound
	}
	if isShell(path) || isShell(target) {
		return "", fault.New(fault.Unavailable, "A server's command may not be a shell or a batch file. Name the server's own executable.")
	}
	return path, nil
}

func isShell(path string) bool {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
	switch name {
	case "sh", "ash", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "busybox", "env", "cmd", "powershell", "pwsh":
		return true
	}
	return slices.Contains([]string{".cmd", ".bat", ".ps1"}, filepath.Ext(name))
}

// basicVariables name the user's folders, and those in which version managers keep their programs. None holds a secret.
const basicVariables = "HOME TMPDIR TEMP TMP SYSTEMROOT COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA " +
	"XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME MISE_DATA_DIR MISE_CONFIG_DIR ASDF_DIR ASDF_DATA_DIR VOLTA_HOME " +
	"NODENV_ROOT PYENV_ROOT RBENV_ROOT GEM_HOME GEM_PATH RUSTUP_HOME CARGO_HOME JAVA_HOME DOTNET_ROOT CONDA_PREFIX"

// Command prepares a program with only the basic variables of the user's environment, and the ones named in also.
func Command(ctx context.Context, r Runner, argv []string, also ...string) (*exec.Cmd, error) {
	cmd, err := r.Command(ctx, argv[0], argv[1:]...)
	if err != nil {
		return nil, err
	}
	basic := strings.Fields(basicVariables)
	env := []string{}
	for _, pair := range cmd.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		switch upper := strings.ToUpper(name); {
		case upper == "PATH":
			// The working directory is the project, so a relative entry would run the project's files.
			dirs := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return !filepath.IsAbs(dir) })
			env = append(env, name+"="+strings.Join(dirs, string(filepath.ListSeparator)))
		case slices.Contains(basic, upper) || slices.Contains(also, name):
			env = append(env, pair)
		}
	}
	cmd.Env = env
	return cmd, nil
}

// Getenv returns a variable of a command's environment.
func Getenv(cmd *exec.Cmd, name string) string {
	for _, pair := range slices.Backward(cmd.Environ()) {
		if key, value, _ := strings.Cut(pair, "="); strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// Run runs a command to its end, or until ctx ends. If the program itself fails, the error is an *exec.ExitError.
func Run(ctx context.Context, r Runner, cmd *exec.Cmd) error {
	process, err := r.Start(cmd)
	if err != nil {
		return err
	}
	defer process.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-process.Done():
		return process.Err()
	}
}

// Tail keeps the end of a program's output. It is searched for known causes of failure, and never shown.
type Tail struct {
	mu   sync.Mutex
	last []byte
}

const tailBytes = 8 << 10

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, p[max(0, len(p)-tailBytes):]...)
	t.last = t.last[max(0, len(t.last)-tailBytes):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.last)
}

// Has reports whether the output holds any of the texts.
func (t *Tail) Has(texts ...string) bool {
	kept := t.String()
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(kept, text) })
}
