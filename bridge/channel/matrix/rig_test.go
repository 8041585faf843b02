package matrix

import (
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	mx "linco-tray/app/dev/testkit/matrix"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/command"
)

const (
	ann = "@ann:localhost"

	encrypted, message, reaction = homeserver.Encrypted, homeserver.Message, homeserver.Reaction
)

// rig is the channel between the real hub, with a fake agent, and a real homeserver.
type rig struct {
	*fake.Bridge
	t       *testing.T
	server  *mx.Server
	proxy   *mx.Proxy
	channel *messenger.Channel
	cfg     messenger.Config

	paired, allowed atomic.Pointer[[]string]
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, server: mx.New(t), Bridge: fake.NewBridge(t, fake.HearBytes)}
	t.Parallel()
	r.proxy = r.server.Proxy()
	t.Cleanup(func() { r.Hub.Close() })
	_, login, err := Kind.Check(t.Context(), messenger.Login{"homeserver": r.proxy.URL, "userId": mx.Bot, "password": mx.Password})
	need.Must(t, err)
	r.paired.Store(&[]string{})
	r.allowed.Store(&[]string{})
	r.cfg = messenger.Config{
		Account: mx.Bot[1:], Login: login, Agent: "fake", DataDir: r.Home, Second: 100 * time.Millisecond,
		Paired: func() []string { return *r.paired.Load() }, Allowed: func() []string { return *r.allowed.Load() },
		Agents: func() []messenger.Agent { return []messenger.Agent{{Name: "fake", Label: "Fake"}} },
	}
	for _, c := range command.New(nil, "").Commands(nil) {
		r.cfg.Commands = append(r.cfg.Commands, messenger.Command{Name: c.Name, About: c.About})
	}
	r.attach()
	r.link(channel.Connected)
	return r
}

func (r *rig) attach() {
	r.channel = Kind.New(r.cfg, slog.New(slog.NewTextHandler(r.t.Output(), nil)))
	r.Hub.Attach(r.channel)
}

// adapter stops the channel, and returns its adapter alone, with Ann's private chat.
func (r *rig) adapter() (*bot, messenger.Place) {
	r.Hub.Close()
	b := open(r.cfg)
	r.t.Cleanup(b.Close)
	need.Must(r.t, b.start(r.t.Context()))
	return b, messenger.Private(r.cfg.Paired()[0])
}

// withAnn pairs her, and returns her private chat.
func (r *rig) withAnn() mx.Room {
	phone, id := r.server.Person(ann)
	r.paired.Store(&[]string{id})
	room := phone.Create(mx.Bot).AwaitBot()
	r.echoes(room, "hello")
	return room
}

// echoes also shows that the bot has dealt with all that the room held before.
func (r *rig) echoes(room mx.Room, text string) mx.Message {
	r.t.Helper()
	room.Say(text)
	return room.See("echo: " + text)
}

func (r *rig) link(state channel.LinkState) (detail string) {
	r.t.Helper()
	need.Until(r.t, "the link is "+string(state), func() bool {
		for _, link := range r.Hub.Snapshot().Links {
			if detail = link.Detail; link.ID == r.channel.Info().ID && link.State == state {
				return true
			}
		}
		return false
	})
	return detail
}

// ask has the agent ask to run a command, and returns the request with its message.
func (r *rig) ask(room mx.Room, command string) (approval.Request, mx.Message) {
	r.t.Helper()
	room.Say("run " + command)
	card := room.See(command, "👍 Approve")
	return r.Hub.Snapshot().Requests[0], card
}

func (r *rig) stillOpen() {
	r.t.Helper()
	need.Equal(r.t, len(r.Hub.Snapshot().Requests), 1, "open requests")
}
