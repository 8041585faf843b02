// Package sandbox has the operating system confine an agent's commands in auto mode, with all that they start.
//
// Place works out the rules, which also serve the agents that have a sandbox of their own. For the others, a Sandbox
// stands in for the shell: the agent runs a script of ours, which asks the session how to run the real shell.
// An agent that cannot be given a shell runs in the sandbox as a whole.
package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/danger"
)

// Outside is the line with which a model asks to run a command outside the sandbox.
const Outside = "# run outside the sandbox"

// Instructions tell the model of the sandbox.
const Instructions = "In auto mode, shell commands run in a sandbox. They can write only to the project, /tmp and build caches, and not to " +
	"git's config or hooks. They cannot read credentials, and reach other hosts only by HTTP or HTTPS, once the person has allowed the host. " +
	"If a command fails for that reason and is needed, run it again with `" + Outside + "` as its first line. The person is then asked."

// guard begins a command that must be confined. Should an agent ever bypass our shell, the command does not run.
const (
	insideVariable = "LINCO_SANDBOXED"
	guard          = "typeset -p " + insideVariable + " >/dev/null || exit 126" // built into bash and zsh, so it starts no process
)

// ErrNoNamespaces is wrapped by Unavailable's error where an agent's own sandbox cannot work either.
var ErrNoNamespaces = errors.New("This system refused the user namespaces that a sandbox needs")

// Unavailable says why commands cannot be confined on this computer, and how to mend that. It is nil if they can.
var Unavailable = sync.OnceValue(probe)

// PlaceOf describes where a session's commands run. env is the agent's environment.
func PlaceOf(sys agent.System, opts agent.Options, env []string) *Place {
	p := &Place{sys: sys, opts: opts, env: env}
	p.repositories.git = sys.Runner.Command
	p.MoveTo(opts.Dir)
	return p
}

// Sandbox confines one session's commands. They share a network, a /tmp and their processes, so that a later one can
// use or end a server that an earlier one left running. A nil Sandbox confines nothing, and never claims to.
type Sandbox struct {
	*Place
	// EveryCommand is for an agent whose commands cannot be changed, so that Guarded is of no use. Set it before any runs.
	// In auto mode, whatever then reaches the shell is confined unless a person has approved it.
	EveryCommand bool

	scripts   string // the folder of the stand-ins for shells
	shells    *shellServer
	proxy     *proxy
	watch     Watch
	enclosure *enclosure // set before anything runs, if at all

	mu       sync.Mutex
	closed   bool
	auto     bool
	answered map[string]bool // commands that are about to run, and whether confined
	system   system
}

// Open prepares a session's sandbox, which starts with the first command that needs it. It returns nil on systems that
// have none, and for a session that belongs to no chat.
func Open(sys agent.System, opts agent.Options, host agent.Host, env []string) (*Sandbox, error) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" || opts.RuntimeDir == "" {
		return nil, nil
	}
	s := &Sandbox{Place: PlaceOf(sys, opts, env), watch: Watch{Host: host}, auto: opts.Mode == approval.Auto, answered: map[string]bool{}}
	s.proxy = newProxy(host, opts.Grants)
	s.scripts = filepath.Join(sys.Dir, "shells-"+rand.Text())
	err := errors.Join(os.MkdirAll(s.scripts, 0o700), renewTemp(s.Temp()))
	if err == nil {
		s.shells, err = serveShells(s)
	}
	if err != nil {
		return nil, fmt.Errorf("The sandbox could not be set up: %w. Check the computer's disk space and permissions.", err)
	}
	return s, nil
}

// Configure is called before each turn and when the mode changes. Answers that were for once end with it.
func (s *Sandbox) Configure(mode approval.Mode) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switched := s.auto != (mode == approval.Auto)
	s.auto = mode == approval.Auto
	// A switch may come between auto mode's answer and the command's start.
	maps.DeleteFunc(s.answered, func(_ string, confined bool) bool { return !confined || !switched })
	s.proxy.forget()
	s.SearchAgain()
}

// Around returns the host for an adapter that will confine a command whenever the answer says so.
func (s *Sandbox) Around(host agent.Host) agent.Host {
	if s == nil {
		return host
	}
	if s.Encloses() {
		return enclosedHost{host, &s.watch}
	}
	return confiningHost{host, s}
}

