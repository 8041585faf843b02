package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/paths"
)

// EnclosedInstructions tell the model of an agent that runs in the sandbox as a whole.
const EnclosedInstructions = "You and your commands run in a sandbox. You can write only to the project, /tmp and build caches, and not to " +
	"git's config or hooks. You cannot read credentials, and reach other hosts only by HTTP or HTTPS, once the person has allowed the host. " +
	"If something fails for that reason and is needed, ask the person to switch this chat to manual mode."

// enclosure is a whole agent in the sandbox, which then holds whatever the agent does and whether or not it asks.
// Its mounts cannot change while it runs, and nothing can be let out.
type enclosure struct {
	place       *Place
	state       AgentState
	self, agent string // the programs
	mounted     Rules
	files       map[string]os.FileInfo // what was read-only when it started
}

// AgentState says where an agent keeps its login and its conversations.
type AgentState struct {
	Names   []string // that its folders have, as in ~/.NAME and ~/.local/share/NAME
	Folders []string // any others
}

// Enclose changes an agent's command so that it starts in the sandbox. It returns the session's tool servers as the agent
// must then start them: they run outside, where they can reach the app.
func (s *Sandbox) Enclose(cmd *exec.Cmd, state AgentState) (tools []agent.ToolServer, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	e := &enclosure{place: s.Place, state: state, self: self, agent: paths.Real(cmd.Path), files: map[string]os.FileInfo{}}
	s.enclosure, s.proxy.asker, s.proxy.tools = e, "The agent or a command", map[string]func(net.Conn){}
	var keys []string
	for _, tool := range s.opts.Tools {
		key := strings.ToLower(rand.Text())
		keys, s.proxy.tools[key] = append(keys, key), func(conn net.Conn) { s.serveTool(tool, conn) }
	}
	e.mounted = e.rules()
	for _, path := range e.mounted.ReadOnly {
		e.files[path], _ = os.Stat(path)
	}
	prefix, proxy, err := s.system.prepare(s, e.mounted, paths.Real(s.opts.Dir))
	if err != nil {
		return nil, fmt.Errorf("The sandbox could not be set up: %w.", err)
	}
	for i, tool := range s.opts.Tools {
		tools = append(tools, agent.ToolServer{Name: tool.Name, Command: self, Args: []string{toolArgument, strings.TrimPrefix(proxy, "http://"), keys[i]}})
	}
	cmd.Path, cmd.Args = prefix[0], slices.Concat(prefix, []string{cmd.Path}, cmd.Args[1:])
	for name, value := range s.variables(proxy) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.Env = append(cmd.Env, "NODE_USE_ENV_PROXY=1") // or Node's fetch ignores the proxy
	return tools, nil
}

// agentSettings are the names, less their extensions, from which agents take what to run and what to allow.
const agentSettings = " config settings mcp mcp_config mcp-config env permission permissions policies trustedfolders " +
	"hooks plugin plugins extensions skills commands agents bin node_modules venv "

// folders lists the agent's own, but none that holds the home folder or lies in a hidden one.
func (e *enclosure) folders(hidden []string) []string {
	home, folders := e.place.sys.Home, slices.Clone(e.state.Folders)
	base := func(variable, usual string) string {
		return cmp.Or(getenv(e.place.env, variable), filepath.Join(home, usual))
	}
	for _, name := range e.state.Names {
		folders = append(folders, filepath.Join(home, "."+name), filepath.Join(home, "Library", "Application Support", name),
			filepath.Join(base("XDG_DATA_HOME", ".local/share"), name), filepath.Join(base("XDG_STATE_HOME", ".local/state"), name))
	}
	for i, dir := range folders {
		folders[i] = paths.Real(paths.Abs(dir, home, home))
	}
	return slices.DeleteFunc(folders, func(dir string) bool {
		return !isDir(dir) || within(paths.Real(home), dir) || slices.ContainsFunc(hidden, func(path string) bool { return within(dir, path) })
	})
}

// settings lists the settings and programs that are now in those folders.
func (e *enclosure) settings(folders []string) (found []string) {
	for _, dir := range folders {
		for _, path := range matches(dir, "*") {
			stem, _, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(filepath.Base(path), ".")), ".")
			if strings.Contains(agentSettings, " "+stem+" ") && !strings.Contains(filepath.Base(path), setAside) || within(e.agent, path) {
				found = append(found, path)
			}
		}
	}
	return found
}

// rules adds to a command's rules the agent's own folders, all but the settings and programs in them.
func (e *enclosure) rules() Rules {
	r := e.place.Rules()
	folders := e.folders(r.Hidden)
	for _, dir := range folders {
		r.Writable = append(r.Writable, dir)
		// The folder is read-only where the home folder is the project, and its login is hidden from other agents.
		r.ReadOnly = slices.DeleteFunc(r.ReadOnly, func(path string) bool { return path == dir })
		r.Hidden = slices.DeleteFunc(r.Hidden, func(path string) bool { return within(path, dir) && !isDir(path) && !isSocket(path) })
	}
	for _, path := range e.settings(folders) {
		r.protect(path)
	}
	r.Programs = []string{e.self, e.agent}
	return r
}

// Encloses reports whether the agent itself runs in the sandbox.
func (s *Sandbox) Encloses() bool { return s != nil && s.enclosure != nil }

// Outdated reports whether an enclosed agent must restart for the rules to hold.
// A mount also goes when its file is replaced from outside, as git replaces its config.
func (s *Sandbox) Outdated() bool {
	if !s.Encloses() {
		return false
	}
	s.SearchAgain()
	now := s.enclosure.rules()
	return now.Outdates(s.enclosure.mounted) || slices.ContainsFunc(now.ReadOnly, func(path string) bool {
		info, err := os.Stat(path)
		before := s.enclosure.files[path]
		return err == nil && before != nil && !os.SameFile(info, before)
	})
}

// WatchTurn guards the settings that no mount can cover from an enclosed agent, until the function that it returns is called.
func (s *Sandbox) WatchTurn() (end func()) {
	if !s.Encloses() {
		return func() {}
	}
	e, rules := s.enclosure, s.enclosure.rules()
	folders := e.folders(rules.Hidden)
	before := e.settings(folders)
	s.watch.Begin(rules.Absent)
	return func() {
		s.watch.Appeared(slices.DeleteFunc(e.settings(folders), func(path string) bool { return slices.Contains(before, path) }))
		s.watch.Check(true)
	}
}

type enclosedHost struct {
	agent.Host
	watch *Watch
}

func (h enclosedHost) Ask(ctx context.Context, r approval.Request) approval.Answer {
	h.watch.Check(false)
	// The proxy asks about a web tool's host, and the agent's MCP servers run in the sandbox with it.
	r.Sandboxed, r.Enclosed, r.Fetches, r.External = r.Command != "", true, "", false
	answer := h.Host.Ask(ctx, r)
	if answer.Allowed() && answer.Origin.Via != approval.ViaAuto {
		h.watch.Forget(r.Paths)
	}
	return answer
}
