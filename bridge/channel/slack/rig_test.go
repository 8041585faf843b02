package slack

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	kit "linco-tray/app/dev/testkit/slack"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
	"linco-tray/bridge/status"
)

// second is the channel's. The server's is half as long, so that a busy machine's jitter breaks no limit.
const second = 20 * time.Millisecond

// rig is the channel between the real hub, with a fake agent, and the loopback Slack. Ann is paired.
type rig struct {
	*fake.Bridge
	t               *testing.T
	server          *kit.Server
	ann             kit.Chat
	channel         *messenger.Channel
	cfg             messenger.Config
	log             *slog.Logger
	silence         time.Duration
	paired, allowed atomic.Pointer[[]string]
}

func login(server *kit.Server) messenger.Login {
	return messenger.Login{"botToken": kit.BotToken, "appToken": kit.AppToken, "apiUrl": server.URL}
}

// prepare makes a rig whose channel is not yet attached.
func prepare(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, server: kit.New(t), silence: need.Patience}
	r.server.Second, r.server.Page = second/2, 3
	r.ann, r.Bridge = r.server.Chat(kit.Ann), fake.NewBridge(t, fake.HearBytes)
	r.paired.Store(&[]string{kit.Ann})
	r.allowed.Store(&[]string{})
	r.cfg = messenger.Config{
		Account: kit.BotName, Login: login(r.server), Agent: "fake", DataDir: r.Home, Second: second,
		Paired: func() []string { return *r.paired.Load() }, Allowed: func() []string { return *r.allowed.Load() },
		Agents: func() []messenger.Agent { return []messenger.Agent{{Name: "fake", Label: "Fake"}} },
	}
	for _, c := range command.New(nil, "").Commands(nil) {
		r.cfg.Commands = append(r.cfg.Commands, messenger.Command{Name: c.Name})
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	need.Must(t, err)
	r.log = slog.New(slog.NewTextHandler(file, nil))
	t.Cleanup(func() {
		file.Close()
		if text, _ := os.ReadFile(file.Name()); strings.Contains(string(text), kit.Secret) {
			t.Errorf("a token is in the log:\n%s", text)
		} else if t.Failed() {
			t.Logf("log:\n%s", text)
		}
	})
	return r
}

func newRig(t *testing.T) *rig { return prepare(t).connect() }

func (r *rig) attach() {
	kind := Kind
	kind.Open = func(cfg messenger.Config) messenger.Service {
		b := open(cfg)
		b.silence = r.silence
		return b
	}
	r.channel = kind.New(r.cfg, r.log)
	r.Hub.Attach(r.channel)
}

func (r *rig) connect() *rig {
	r.attach()
	r.link(channel.Connected)
	return r
}

// away does something while the app is not running.
func (r *rig) away(do func()) {
	r.Restart()
	r.server.Cut()
	do()
	r.connect()
}

// answer has the agent answer every prompt with a text. Call it before connect.
func (r *rig) answer(text string) *rig {
	r.Agent.Script = func(_ context.Context, s *fake.Session, _ agent.Prompt) (bool, error) {
		s.Emit(event.Text{Delta: text})
		return true, nil
	}
	return r
}

func (r *rig) link(state channel.LinkState) (found status.Link) {
	r.t.Helper()
	need.Until(r.t, "the link is "+string(state), func() bool {
		for _, link := range r.Hub.Snapshot().Links {
			if link.ID == r.channel.Info().ID && link.State == state {
				found = link
				return true
			}
		}
		return false
	})
	return found
}

// echo proves that all before it in a chat has been dealt with.
func echo(in kit.Chat, text string) {
	in.Say(text)
	in.See("echo: " + text)
}
