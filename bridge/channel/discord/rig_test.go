package discord

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	dc "linco-tray/app/dev/testkit/discord"
	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
	"linco-tray/bridge/safefile"
)

const second = 20 * time.Millisecond

// TestMain keeps every test on loopback, which no proxy is asked for.
func TestMain(m *testing.M) {
	var escaped sync.Map
	fence, stop := dc.Fence(func(host string) { escaped.Store(host, true) })
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		os.Setenv(name, fence)
	}
	os.Setenv("NO_PROXY", "localhost")
	code := m.Run()
	stop()
	for host := range escaped.Range {
		fmt.Println("a test tried to reach", host)
		code = 1
	}
	os.Exit(code)
}

// rig is the channel between the real hub, with a fake agent, and the loopback Discord. Ann is paired.
type rig struct {
	*fake.Bridge
	t               *testing.T
	server          *dc.Server
	ann             dc.Chat
	channel         *messenger.Channel
	cfg             messenger.Config
	paired, allowed atomic.Pointer[[]string]
	log             *os.File
}

// prepare makes a rig whose channel is not yet attached.
func prepare(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, server: dc.New(t)}
	var err error
	r.log, err = os.Create(filepath.Join(t.TempDir(), "log"))
	need.Must(t, err)
	t.Cleanup(func() {
		r.log.Close()
		if log, _ := os.ReadFile(r.log.Name()); strings.Contains(string(log), dc.Secret) || t.Failed() {
			t.Errorf("the test failed, or the token is in the log:\n%s", log)
		}
	})
	r.server.Second, r.ann, r.Bridge = second, r.server.Chat(dc.Ann), fake.NewBridge(t, fake.HearBytes)
	r.paired.Store(&[]string{dc.Ann})
	r.allowed.Store(new([]string))
	r.cfg = messenger.Config{
		Account: dc.Username, Login: r.login(), Agent: "fake", DataDir: r.Home, Second: second,
		Paired: func() []string { return *r.paired.Load() }, Allowed: func() []string { return *r.allowed.Load() },
		Agents: func() []messenger.Agent { return []messenger.Agent{{Name: "fake", Label: "Fake"}} },
	}
	for _, c := range command.New(nil, "").Commands(nil) {
		r.cfg.Commands = append(r.cfg.Commands, messenger.Command{Name: c.Name, About: c.About})
	}
	return r
}

func (r *rig) login() messenger.Login {
	return messenger.Login{"token": dc.Token, "apiUrl": r.server.URL}
}

func newRig(t *testing.T) *rig { return prepare(t).start() }

func (r *rig) attach() {
	r.channel = Kind.New(r.cfg, slog.New(slog.NewTextHandler(r.log, nil)))
	r.Hub.Attach(r.channel)
}

func (r *rig) start() *rig {
	r.attach()
	r.link(channel.Connected)
	return r
}

// stop ends the app for so long that Discord forgets its session.
func (r *rig) stop() {
	r.Restart()
	r.server.Expire()
}

// awaySince makes the stopped bot look as if it had been off for a while.
func (r *rig) awaySince(age time.Duration) {
	saved := fmt.Appendf(nil, `{"since":%d}`, time.Now().Add(-age).UnixMicro())
	need.Must(r.t, safefile.WriteFile(filepath.Join(r.Home, name, dc.BotID+".cursor.json"), saved))
}

// answers has the agent give one answer to every prompt. Call it before start.
func (r *rig) answers(text string) *rig {
	r.Agent.Script = func(_ context.Context, s *fake.Session, _ agent.Prompt) (bool, error) {
		s.Emit(event.Text{Delta: text})
		return true, nil
	}
	return r
}

// link waits for a state, and returns what is said of it.
func (r *rig) link(state channel.LinkState) (detail string) {
	r.t.Helper()
	need.Until(r.t, "the link is "+string(state), func() bool {
		for _, link := range r.Hub.Snapshot().Links {
			if link.ID == r.channel.Info().ID && link.State == state {
				detail = link.Detail
				return true
			}
		}
		return false
	})
	return detail
}

// echo has a prompt answered, which also shows that all before it has been taken.
func echo(in dc.Chat, text string) dc.Message {
	in.Say(text)
	return in.See("echo: " + text)
}

func count(in dc.Chat, text string) (n int) {
	for _, m := range in.Messages() {
		if strings.Contains(m.Text, text) {
			n++
		}
	}
	return n
}