type confiningHost struct {
	agent.Host
	sandbox *Sandbox
}

func (h confiningHost) Ask(ctx context.Context, r approval.Request) approval.Answer {
	s := h.sandbox
	if r.Command != "" && Unavailable() == nil {
		r.Unsandboxed = r.Unsandboxed || strings.HasPrefix(strings.TrimSpace(r.Command), Outside)
		r.Sandboxed = !r.Unsandboxed
	}
	if r.Command == "" && r.Diff != "" && s.gitRuns(r.Paths) {
		r.Dangers = append(slices.Clip(r.Dangers), danger.Later)
	}
	answer := h.Host.Ask(ctx, r)
	if !answer.Allowed() {
		return answer
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Command != "" && s.EveryCommand {
		s.answered[strings.TrimSpace(r.Command)] = answer.Confined
	}
	if answer.Origin.Via != approval.ViaAuto { // what a person approves may create settings
		s.watch.Check(true)
	}
	return answer
}

// Guarded returns a command in the form that our shell confines, and that no other shell runs.
func Guarded(command string) string { return guard + "\n" + command }

// confines decides for a script that has reached our shell. The caller holds the lock.
func (s *Sandbox) confines(script string) bool {
	if !s.EveryCommand {
		return strings.Contains(script, guard)
	}
	// Agents wrap a command in lines of their own. The longest match counts, or a confined command could quote an approved one.
	match := ""
	for command := range s.answered {
		if len(command) > len(match) && strings.Contains(script, command) {
			match = command
		}
	}
	confined, asked := s.answered[match]
	if !confined {
		delete(s.answered, match) // an approval is for one run
	}
	return confined || !asked && s.auto && Unavailable() == nil
}

// givesCommand reports whether a shell's argument is the option -c, alone or among others as in -lc.
func givesCommand(arg string) bool {
	letters, isOption := strings.CutPrefix(arg, "-")
	return isOption && !strings.HasPrefix(letters, "-") && strings.Contains(letters, "c")
}

// launch says how to run a shell that the agent has asked for.
func (s *Sandbox) launch(call shellCall) (shellLaunch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path := slices.DeleteFunc(filepath.SplitList(getenv(call.Env, "PATH")), func(dir string) bool { return dir == s.scripts })
	env := map[string]string{"PATH": strings.Join(path, string(filepath.ListSeparator))}
	if s.EveryCommand {
		env["TMPDIR"] = getenv(s.env, "TMPDIR") // as it was before the adapter pointed the agent at Temp
	}
	if !slices.ContainsFunc(call.Args, givesCommand) || !s.confines(strings.Join(call.Args[1:], " ")) {
		return shellLaunch{Env: env}, nil
	}
	if s.closed {
		return shellLaunch{}, errors.New("the session has ended")
	}
	rules := s.Rules()
	prefix, proxy, err := s.system.prepare(s, rules, call.Dir)
	if err != nil {
		return shellLaunch{}, err
	}
	s.watch.Begin(rules.Absent)
	maps.Copy(env, s.variables(proxy))
	return shellLaunch{Prefix: prefix, Env: env}, nil
}

// variables are those that a confined program gets. An empty one is to be removed.
func (s *Sandbox) variables(proxy string) map[string]string {
	env := map[string]string{insideVariable: "1", "TMPDIR": s.system.temp(s)}
	for name, value := range map[string]string{"http_proxy": proxy, "https_proxy": proxy, "all_proxy": "", "no_proxy": "localhost,127.0.0.1,::1,0.0.0.0"} {
		env[name], env[strings.ToUpper(name)] = value, value
	}
	return env
}

// finished is called when a confined command has ended. It returns what to add to the command's output.
func (s *Sandbox) finished() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watch.Check(s.system.idle())
}

// Busy reports whether anything is known to run in the sandbox. An enclosed agent and its servers do not count.
func (s *Sandbox) Busy() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Encloses() {
		return s.system.hasJobs()
	}
	return !s.system.idle()
}

// Close ends all that runs in the sandbox.
func (s *Sandbox) Close() {
	if s == nil {
		return
	}
	s.shells.close()
	s.proxy.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.system.close()
		s.watch.Check(true)
		_ = os.RemoveAll(s.scripts)
	}
}
