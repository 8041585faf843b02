package linco

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
)

func TestPresenceAndLastWords(t *testing.T) {
	r := start(t)
	turn, reply := r.prompt("s")
	reply.Send(done("bye"))
	r.stop(channel.ErrReload)
	need.Equal(t, turn.Wait().Text, "bye", "reply")
	offline := r.server.WaitFrame("offline presence", func(f platform.Frame) bool { return f.Str("status") == "offline" })
	need.Equal(t, offline.Str("reason"), "config_reload", "reason")
	online := r.server.Frames()[0]
	need.Equal(t, online.Type()+" "+online.Str("status"), "presence_event online", "first frame")
	need.Equal(t, online.Fields["device"].(map[string]any)["id"], "linco-1", "device")
}

func TestUnsafeOrIncompleteSettingsNeverDial(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"not encrypted":           func(c *Config) { c.AllowInsecure = false },
		"no appId":                func(c *Config) { c.AppSecret = "" },
		"has no address":          func(c *Config) { c.Channel, c.URL = "other", "" },
		"not a WebSocket address": func(c *Config) { c.URL += "%zz?token=" + c.AppSecret },
	} {
		r := prepare(t, change).run()
		if detail := r.waitState(channel.Rejected); !strings.Contains(detail, want) || strings.Contains(detail, platform.AppSecret) {
			t.Errorf("%q should say %q, and no secret", detail, want)
		}
		need.Equal(t, len(r.server.Dials()), 0, "dials")
	}
}

func TestEndpointReplacesOldCredentials(t *testing.T) {
	got, _ := Config{URL: "wss://h/p?appId=a&appSecret=b&token=c&keep=1", AppID: "i", AppSecret: "s:+"}.endpoint()
	need.Equal(t, got.String(), "wss://h/p?keep=1&token=i%3As%3A%2B", "endpoint")
}

func TestRejectedTokenIsShownWithoutTheSecret(t *testing.T) {
	t.Parallel()
	for _, refuse := range []func(*platform.Server){
		func(s *platform.Server) { s.Refuse("Invalid token " + platform.Token) },
		func(s *platform.Server) { s.RefuseHTTP(401) },
	} {
		r := prepare(t)
		refuse(r.server)
		detail := r.run().waitState(channel.Rejected)
		r.stop(nil)
		if !strings.Contains(detail, "token was rejected") || strings.Contains(detail+r.log.String(), platform.AppSecret[:6]) {
			t.Errorf("detail %q, log %q", detail, r.log.String())
		}
		need.Equal(t, slices.Contains(r.states, linkState{channel.Connected, ""}), false, "ever connected")
		need.Equal(t, len(r.server.Dials()), 1, "dials")
	}
}

func TestRetryPolicy(t *testing.T) {
	p := retryPolicy{cfg: Config{}.WithDefaults(), slow: 2 * time.Minute}
	now, lost := time.Now(), &websocket.CloseError{Code: 1006}
	refusal := func(reason string) error { return &websocket.CloseError{Code: 1008, Text: reason} }
	var waits []time.Duration
	for range 7 {
		waits = append(waits, p.after(false, lost, now).wait)
	}
	need.Equal(t, fmt.Sprint(waits), "[1s 2s 4s 8s 16s 30s 30s]", "back-off")
	need.Equal(t, p.after(true, lost, now).wait, time.Second, "after proof")
	need.Equal(t, p.after(false, refusal("Invalid token"), now).wait, 2*time.Minute, "bad token")
	need.Equal(t, p.after(false, refusal("Too many auth failures"), now).state, channel.Offline, "locked out")
	need.Equal(t, p.after(true, refusal("Connection replaced"), now).wait, 30*time.Second, "replaced")
	need.Equal(t, p.after(true, refusal("Connection replaced"), now.Add(time.Hour)).wait, 30*time.Second, "replaced an hour later")
	need.Equal(t, p.after(true, refusal("Connection replaced"), now.Add(61*time.Minute)).wait, 0, "replaced again")
}

