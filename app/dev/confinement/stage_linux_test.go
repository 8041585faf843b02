package confinement

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/acp"
	"linco-tray/bridge/agent/claude"
	"linco-tray/bridge/agent/codex"
	"linco-tray/bridge/agent/pi"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/sandbox"
)

type subject struct {
	name    string
	install func() (string, error)
	env     func(program, node, home, modelURL string) ([]string, error)
	build   func(agent.Config, agent.System) agent.Agent
	read    func(path string) model.Step
	variant string
}

// Each variant is an agent under other circumstances.
const (
	withoutBubblewrap = "-without-bubblewrap"
	custom            = "-custom" // defined by its command, as any ACP agent that we know nothing of
)

func (s subject) as(variant string) subject {
	s.variant += variant
	return s
}

func (s subject) is(variant string) bool { return strings.Contains(s.variant, variant) }

func withoutNode(env func(program, home, modelURL string) ([]string, error)) func(_, _, _, _ string) ([]string, error) {
	return func(program, _, home, modelURL string) ([]string, error) { return env(program, home, modelURL) }
}

func reader(tool, key string) func(string) model.Step {
	return func(path string) model.Step { return model.Tool(tool, map[string]any{key: path}) }
}

func subjects() []subject {
	all := slices.Clone(agents)
	for _, s := range agents {
		all = append(all, s.as(withoutBubblewrap))
	}
	opencode, gemini := agents[3].as(custom), agents[4].as(custom)
	return append(all, opencode, gemini, gemini.as(withoutBubblewrap))
}

var agents = []subject{
	{"claude", pinned.Claude, func(program, _, home, url string) ([]string, error) { return pinned.ClaudeEnv(program, home, url), nil }, claude.New, reader("Read", "file_path"), ""},
	{"codex", pinned.Codex, withoutNode(pinned.CodexEnv), codex.New, func(path string) model.Step { return model.Shell("cat " + filepath.Base(path)) }, ""},
	{"pi", pinned.Pi, pinned.PiEnv, pi.New, reader("read", "path"), ""},
	{"opencode", pinned.OpenCode, withoutNode(pinned.OpenCodeEnv), acp.New, reader("read", "filePath"), ""},
	{"gemini", pinned.Gemini, pinned.GeminiEnv, acp.New, reader("read_file", "file_path"), ""},
}

// stage is one agent in one chat and project, whose requests go through the real policy and broker.
type stage struct {
	*conformance.Chat
	subject
	rig    *conformance.Rig
	policy *policy.Policy
	sys    agent.System
	env    []string
	tools  []agent.ToolServer
	mode   atomic.Value
	// modelAsked counts the requests for the host of the model, which the person always allows for the project.
	modelAsked atomic.Int32

	mu     sync.Mutex
	person func(approval.Request) approval.Verdict
	waited []approval.Request
}

// goCacheVariable names a build cache for all agents of a test, so that only the first builds Go's library.
const goCacheVariable = "LINCO_TEST_GOCACHE"

// eachAgent runs a test with each agent, as an ordinary user. The default suite runs only those named as quick.
func eachAgent(t *testing.T, quick string, test func(*testing.T, *stage)) {
	if os.Getenv(goCacheVariable) == "" {
		shared := scratch(t)
		need.Must(t, os.Chmod(shared, 0o777))
		t.Setenv(goCacheVariable, shared)
	}
	for _, subject := range subjects() {
		t.Run(subject.name+subject.variant, func(t *testing.T) {
			if !slices.Contains(strings.Fields(quick), subject.name+subject.variant) {
				need.Slow(t)
			}
			need.Program(t, "bwrap", "bubblewrap")
			program, node := pinned.Must(t, subject.install), ""
			if subject.name == "pi" || subject.name == "gemini" {
				node = pinned.Node(t)
			}
			if ranAsOrdinaryUser(t, program, node) {
				return
			}
			path, system := os.Getenv("PATH"), "/usr/bin:/bin"
			if subject.is(withoutBubblewrap) {
				system = scratch(t)
				need.Must(t, pinned.LinkSystemPrograms(system, "bwrap"))
				if subject.name == "codex" { // it would run bash by this path, which is not the system's and so needs approval
					need.Must(t, os.Remove(filepath.Join(system, "bash")))
				}
			}
			t.Setenv("PATH", system)
			err := sandbox.Unavailable()
			if t.Setenv("PATH", path); err != nil {
				need.Missing(t, "a sandbox: "+err.Error())
			}
			need.Equal(t, sandbox.HasBubblewrap(), !subject.is(withoutBubblewrap))
			t.Setenv("TMPDIR", scratch(t))
			s := &stage{subject: subject}
			s.rig = conformance.NewRig(t, func(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
				env, err := subject.env(program, node, r.Home, r.Model.URL)
				need.Must(t, err)
				s.env = withTools(t, r.Home, system, env)
				return s.env, func(sys agent.System) agent.Agent {
					s.sys, s.policy = sys, &policy.Policy{UserHome: sys.Home, Own: sys.Own}
					cfg := agent.Config{Name: subject.name, AddRuntimeDir: true, NetworkAccess: true}
					if subject.is(custom) {
						cfg.Name, cfg.Bin, cfg.Args = "my-"+subject.name, subject.name, map[string][]string{"opencode": {"acp"}, "gemini": {"--acp"}}[subject.name]
						cfg.Env = map[string]string{
							"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_PTY_INFO": "child_process",
							"OPENCODE_PERMISSION": `{"bash": "ask", "edit": "ask", "webfetch": "ask"}`,
						}
					}
					return subject.build(cfg, sys)
				}
			})
			if subject.is(custom) { // a person has started it before, to log in
				_, err := s.rig.Agent.Check(t.Context())
				need.Must(t, err)
			}
			test(t, s)
		})
	}
}

