package proc

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	shellWait      = 20 * time.Second // how long a program's start waits for the shell's first answer
	shellLimit     = 2 * time.Minute  // how long the shell may take; a late answer serves the programs after it
	shellRetry     = time.Minute      // the least time between a failure and the next try
	maxShellOutput = 4 << 20          // how much of the shell's output we keep, counted from its end
)

// terminal holds the environment of the user's terminal. A start at login reads none of the files in which people
// set their PATH, logins and proxies, so we ask their shell.
type terminal struct {
	wait, limit, retry time.Duration
	ready              chan struct{} // closed once programs need wait no longer

	mu       sync.Mutex
	env      []string // nil until the shell has answered
	problem  error    // why it has not
	asking   bool
	failedAt time.Time
}

func newTerminal() *terminal {
	return &terminal{wait: shellWait, limit: shellLimit, retry: shellRetry, ready: make(chan struct{})}
}

// Warm asks the user's shell for its environment in the background, unless it has answered or has only just failed.
func (r *Runner) Warm() {
	t := r.terminal
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.env != nil || t.asking || time.Since(t.failedAt) < t.retry {
		return
	}
	if r.fixed || runtime.GOOS == "windows" { // a Windows login has the whole environment
		t.env = withPath(r.env, r.inheritedPath())
		close(t.ready)
		return
	}
	release := func() {}
	if t.failedAt.IsZero() { // nobody waits for a later try
		t.problem = fmt.Errorf("%s has not finished its start-up files after %v", r.userShell(), t.wait)
		release = sync.OnceFunc(func() { close(t.ready) })
	}
	t.asking = true
	go func() {
		defer release()
		defer time.AfterFunc(t.wait, release).Stop()
		env, err := r.askShell()
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.asking, t.problem = false, err; err == nil {
			t.env = r.merge(env)
			return
		}
		t.failedAt = time.Now()
		r.log.Warn("agents run without the terminal's environment", "error", err)
	}()
}

// awaitShell returns when the shell has answered, or has been waited for long enough.
func (r *Runner) awaitShell(ctx context.Context) error {
	r.Warm()
	select {
	case <-r.terminal.ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ShellProblem says why programs do not get the environment of the user's terminal. It is nil if they do.
func (r *Runner) ShellProblem(ctx context.Context) error {
	if err := r.awaitShell(ctx); err != nil {
		return err
	}
	r.terminal.mu.Lock()
	defer r.terminal.mu.Unlock()
	return r.terminal.problem
}

// bestEnv is the terminal's environment or, while that is not known, ours. It still holds the secrets.
func (r *Runner) bestEnv() []string {
	r.terminal.mu.Lock()
	env := r.terminal.env
	r.terminal.mu.Unlock()
	if env == nil {
		return r.merge(r.env)
	}
	return env
}

// askShell runs the user's shell as a terminal does, and returns the variables that it exports.
func (r *Runner) askShell() ([]string, error) {
	shell, fence := r.userShell(), rand.Text()
	// Every shell can run this line. The fences set its output apart from what the start-up files print.
	line := `/bin/sh -c 'printf ` + fence + `; /usr/bin/env -0 && printf ` + fence + `'`
	args := []string{"-i", "-l", "-c", line}
	switch {
	case strings.HasSuffix(shell, "csh"): // takes -l only as its sole argument
		args = []string{"-i", "-c", line}
	case filepath.Base(shell) == "bash" && runtime.GOOS == "linux":
		// The desktop's login reads the profile and its terminals read .bashrc, which a login shell alone would skip.
		args = []string{"-l", "-c", `exec "$0" -i -c "$1"`, shell, line}
	}
	var out tail
	cmd := exec.Command(shell, args...)
	cmd.Env, cmd.Stdout = r.scrubbed(r.env), &out
	if _, err := os.Stat(r.userHome()); err == nil {
		cmd.Dir = r.userHome() // elsewhere, a tool such as direnv would add one project's variables
	}
	p, err := r.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("%s could not be started: %w", shell, err)
	}
	defer p.Stop()
	select {
	case <-p.Done():
	case <-time.After(r.terminal.limit):
		return nil, fmt.Errorf("%s had not finished its start-up files after %v", shell, r.terminal.limit)
	}
	parts := strings.Split(string(out), fence)
	if len(parts) < 3 {
		return nil, fmt.Errorf("%s ended during its start-up files", shell)
	}
	return strings.Split(strings.TrimSuffix(parts[len(parts)-2], "\x00"), "\x00"), nil
}

// merge makes the environment for programs out of the shell's.
func (r *Runner) merge(shell []string) []string {
	env := slices.DeleteFunc(slices.Clone(shell), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if name == "SSH_AUTH_SOCK" { // an ssh-agent that the start-up files began has ended with the shell
			_, err := os.Stat(value)
			return err != nil
		}
		return slices.Contains([]string{"_", "PWD", "OLDPWD", "SHLVL"}, name)
	})
	for _, entry := range r.env {
		name, value, _ := strings.Cut(entry, "=")
		// What we were given in a terminal is later than the start-up files, as in `HTTPS_PROXY=… linco-tray`.
		if getenv(r.env, "TERM") != "" || name == "SSH_AUTH_SOCK" && getenv(env, name) == "" {
			env = setenv(env, name, value)
		}
	}
	return withPath(env, mergePaths(r.inheritedPath(), filepath.SplitList(getenv(shell, "PATH")), usualFolders(r.userHome())))
}

func (r *Runner) userShell() string {
	if shell := getenv(r.env, "SHELL"); shell != "" {
		return shell
	}
	passwd, _ := os.ReadFile("/etc/passwd") // os/user does not give the shell
	for line := range strings.Lines(string(passwd)) {
		if f := strings.Split(strings.TrimSpace(line), ":"); len(f) == 7 && f[2] == strconv.Itoa(os.Getuid()) && f[6] != "" {
			return f[6]
		}
	}
	return "/bin/sh"
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxShellOutput):]
	return len(p), nil
}