func TestTwoCopiesWithOneTokenStopFighting(t *testing.T) {
	older := start(t)
	older.waitState(channel.Connected)
	newer := prepare(t, func(c *Config) { c.URL = older.server.URL }).run()
	need.Until(t, "the older one gives up", func() bool {
		states := snapshot(older.host, &older.states)
		return strings.Contains(states[len(states)-1].detail, "Stop that one")
	})
	older.server.Say("s", "hi")
	need.Equal(t, newer.received().Text, "hi", "message")
	need.Equal(t, len(older.server.Dials()), 4, "dials")
}

func TestDeletedConnectionReleasesItsTurns(t *testing.T) {
	r := start(t)
	turn := r.server.Send(platform.Message{Session: "delete:1", Text: "/remove-account", Fields: map[string]any{"accountId": "other", "channel": "x"}})
	r.server.CloseWith(1008, "Connection deleted")
	m := r.received()
	need.Equal(t, m.Chat, channel.Address{Channel: openSource, Account: "acc", Agent: "claude", Key: "delete:1"}, "address")
	need.Equal(t, strings.Contains(r.waitState(channel.Rejected), "deleted"), true, "says deleted")
	r.account.Open(m.Turn).Send(done("Removed"))
	r.waitDelivered(turn)
	need.Equal(t, len(r.server.Dials()), 1, "dials")
}

func TestLinkCutDuring400ToolCalls(t *testing.T) {
	r := start(t, func(c *Config) { c.MaxOutbox = 1 << 20 })
	turn, reply := r.prompt("s")
	for i := range 400 {
		id := fmt.Sprint("t", i)
		reply.Send(event.Text{Delta: "Step " + id})
		reply.Send(event.ToolCall{ID: id, Name: "Bash", Input: "ls"})
		reply.Send(event.ToolResult{ID: id, Name: "Bash", Output: strings.Repeat("x", 16<<10)})
		if i == 20 {
			turn.WaitFrames("tool_call", 10)
			r.server.Down()
		}
	}
	reply.Send(done("all done"))
	r.account.mu.Lock()
	held := r.account.out.bytes
	r.account.mu.Unlock()
	if held > 1<<20 {
		t.Errorf("the outbox holds %d bytes", held)
	}
	need.Equal(t, len(snapshot(r.host, &r.delivered)), 0, "delivered while cut")
	r.server.Up()
	need.Equal(t, turn.Wait().Text, "all done", "reply")
	steps := turn.Steps()
	need.Equal(t, len(steps), 400, "steps")
	for i, step := range steps {
		need.Equal(t, step.ID+" "+step.Status, fmt.Sprint("t", i, " success"), "step")
	}
	r.waitDelivered(turn)
}

func TestSilentLinkIsNoticed(t *testing.T) {
	t.Run("with something unconfirmed", func(t *testing.T) {
		r := start(t, impatient)
		turn, reply := r.prompt("s")
		reply.Send(event.Text{Delta: "one "})
		turn.WaitProgress("one")
		r.server.Silence()
		reply.Send(event.Text{Delta: "two"})
		need.Equal(t, turn.WaitProgress("two"), "one two", "progress")
		need.Equal(t, r.waitState(channel.Offline), "The server does not answer. Trying again.", "detail")
	})
	t.Run("idle", func(t *testing.T) {
		r := start(t, impatient, func(c *Config) { c.Heartbeat = 200 * time.Millisecond })
		need.Until(t, "the heartbeat runs", func() bool { return len(r.server.Frames("ping")) > 2 })
		r.server.Silence()
		r.server.WaitDials(2)
	})
	t.Run("after sleep", func(t *testing.T) {
		r := start(t, func(c *Config) { c.Heartbeat, c.PongTimeout = time.Hour, time.Hour })
		turn, reply := r.prompt("s")
		reply.Send(done("ok"))
		r.waitDelivered(turn)
		r.server.Silence()
		nudge.Send(r.account.woke)
		r.server.WaitDials(2)
	})
}