// withTools gives an agent the system's programs and the toolchains, and keeps those from fetching anything.
func withTools(t *testing.T, home, system string, env []string) []string {
	i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	env[i] = strings.Replace(env[i], "/usr/bin:/bin", system, 1) + ":" + filepath.Dir(need.Program(t, "go", "golang"))
	conformance.WriteFile(t, filepath.Join(home, ".bash_profile"), "export '"+env[i]+"'\n") // Codex runs a login shell, which resets it
	env = append(env, "GORACE=atexit_sleep_ms=0")                                           // this program stands in for each command's shell
	return append(env, "GOCACHE="+os.Getenv(goCacheVariable), "GOTOOLCHAIN=local", "GOPROXY=off", "GOFLAGS=-modcacherw", "CGO_ENABLED=0", "npm_config_offline=false", "npm_config_update_notifier=false",
		"npm_config_audit=false", "npm_config_fund=false", "PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INDEX=1", "CARGO_NET_OFFLINE=true",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.test", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.test")
}

func (s *stage) home(name string) string { return filepath.Join(s.rig.Home, name) }

// project makes a git repository in the home folder.
func (s *stage) project(t *testing.T, name string, files map[string]string) string {
	dir := s.home(name)
	for file, text := range files {
		conformance.WriteFile(t, filepath.Join(dir, file), text)
	}
	if out, err := s.outside(dir, "git init -q -b main && git add -A && git commit -qm first"); err != nil {
		t.Fatal(err, out)
	}
	return dir
}

// outside runs a command as the agent's user would in a terminal.
func (s *stage) outside(dir, command string) (string, error) {
	cmd := exec.Command("/bin/bash", "-c", command)
	cmd.Dir, cmd.Env = dir, s.env
	out, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		out = append(out, failure.Stderr...)
	}
	return string(out), err
}

// open starts the agent in a project. Until answer says otherwise, the person denies whatever waits.
func (s *stage) open(t *testing.T, dir string, mode approval.Mode) {
	opts := agent.Options{
		Settings: agent.Settings{Mode: mode}, Dir: dir, Trusted: true, Tools: s.tools,
		RuntimeDir: paths.Chat(s.policy.Own[0], s.name, "sid_1"), Granted: func() approval.Grants { return s.policy.Grants(dir) },
	}
	need.Must(t, os.MkdirAll(opts.RuntimeDir, 0o700))
	s.mode.Store(mode)
	judge := s.policy.Chat(opts.RuntimeDir, func() approval.Mode { return s.mode.Load().(approval.Mode) })
	broker := approval.NewBroker(func(approval.Record) {}, func() {})
	s.Chat = s.rig.Open(t, opts)
	s.Unlabelled()
	s.answer(func(approval.Request) approval.Verdict { return approval.Deny })
	s.Answer(func(ctx context.Context, r approval.Request) approval.Answer {
		r.Chat, r.Project = "chat", cmp.Or(r.Project, dir)
		ticket := broker.Open(r, judge)
		_, settled := ticket.Settled()
		if _, port, _ := strings.Cut(r.Host, ":"); !settled && s.is(custom) && strings.HasSuffix(s.rig.Model.URL, ":"+port) {
			s.modelAsked.Add(1)
			_ = broker.Answer(ticket.Request.ID, approval.Answer{Verdict: approval.AllowForProject})
		} else if !settled {
			s.mu.Lock()
			s.waited = append(s.waited, ticket.Request)
			verdict := s.person(ticket.Request)
			s.mu.Unlock()
			_ = broker.Answer(ticket.Request.ID, approval.Answer{Verdict: verdict, Origin: approval.Origin{Local: true, Via: "menu"}})
		}
		return ticket.Wait(ctx)
	})
}

func (s *stage) answer(person func(approval.Request) approval.Verdict) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.person = person
}

// taps returns the requests that have waited for the person since the last call.
func (s *stage) taps() []approval.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	waited := s.waited
	s.waited = nil
	return waited
}

// shell is the step that runs a command. Codex would otherwise hand back a slow one while it still runs.
func (s *stage) shell(command string) model.Step {
	if s.name == "codex" {
		return model.Tool("exec_command", map[string]any{"cmd": command, "yield_time_ms": 300_000})
	}
	return model.Shell(command)
}

// run has the agent run commands in one turn, and returns what they printed.
func (s *stage) run(commands ...string) string {
	var steps []model.Step
	for _, command := range commands {
		steps = append(steps, s.shell(command))
	}
	s.Play(append(steps, model.Say("Done."))...)
	var output strings.Builder
	for _, result := range conformance.Emitted[event.ToolResult](s.Host) {
		output.WriteString(result.Output + "\n")
	}
	return output.String()
}

// edit is the step that replaces a whole line of a file.
func (s *stage) edit(path, old, replacement string) model.Step {
	switch s.name {
	case "codex":
		return model.Tool("apply_patch", "*** Begin Patch\n*** Update File: "+path+"\n@@\n-"+old+"\n+"+strings.ReplaceAll(replacement, "\n", "\n+")+"\n*** End Patch")
	case "pi":
		return model.Tool("edit", map[string]any{"path": path, "edits": []map[string]any{{"oldText": old, "newText": replacement}}})
	case "opencode":
		return model.Tool("edit", map[string]any{"filePath": path, "oldString": old, "newString": replacement})
	case "gemini":
		return model.Tool("replace", map[string]any{"file_path": path, "instruction": "Change it.", "old_string": old, "new_string": replacement})
	}
	return model.Tool("Edit", map[string]any{"file_path": path, "old_string": old, "new_string": replacement})
}
