// Package stdio holds what the adapters of line-speaking programs share: finding and starting the program,
// reading and writing its lines, and telling why it ended.
package stdio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"sync"
	"time"

	"golang.org/x/mod/semver"

	"linco-tray/bridge/agent"
)

const (
	outputTimeout = time.Minute // some agents take 20 s to print their version on a busy machine
	maxOutput     = 16 << 20
)

// Program is an agent's executable, with the words for when it cannot be used.
type Program struct {
	Runner  agent.Runner
	Label   string            // for people: "Claude Code"
	Bin     string            // a name on PATH, or a path
	Env     map[string]string // added to the runner's environment
	Dir     string            // the folder to run in, until the caller sets another; empty means ours
	Install string            // the command that installs or updates it; may be empty
	Oldest  string            // the oldest version that works, such as "2.1.0"; may be empty
}

// notInstalled reads as a plain sentence and still matches exec.ErrNotFound.
type notInstalled string

func (e notInstalled) Error() string { return string(e) }
func (notInstalled) Unwrap() error   { return exec.ErrNotFound }

// Command finds the program. If it is missing, the error says how to install it and wraps exec.ErrNotFound.
func (p Program) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	cmd, err := p.Runner.Command(ctx, p.Bin, args...)
	if errors.Is(err, exec.ErrNotFound) {
		return nil, notInstalled(fmt.Sprintf("%s is not installed: %s was not found. Install it%s, or give its path in config.json.", p.Label, p.Bin, p.how()))
	}
	if err != nil {
		return nil, fmt.Errorf("%s could not be started: %w", p.Label, err)
	}
	cmd.Dir, cmd.Env = p.Dir, p.withOwnEnv(cmd.Env)
	return cmd, nil
}

func (p Program) how() string {
	if p.Install == "" {
		return ""
	}
	return " with `" + p.Install + "`"
}

// Output runs the program to its end and returns what it printed, also when it failed.
func (p Program) Output(ctx context.Context, args ...string) ([]byte, error) {
	cmd, err := p.Command(ctx, args...)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	conn, err := p.Start(cmd, Handler{Line: func(line []byte) {
		if out.Len() < maxOutput {
			out.Write(line)
			out.WriteByte('\n')
		}
	}})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	_ = conn.stdin.Close()
	select {
	case <-conn.Done():
		if conn.proc.Err() != nil {
			return out.Bytes(), conn.Err()
		}
		return out.Bytes(), nil
	case <-time.After(outputTimeout):
		return nil, fmt.Errorf("%s did not answer within a minute. Run `%s` in a terminal to see why.", p.Label, p.Bin)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

var versionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+\.\d+\.\d+`) })

// Version runs `--version`. A version that is too old is returned together with the error of Supports.
func (p Program) Version(ctx context.Context) (string, error) {
	out, err := p.Output(ctx, "--version")
	if err != nil {
		return "", err
	}
	version := string(versionPattern().Find(out))
	if version == "" {
		return "", fmt.Errorf("`%s --version` printed no version. Check that this program is %s.", p.Bin, p.Label)
	}
	return version, p.Supports(version)
}

// Supports refuses a version that is older than Oldest. One that it cannot read passes.
func (p Program) Supports(version string) error {
	if v := "v" + versionPattern().FindString(version); semver.IsValid(v) && semver.Compare(v, "v"+p.Oldest) < 0 {
		return fmt.Errorf("%s %s is too old: %s or later is needed. Update it%s.", p.Label, version, p.Oldest, p.how())
	}
	return nil
}

// OrTooOld explains a failed start by the program's age, if it is too old: an old version lacks our flags.
func (p Program) OrTooOld(ctx context.Context, err error) error {
	if p.Oldest == "" {
		return err
	}
	if version, old := p.Version(ctx); version != "" && old != nil {
		return old
	}
	return err
}