func TestDefaultsNoticeADeadLinkInTime(t *testing.T) {
	cfg := Config{}.WithDefaults()
	if cfg.PongTimeout > 15*time.Second || cfg.Heartbeat+cfg.PongTimeout > 45*time.Second {
		t.Errorf("heartbeat %v, pong timeout %v", cfg.Heartbeat, cfg.PongTimeout)
	}
}

func TestServerThatSaysNothingIsNeverConnected(t *testing.T) {
	t.Parallel()
	r := prepare(t, func(c *Config) { c.PongTimeout = 200 * time.Millisecond })
	r.server.Mute()
	r.account.Open(channel.Turn{ID: "m"}).Send(done("kept"))
	r.run().server.WaitDials(3)
	need.Equal(t, slices.Contains(snapshot(r.host, &r.states), linkState{channel.Connected, ""}), false, "ever connected")
	need.Equal(t, len(snapshot(r.host, &r.delivered)), 0, "delivered")
	r.server.Up()
	r.server.WaitFrame("the end", func(f platform.Frame) bool { return f.Type() == "turn_end" && f.Str("text") == "kept" })
}

func TestSlowLinkIsNotDead(t *testing.T) {
	// The system's buffers swallow this file at once, and it then takes twice the timeout to be read.
	t.Run("buffered", func(t *testing.T) { slowFile(t, 1500<<10, 350<<10) })
	t.Run("45 MiB", func(t *testing.T) { need.Slow(t); slowFile(t, 45<<20, 4<<20) })
}

func slowFile(t *testing.T, size, rate int) {
	timeout := 3 * time.Second
	if size > 10<<20 { // the test server decodes the frame before it reads on
		timeout = 0
	}
	r := start(t, func(c *Config) { c.PongTimeout = timeout })
	data := noise(size)
	f, _ := file("big", data)
	turn, reply := r.server.Command("s", "/get big"), r.open(true)
	r.server.Throttle(rate)
	reply.Send(f)
	reply.Send(done("Sent"))
	if got := turn.Wait().File; got == nil || !bytes.Equal(got.Data, data) {
		t.Error("the file did not arrive whole")
	}
	r.waitDelivered(turn)
	need.Equal(t, len(r.server.Dials()), 1, "dials")
}

func TestReplayedEndLeavesTheNextTurnOpen(t *testing.T) {
	r := start(t)
	first, reply := r.prompt("s")
	r.server.WithholdPongs()
	reply.Send(done("first"))
	first.Wait()
	second, next := r.prompt("s")
	need.Equal(t, len(snapshot(r.host, &r.delivered)), 0, "delivered without a pong")
	r.server.Cut()
	first.WaitFrames("turn_end", 2)
	need.Equal(t, second.Done(), false, "second ended early")
	next.Send(done("second"))
	need.Equal(t, second.Wait().Text, "second", "reply")
	r.waitDelivered(second)
	need.Equal(t, fmt.Sprint(snapshot(r.host, &r.delivered)), fmt.Sprint([]string{first.ID, second.ID}), "delivered")
}

func TestFrameThatTheServerCannotTakeIsGivenUp(t *testing.T) {
	t.Parallel()
	r := prepare(t)
	r.server.LimitFrames(200 << 10)
	r.run()
	f, _ := file("big", noise(400<<10))
	get, reply := r.server.Command("s", "/get big"), r.open(true)
	reply.Send(f)
	reply.Send(done("Sent"))
	need.Equal(t, get.Wait().Text, "Could not send big: it is larger than the server takes.", "reply")

	turn, reply := r.prompt("s")
	reply.Send(done(strings.Repeat("x", 300<<10)))
	need.Equal(t, strings.HasSuffix(turn.Wait().Text, "x\n[shortened]"), true, "says shortened")
}
