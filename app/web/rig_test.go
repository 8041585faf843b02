package web

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/demo"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/page"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
	"linco-tray/bridge/status"
)

// script is an agent whose turns the test writes.
type script func(ctx context.Context, host agent.Host, p agent.Prompt) error

func (script) Info() agent.Info                      { return agent.Info{Name: "script", Label: "Script"} }
func (script) Check(context.Context) (string, error) { return "", nil }
func (s script) Start(_ context.Context, _ agent.Options, host agent.Host) (agent.Session, error) {
	life, end := context.WithCancel(context.Background())
	return scriptSession{s, host, life, end}, nil
}

type scriptSession struct {
	script script
	host   agent.Host
	life   context.Context
	end    func()
}

func (s scriptSession) Turn(ctx context.Context, p agent.Prompt) error {
	return s.script(ctx, s.host, p)
}
func (scriptSession) Steer(context.Context, agent.Prompt) error       { return nil }
func (scriptSession) Configure(context.Context, agent.Settings) error { return nil }
func (s scriptSession) Done() <-chan struct{}                         { return s.life.Done() }
func (s scriptSession) Close()                                        { s.end() }

// rig is the server on the real hub.
type rig struct {
	*chat.Hub
	t         *testing.T
	home      string
	agents    []agent.Agent
	views     []View
	server    *Server
	recent    []string // the projects on offer
	terminals []status.Terminal

	mu        sync.Mutex
	log       bytes.Buffer
	trusted   []string
	decisions []approval.Record
}

// newRig serves a page whose first agent is the script, if there is one, and otherwise the demo.
func newRig(t *testing.T, s script, views ...View) *rig {
	r := &rig{t: t, home: t.TempDir(), views: views}
	if s != nil {
		r.agents = append(r.agents, &s)
	}
	r.agents = append(r.agents, demo.New(agent.Config{}, agent.System{}))
	r.start(0)
	t.Cleanup(r.stop)
	return r
}

func (r *rig) start(port int) {
	r.open()
	need.Must(r.t, r.server.Start("127.0.0.1", port))
}

// open starts all but the server.
func (r *rig) open() {
	log := slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug}))
	setups := map[string]chat.Setup{}
	for _, a := range r.agents {
		setups[a.Info().Name] = chat.Setup{Agent: a}
	}
	var err error
	r.Hub, err = chat.New(chat.Deps{Home: r.home, UserHome: r.t.TempDir(), Log: log, Audit: r.record, Commands: command.New(nil, "test").Job}, chat.Config{Agents: setups})
	need.Must(r.t, err)
	chats := page.New(filepath.Join(r.home, "page"), log)
	r.Attach(chats)
	r.server = New(backend{r.Hub, r}, chats, log)
	for _, v := range r.views {
		r.server.AddView(v)
	}
}

func (r *rig) record(decision approval.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.decisions = slices.Concat([]approval.Record{decision}, r.decisions)
}

// project makes a folder for a chat to work in.
func (r *rig) project(name string) string {
	dir := filepath.Join(r.t.TempDir(), name)
	need.Must(r.t, os.Mkdir(dir, 0o700))
	return dir
}

func (r *rig) stop() {
	r.server.Stop()
	r.Close()
}

func (r *rig) port() int { return int(r.server.current().address.Port()) }

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

// files lists what the chats' folders hold at a pattern below one of them.
func (r *rig) files(pattern string) []string {
	found, _ := filepath.Glob(filepath.Join(r.home, "*", "sessions", "*", pattern))
	return found
}

type backend struct {
	*chat.Hub
	rig *rig
}

func (b backend) KeyFile() string { return filepath.Join(b.rig.home, "page", "key") }

func (b backend) LatestChanges(_, _ string) string          { return "" }
func (b backend) Roster() *chat.Roster                      { return b.Hub.Roster(nil) }
func (b backend) StopTerminal(string)                       {}
func (b backend) Terminals() []status.Terminal              { return b.rig.terminals }
func (b backend) Projects(context.Context, string) []string { return b.rig.recent }

func (b backend) Commands(channel.Address) []event.Option {
	options := []event.Option{{Command: "/review", Label: "/review [PR]", Description: "Review a pull request"}}
	for _, c := range command.New(nil, "test").Commands(b.rig.agents[0]) {
		options = append(options, event.Option{Command: "/" + c.Name, Label: "/" + c.Name + " " + c.Args, Description: c.About})
	}
	return options
}

func (b backend) Trusted(dir string) bool {
	b.rig.mu.Lock()
	defer b.rig.mu.Unlock()
	return slices.Contains(b.rig.trusted, dir)
}

func (b backend) Trust(dir string, _ approval.Origin) error {
	defer b.Changed()
	b.rig.mu.Lock()
	defer b.rig.mu.Unlock()
	b.rig.trusted = append(b.rig.trusted, dir)
	return nil
}

func (b backend) Decisions() ([]approval.Record, error) {
	b.rig.mu.Lock()
	defer b.rig.mu.Unlock()
	return b.rig.decisions, nil
}

func (b backend) Agents() (infos []agent.Info) {
	for _, a := range b.rig.agents {
		infos = append(infos, a.Info())
	}
	return infos
}
