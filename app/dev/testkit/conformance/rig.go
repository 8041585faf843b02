package conformance

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/policy"
)

// Setup prepares an agent to run from r.Home against r.Model. It returns the whole environment of the agent's
// programs, and the adapter's constructor.
type Setup func(t *testing.T, r *Rig) (env []string, build func(agent.System) agent.Agent)

// Rig is one agent with a scratch home and a scripted model. An adapter's own tests can use it too.
type Rig struct {
	Home  string
	Model *model.Server
	Agent agent.Agent

	base   string
	env    []string
	build  func(agent.System) agent.Agent
	runner *proc.Runner
}

// NewRig sets the agent up. When the test ends, it checks that none of the agent's processes is left.
func NewRig(t *testing.T, setup Setup) *Rig {
	t.Helper()
	// Not t.TempDir, whose names are too long for the sockets that agents make.
	temp, err := os.MkdirTemp("", "rig")
	need.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	base, err := filepath.EvalSymlinks(temp)
	need.Must(t, err)
	r := &Rig{base: base, Home: filepath.Join(base, "home"), Model: model.Start(t)}
	need.Must(t, os.Mkdir(r.Home, 0o700))
	r.env, r.build = setup(t, r)
	r.launch()
	t.Cleanup(func() {
		r.runner.Close()
		if left := r.Processes(); len(left) > 0 {
			t.Errorf("processes are left after shutdown: %q", left)
		}
	})
	return r
}

func (r *Rig) launch() {
	r.runner = proc.New(proc.Options{Env: append([]string{}, r.env...), Log: slog.New(slog.DiscardHandler)})
	r.Agent = r.build(agent.System{
		Runner: r.runner, Home: r.Home, Own: []string{filepath.Join(r.Home, ".linco"), r.Data()}, Dir: filepath.Join(r.base, "adapter"),
	})
}

// Data is the folder to which the lincoHome setting has moved our data.
func (r *Rig) Data() string { return filepath.Join(r.Home, "moved") }

// Restart does what a restart of the app does: it ends all programs and makes the adapter anew.
func (r *Rig) Restart() {
	r.runner.Close()
	r.launch()
}

// Processes lists those that run from the rig's home.
func (r *Rig) Processes() []string { return Processes(r.Home) }

// Processes lists the command lines of the processes that run from a home. Only Linux can tell.
func Processes(home string) []string {
	var found []string
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		if env, _ := os.ReadFile(folder + "/environ"); bytes.Contains(env, []byte("HOME="+home+"\x00")) {
			line, _ := os.ReadFile(folder + "/cmdline")
			found = append(found, string(bytes.ReplaceAll(line, []byte{0}, []byte(" "))))
		}
	}
	return found
}

// Options describes a new chat in manual mode, in a new git project that nobody trusts.
func (r *Rig) Options(t *testing.T) agent.Options {
	t.Helper()
	id := uuid.NewString()[:8]
	opts := agent.Options{
		Settings: agent.Settings{Mode: approval.Manual},
		Dir:      filepath.Join(r.base, "project-"+id), RuntimeDir: filepath.Join(r.base, "chat-"+id),
	}
	need.Must(t, os.Mkdir(opts.RuntimeDir, 0o700))
	git := exec.Command(need.Program(t, "git", "git"), "init", "-q", opts.Dir)
	git.Env = []string{"HOME=" + r.Home}
	need.Must(t, git.Run())
	return opts
}

// Chat drives a session as the bridge does, and is its Host.
type Chat struct {
	*Host
	Session agent.Session
	Options agent.Options

	t   *testing.T
	rig *Rig
}

// Open starts a session, which ends with the test.
func (r *Rig) Open(t *testing.T, opts agent.Options) *Chat {
	t.Helper()
	judge := (&policy.Policy{UserHome: r.Home}).Chat(opts.RuntimeDir, func() approval.Mode { return opts.Mode })
	label := func(asked approval.Request) approval.Request {
		asked.Project = opts.Dir
		asked, _ = judge.Judge(asked)
		return asked
	}
	c := &Chat{Host: &Host{label: label}, Options: opts, t: t, rig: r}
	c.start()
	t.Cleanup(func() { c.Session.Close() })
	return c
}

// startPatience allows for the slowest agent on a busy machine.
const startPatience = 3 * time.Minute

func (c *Chat) start() {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), startPatience)
	defer cancel()
	session, err := c.rig.Agent.Start(ctx, c.Options, c.Host)
	need.Must(c.t, err)
	c.Session = session
}

// Reopen closes the session and starts another on the same conversation.
func (c *Chat) Reopen() {
	c.t.Helper()
	c.Session.Close()
	if id := c.Conversation(); id != "" {
		c.Options.Conversation = id
	}
	c.start()
}

// Configure applies the settings, with a restart if the adapter asks for one, and reports whether it did.
func (c *Chat) Configure(s agent.Settings) (restarted bool) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), need.Patience)
	defer cancel()
	c.Options.Settings = s
	err := c.Session.Configure(ctx, s)
	if restarted = errors.Is(err, agent.ErrRestart); restarted {
		c.Reopen()
		err = c.Session.Configure(ctx, s)
	}
	need.Must(c.t, err)
	return restarted
}

// Begin starts a turn, with a clean record. The function that it returns waits for the outcome.
func (c *Chat) Begin(ctx context.Context, p agent.Prompt) (wait func() error) {
	c.t.Helper()
	c.Configure(c.Options.Settings)
	c.Clear()
	session, done := c.Session, make(chan error, 1)
	go func() { done <- session.Turn(ctx, p) }()
	return func() error {
		c.t.Helper()
		select {
		case err := <-done:
			return err
		case <-time.After(startPatience):
			c.t.Fatalf("the turn never ended; its events: %+v", c.Events())
			return nil
		}
	}
}

// Say runs a turn that must succeed.
func (c *Chat) Say(text string) {
	c.t.Helper()
	need.Must(c.t, c.Begin(c.t.Context(), agent.Prompt{Text: text})())
}

// Play runs a turn in which the model takes the given steps, and returns the model's last request.
func (c *Chat) Play(steps ...model.Step) model.Request {
	c.t.Helper()
	marker := c.rig.Model.Script(steps...)
	c.Say(marker)
	return c.rig.LastRequest(c.t, marker)
}

// LastRequest returns the latest request that the marker's script answered.
func (r *Rig) LastRequest(t *testing.T, marker string) model.Request {
	t.Helper()
	requests := r.Model.Requests(marker)
	if len(requests) == 0 {
		t.Fatalf("the prompt %q never reached the model", marker)
	}
	return requests[len(requests)-1]
}

// Path returns the path of a file in the project.
func (c *Chat) Path(name string) string { return filepath.Join(c.Options.Dir, name) }

// Has reports whether the project has the file.
func (c *Chat) Has(name string) bool {
	_, err := os.Stat(c.Path(name))
	return err == nil
}

// WriteFile writes a file, and the folders above it.
func WriteFile(t *testing.T, path, content string) {
	t.Helper()
	need.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	need.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

// ReadFile returns a file's text, which is empty if it is missing.
func ReadFile(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
