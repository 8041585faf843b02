package web

import (
	"bytes"
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/demo"
	"linco-tray/bridge/channel/page"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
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
func (scriptSession) Configure(context.Context, agent.Settings) error { return nil }
func (s scriptSession) Done() <-chan struct{}                         { return s.life.Done() }
func (s scriptSession) Close()                                        { s.end() }

// rig is the server on the real hub.
type rig struct {
	*chat.Hub
	t      *testing.T
	home   string
	agents []agent.Agent
	views  []View
	server *Server

	mu  sync.Mutex
	log bytes.Buffer
}

// newRig serves a page whose first agent is the script, if there is one, and otherwise the demo.
func newRig(t *testing.T, s script, views ...View) *rig {
	r := &rig{t: t, home: t.TempDir(), views: views}
	if s != nil {
		r.agents = append(r.agents, s)
	}
	r.agents = append(r.agents, demo.New(agent.Config{}, agent.System{}))
	r.start(0)
	t.Cleanup(r.stop)
	return r
}

func (r *rig) start(port int) {
	log := slog.New(slog.NewTextHandler(r, &slog.HandlerOptions{Level: slog.LevelDebug}))
	setups := map[string]chat.Setup{}
	for _, a := range r.agents {
		setups[a.Info().Name] = chat.Setup{Agent: a}
	}
	var err error
	r.Hub, err = chat.New(chat.Deps{Home: r.home, UserHome: r.t.TempDir(), Log: log, Commands: command.New(nil, "test").Job}, chat.Config{Agents: setups})
	need.Must(r.t, err)
	chats := page.New(filepath.Join(r.home, "page"), log)
	r.Attach(chats)
	r.server = New(backend{r.Hub, r}, chats, log)
	for _, v := range r.views {
		r.server.AddView(v)
	}
	need.Must(r.t, r.server.Start("127.0.0.1", port))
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

func (b backend) Agents() (infos []agent.Info) {
	for _, a := range b.rig.agents {
		infos = append(infos, a.Info())
	}
	return infos
}
