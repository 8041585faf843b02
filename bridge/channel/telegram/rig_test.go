package telegram

import (
	"bytes"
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

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	tg "linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/status"
)

// second is the channel's. The server's is half as long, so that a busy machine's jitter breaks no limit.
const second = 40 * time.Millisecond

// rig is the channel between the real hub, with fake agents, and the loopback Bot API. Ann is paired.
type rig struct {
	*fake.Bridge
	t       *testing.T
	server  *tg.Server
	ann     tg.Chat
	other   *fake.Agent
	channel *messenger.Channel
	cfg     messenger.Config
	killed  *atomic.Bool
	paired  atomic.Pointer[[]string]
	log     lockedBuffer
}

type lockedBuffer struct {
	mu sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Buffer.String()
}

// prepare makes a rig whose channel is not yet attached.
func prepare(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, server: tg.New(t), other: fake.NewAgent()}
	r.server.Second = second / 2
	r.ann = r.server.Chat(tg.Ann)
	r.Bridge = fake.NewBridge(t, func(b *fake.Bridge) { b.Config.Agents["other"] = chat.Setup{Agent: r.other} })
	r.pair(tg.Ann)
	r.cfg = messenger.Config{
		Account: tg.Username, Login: messenger.Login{"token": tg.Token, "apiUrl": r.server.URL}, Agent: "fake", DataDir: r.Home, Second: second,
		Paired: func() []string { return *r.paired.Load() },
		Agents: func() []messenger.Agent {
			return []messenger.Agent{{Name: "fake", Label: "Fake"}, {Name: "other", Label: "Other"}}
		},
	}
	for _, c := range command.New(nil, "").Commands(nil) {
		r.cfg.Commands = append(r.cfg.Commands, messenger.Command{Name: c.Name, About: c.About})
	}
	r.cfg.Menu = func(string) (menu []messenger.Command) {
		for _, c := range command.New(nil, "").Menu(r.Agent) {
			menu = append(menu, messenger.Command{Name: c.Name, About: c.About})
		}
		return menu
	}
	t.Cleanup(func() {
		if strings.Contains(r.log.String(), tg.Secret) {
			t.Errorf("the token is in the log:\n%s", &r.log)
		} else if t.Failed() {
			t.Logf("log:\n%s", &r.log)
		}
	})
	return r
}

func newRig(t *testing.T) *rig { return prepare(t).attach() }

// withoutDrafts has progress shown in a message, as in a group. Call it before attach.
func (r *rig) withoutDrafts() *rig {
	r.server.NoDrafts = true
	return r
}

func (r *rig) attach() *rig {
	kind, killed := Kind, new(atomic.Bool)
	kind.Open = func(cfg messenger.Config) messenger.Service {
		return mortal{Kind.Open(cfg).(*bot), killed}
	}
	r.killed, r.channel = killed, kind.New(r.cfg, slog.New(slog.NewTextHandler(&r.log, nil)))
	r.Hub.Attach(r.channel)
	return r
}

// mortal sends and changes no message once the bot is killed.
type mortal struct {
	*bot
	killed *atomic.Bool
}

var errKilled = messenger.Rejection("killed")

func (m mortal) Send(ctx context.Context, to messenger.Place, content messenger.Message) (string, error) {
	if m.killed.Load() {
		return "", errKilled
	}
	return m.bot.Send(ctx, to, content)
}

func (m mortal) Edit(ctx context.Context, in messenger.Place, id string, content messenger.Message) error {
	if m.killed.Load() {
		return errKilled
	}
	return m.bot.Edit(ctx, in, id, content)
}

func (r *rig) restart() {
	r.Restart()
	r.attach()
}

func (r *rig) journal() string {
	text, err := os.ReadFile(filepath.Join(r.Home, "journal.jsonl"))
	need.Must(r.t, err)
	return string(text)
}

// kill leaves the journal as it is now, and sends nothing more.
func (r *rig) kill() {
	left := r.journal()
	r.killed.Store(true)
	r.Hub.Close()
	need.Must(r.t, os.WriteFile(filepath.Join(r.Home, "journal.jsonl"), []byte(left), 0o600))
}

func (r *rig) pair(users ...int64) {
	var ids []string
	for _, user := range users {
		ids = append(ids, decimal(user))
	}
	r.paired.Store(&ids)
}

// play has the agent answer every prompt so. Call it before attach.
func (r *rig) play(turn func(ctx context.Context, s *fake.Session, p agent.Prompt)) *rig {
	r.Agent.Script = func(ctx context.Context, s *fake.Session, p agent.Prompt) (bool, error) {
		turn(ctx, s, p)
		return true, ctx.Err()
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

func (r *rig) request() approval.Request {
	r.t.Helper()
	need.Until(r.t, "a request is open", func() bool { return len(r.Hub.Snapshot().Requests) > 0 })
	return r.Hub.Snapshot().Requests[0]
}

// bare waits until a message has lost its buttons, and returns it.
func bare(in tg.Chat, old tg.Message) tg.Message {
	return in.Wait("the buttons to go", func(m tg.Message) bool { return m.ID == old.ID && len(m.Buttons) == 0 })
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if g, w := fmt.Sprintf("%q", fmt.Sprint(got)), fmt.Sprintf("%q", fmt.Sprint(want)); g != w {
		t.Errorf("%s: got %.500s, want %.500s", what, g, w)
	}
}
