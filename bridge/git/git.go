// Package git runs the git program, without the hooks, file monitor or network helpers that a repository may name.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Program finds a program on the user's PATH, as agent.Runner's Command does.
type Program func(ctx context.Context, program string, args ...string) (*exec.Cmd, error)

// ErrMissing says that there is no git to run.
var ErrMissing = errors.New("git is not installed")

// Error is a command that failed, with what it said.
type Error struct {
	Code int
	Said string
}

func (e *Error) Error() string { return "git says: " + e.Said }

// ExitCode returns the code of a command that failed, and -1 for any other error.
func ExitCode(err error) int {
	if failed, ok := errors.AsType[*Error](err); ok {
		return failed.Code
	}
	return -1
}

// locators are the variables that would send git to another repository than the folder's.
var locators = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"}

// Run runs a command in a folder, and returns what it printed, less the last line break.
func (p Program) Run(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := p.Feed(ctx, dir, "", args...)
	return strings.TrimSuffix(out, "\n"), err
}

// Feed runs a command with a text as its input, and returns all that it printed.
func (p Program) Feed(ctx context.Context, dir, input string, args ...string) (string, error) {
	cmd, err := p(ctx, "git", append([]string{"--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}, args...)...)
	if errors.Is(err, exec.ErrNotFound) {
		return "", ErrMissing
	} else if err != nil {
		return "", err
	}
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(locators, name)
	}), "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=none", "LC_ALL=C") // a partial clone fetches by itself
	var out strings.Builder
	var said bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &said
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	err = cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &Error{exit.ExitCode(), strings.TrimSpace(cmp.Or(said.String(), out.String()))}
	}
	return out.String(), cmp.Or(ctx.Err(), err)
}
