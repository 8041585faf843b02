package linco

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"linco-tray/app/testkit/need"
	"linco-tray/app/testkit/platform"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
)

func TestPresenceAndLastWords(t *testing.T) {
	r := start(t)
	turn, reply := r.prompt("s")
	reply.Send(done("bye"))
	r.stop(channel.ErrReload)
	equal(t, "reply", turn.Wait().Text, "bye")
	offline := r.server.WaitFrame("offline presence", func(f platform.Frame) bool { return f.Str("status") == "offline" })
	equal(t, "reason", offline.Str("reason"), "config_reload")
	online := r.server.Frames()[0]
	equal(t, "first frame", online.Type()+" "+online.Str("status"), "presence_event online")
	equal(t, "device", online.Fields["device"].(map[string]any)["id"], "linco-1")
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
		equal(t, "dials", len(r.server.Dials()), 0)
	}
}

func TestEndpointReplacesOldCredentials(t *testing.T) {
	got, _ := Config{URL: "wss://h/p?appId=a&appSecret=b&token=c&keep=1", AppID: "i", AppSecret: "s:+"}.endpoint()
	equal(t, "endpoint", got, "wss://h/p?keep=1&token=i%3As%3A%2B")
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
		equal(t, "ever connected", slices.Contains(r.states, linkState{channel.Connected, ""}), false)
		equal(t, "dials", len(r.server.Dials()), 1)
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
	equal(t, "back-off", fmt.Sprint(waits), "[1s 2s 4s 8s 16s 30s 30s]")
	equal(t, "after proof", p.after(true, lost, now).wait, time.Second)
	equal(t, "bad token", p.after(false, refusal("Invalid token"), now).wait, 2*time.Minute)
	equal(t, "locked out", p.after(false, refusal("Too many auth failures"), now).state, channel.Offline)
	equal(t, "replaced", p.after(true, refusal("Connection replaced"), now).wait, 30*time.Second)
	equal(t, "replaced an hour later", p.after(true, refusal("Connection replaced"), now.Add(time.Hour)).wait, 30*time.Second)
	equal(t, "replaced again", p.after(true, refusal("Connection replaced"), now.Add(61*time.Minute)).wait, 0)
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
	equal(t, "message", newer.received().Text, "hi")
	equal(t, "dials", len(older.server.Dials()), 4)
}

func TestDeletedConnectionReleasesItsTurns(t *testing.T) {
	r := start(t)
	turn := r.server.Send(platform.Message{Session: "delete:1", Text: "/remove-account", Fields: map[string]any{"accountId": "other", "channel": "x"}})
	r.server.CloseWith(1008, "Connection deleted")
	m := r.received()
	equal(t, "address", m.Chat, channel.Address{Channel: openSource, Account: "acc", Agent: "claude", Key: "delete:1"})
	equal(t, "says deleted", strings.Contains(r.waitState(channel.Rejected), "deleted"), true)
	r.account.Open(m.Turn).Send(done("Removed"))
	r.waitDelivered(turn)
	equal(t, "dials", len(r.server.Dials()), 1)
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
	equal(t, "delivered while cut", len(snapshot(r.host, &r.delivered)), 0)
	r.server.Up()
	equal(t, "reply", turn.Wait().Text, "all done")
	steps := turn.Steps()
	equal(t, "steps", len(steps), 400)
	for i, step := range steps {
		equal(t, "step", step.ID+" "+step.Status, fmt.Sprint("t", i, " success"))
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
		equal(t, "progress", turn.WaitProgress("two"), "one two")
		equal(t, "detail", r.waitState(channel.Offline), "The server does not answer. Trying again.")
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
	equal(t, "ever connected", slices.Contains(snapshot(r.host, &r.states), linkState{channel.Connected, ""}), false)
	equal(t, "delivered", len(snapshot(r.host, &r.delivered)), 0)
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
	equal(t, "dials", len(r.server.Dials()), 1)
}

func TestReplayedEndLeavesTheNextTurnOpen(t *testing.T) {
	r := start(t)
	first, reply := r.prompt("s")
	r.server.WithholdPongs()
	reply.Send(done("first"))
	first.Wait()
	second, next := r.prompt("s")
	equal(t, "delivered without a pong", len(snapshot(r.host, &r.delivered)), 0)
	r.server.Cut()
	first.WaitFrames("turn_end", 2)
	equal(t, "second ended early", second.Done(), false)
	next.Send(done("second"))
	equal(t, "reply", second.Wait().Text, "second")
	r.waitDelivered(second)
	equal(t, "delivered", fmt.Sprint(snapshot(r.host, &r.delivered)), fmt.Sprint([]string{first.ID, second.ID}))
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
	equal(t, "reply", get.Wait().Text, "Could not send big: it is larger than the server takes.")

	turn, reply := r.prompt("s")
	reply.Send(done(strings.Repeat("x", 300<<10)))
	equal(t, "says shortened", strings.HasSuffix(turn.Wait().Text, "x\n[shortened]"), true)
}
