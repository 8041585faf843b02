//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/channel"
)

func startFaulty(t *testing.T, env ...string) *user {
	t.Parallel()
	u := newUser(t, "linco-demo", faulty)
	u.Env = append(u.Env, env...)
	u.start("--headless")
	return u
}

// goOn releases the faulty agent from its wait.
func (u *user) goOn() {
	need.Until(u.t, "the agent waits", func() bool {
		f, err := os.OpenFile(filepath.Join(u.UserHome, "go-on"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
		f.Close()
		return err == nil
	})
}

// confirmed returns once the app has read the pong for all that it has sent.
func (u *user) confirmed() {
	need.Until(u.t, "a ping follows the last frame", func() bool {
		frames := slices.DeleteFunc(u.server.Frames(), func(f platform.Frame) bool { return f.Type() == "pong" })
		return frames[len(frames)-1].Type() == "ping"
	})
	u.server.Sync()
	u.server.Sync()
}

// settle stops the app, and checks that just these prompts ran, each once, and that no process is left.
func (u *user) settle(prompts ...string) {
	u.t.Helper()
	u.Stop()
	if got := u.noted("prompts"); !slices.Equal(got, prompts) {
		u.t.Errorf("the agent ran %q, want %q", got, prompts)
	}
	if pids := u.alive(); len(pids) > 0 {
		u.t.Errorf("processes %v are left", pids)
	}
}

func (u *user) endedOnce(turns ...*platform.Turn) {
	u.t.Helper()
	for _, turn := range turns {
		if n := len(turn.Frames("turn_end")); n != 1 {
			u.t.Errorf("%q has %d outcomes", turn.Text, n)
		}
	}
}

func TestBadOutputAndBadFramesLeaveTheChatWorking(t *testing.T) {
	u := startFaulty(t)
	u.expect(u.server.Say("chat", "crash"), "error", "out of memory")
	huge := u.server.Say("chat", "huge")
	u.expect(huge, "completed", "did huge")
	if size := huge.WaitFrame("tool_result").Size; size > 32<<10 {
		t.Errorf("the tool's result took %d bytes", size)
	}
	u.expect(u.server.Say("chat", "split"), "completed", "世界did split")
	for _, frame := range []string{"", "{", "[]", "null", `{"type":5}`, `{"type":"inbound_message","text":{},"sessionKey":[]}`, `{"type":"stop_turn"}`, strings.Repeat("[", 100_000)} {
		u.server.Raw(frame)
	}
	u.expect(u.server.Say("chat", " "), "error", "empty")
	u.expect(u.server.Say("chat", "fine"), "completed", "did fine")
	u.settle("crash", "huge", "split", "fine")
}

func TestLinkCutDuringFourHundredToolCalls(t *testing.T) {
	u := startFaulty(t)
	turn := u.server.Say("chat", "tools")
	turn.WaitFrames("tool_call", 100)
	u.server.Down()
	u.waitLink(channel.Offline)
	u.goOn()
	need.Until(t, "the turn has ended offline", func() bool { return u.Status().Chats[0].State == "idle" })
	u.server.Up()
	if reply := turn.Wait(); reply.Text != "did tools" {
		t.Errorf("the platform stored %q", reply.Text)
	}
	steps := turn.Steps()
	if len(steps) != 400 || slices.ContainsFunc(steps, func(s platform.Step) bool { return s.Status != "success" }) {
		t.Errorf("%d steps, not all of them finished", len(steps))
	}
	u.settle("tools")
	u.endedOnce(turn)
}

func TestSilentLinkAndMuteServer(t *testing.T) {
	u := startFaulty(t, "LINCO_IM_CONNECT_TIMEOUT_MS=2000")
	turn := u.server.Say("chat", "wait")
	turn.WaitProgress("waiting")
	u.server.Silence()
	u.server.Mute()
	u.goOn()
	u.server.WaitDials(3)
	for _, link := range u.Status().Links {
		if !link.Local && link.State == channel.Connected {
			t.Error("a server that says nothing counts as connected")
		}
	}
	u.server.Up()
	if reply := turn.Wait(); reply.Text != "waiting did wait" {
		t.Errorf("the platform stored %q", reply.Text)
	}
	u.settle("wait")
	u.endedOnce(turn)
}

func TestReplayedEndDoesNotEndTheNextTurn(t *testing.T) {
	u := startFaulty(t)
	u.server.WithholdPongs()
	first := u.server.Say("chat", "first")
	first.Wait()
	next := u.server.Say("chat", "wait")
	next.WaitProgress("waiting")
	u.server.Cut()
	first.WaitFrames("turn_end", 2)
	u.goOn()
	if reply := next.Wait(); reply.Text != "waiting did wait" {
		t.Errorf("the platform stored %q", reply.Text)
	}
	u.settle("first", "wait")
}

func TestKilledMidTurn(t *testing.T) {
	u := startFaulty(t)
	done := u.server.Say("chat", "done")
	done.Wait()
	done.Resend()
	running := u.server.Say("chat", "deaf")
	running.WaitProgress("not listening")
	queued := u.server.Say("chat", "queued")
	queued.WaitProgress("Waiting in line")
	u.confirmed()
	u.Kill()
	if len(u.alive()) == 0 {
		t.Fatal("the crash left nothing to clean up, so this test shows nothing")
	}

	u.Start("--headless")
	if pids := u.alive(); len(pids) > 0 {
		t.Errorf("processes %v outlived the crash and the next start", pids)
	}
	for _, turn := range []*platform.Turn{running, queued} {
		u.expect(turn, "error", "send it again")
		if !strings.Contains(turn.Wait().Text, "send it again") {
			t.Errorf("the platform stored %q", turn.Wait().Text)
		}
	}
	done.Resend()
	running.Resend()
	u.expect(u.server.Say("chat", "next"), "completed", "did next")
	u.settle("done", "deaf", "next")
	u.endedOnce(done, running, queued)
}

func TestSixtyMessagesIntoAQueueOfTen(t *testing.T) {
	u := startFaulty(t)
	turns, want := []*platform.Turn{u.server.Say("chat", "wait")}, []string{"wait"}
	for i := range 60 {
		turns = append(turns, u.server.Say("chat", fmt.Sprint("n", i)))
	}
	for _, turn := range turns[11:] {
		u.expect(turn, "error", "did not run")
	}
	u.goOn()
	for _, turn := range turns[1:11] {
		if want = append(want, turn.Text); turn.Wait().Text != "did "+turn.Text {
			t.Errorf("for %s the platform stored %q", turn.Text, turn.Wait().Text)
		}
	}
	u.settle(want...)
	u.endedOnce(turns...)
}

func TestStopEndsAnAgentThatIgnoresIt(t *testing.T) {
	u := startFaulty(t)
	turn := u.server.Say("chat", "deaf")
	turn.WaitProgress("not listening")
	turn.Stop()
	u.expect(turn, "cancelled", "Stopped.")
	if pids := u.alive(); len(pids) > 0 {
		t.Errorf("the turn was called stopped while %v ran", pids)
	}
	u.expect(u.server.Say("chat", "next"), "completed", "did next")
	u.settle("deaf", "next")
	u.endedOnce(turn)
}

func TestFullDisk(t *testing.T) {
	u := startFaulty(t)
	running := u.server.Say("chat", "wait")
	running.WaitProgress("waiting")
	// With no file allowed a single byte, every write fails as on a full disk, and that needs no privileges.
	var room unix.Rlimit
	need.Must(t, unix.Prlimit(u.PID(), unix.RLIMIT_FSIZE, nil, &room))
	need.Must(t, unix.Prlimit(u.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Max: room.Max}, nil))

	refused := u.server.Say("chat", "refused")
	u.expect(refused, "error", "disk space")
	upload := u.server.Say("chat", "upload", platform.File{Name: "a.txt", Data: []byte("data")})
	u.expect(upload, "error", "")
	u.goOn()
	u.expect(running, "completed", "could not save")
	u.expect(u.server.Say("chat", "/last"), "completed", "waiting did wait")

	need.Must(t, unix.Prlimit(u.PID(), unix.RLIMIT_FSIZE, &room, nil))
	u.expect(u.server.Say("chat", "next"), "completed", "did next")
	u.confirmed()
	u.Stop()
	u.start("--headless")
	running.Resend()
	refused.Resend()
	u.server.Sync()
	u.settle("wait", "next")
	u.endedOnce(running, refused, upload)
}

func TestLargeFileBothWaysOverASlowLink(t *testing.T) {
	u := startFaulty(t)
	data := make([]byte, 45<<20)
	_, err := rand.NewChaCha8([32]byte{1}).Read(data)
	need.Must(t, err)
	need.Must(t, os.WriteFile(filepath.Join(u.project, "big.bin"), data, 0o600))
	// Sending takes longer than a link may be silent.
	u.server.Throttle(3500 << 10)
	get := u.server.Command("chat", "/get big.bin")
	if reply := get.Wait(); reply.File == nil || !bytes.Equal(reply.File.Data, data) {
		t.Errorf("the file did not arrive whole: %q", reply.Text)
	}
	get.End()
	if n := len(u.server.Dials()); n != 1 {
		t.Errorf("a slow link was dropped: %d connections", n)
	}

	u.server.Throttle(0)
	u.expect(u.server.Say("chat", "", platform.File{Name: "報告.bin", Data: data[:5<<20]}), "completed", "")
	saved, _ := filepath.Glob(filepath.Join(u.Home, "claude/sessions/*/attachments/*報告.bin"))
	if len(saved) != 1 {
		t.Fatalf("saved %q", saved)
	}
	if got, _ := os.ReadFile(saved[0]); !bytes.Equal(got, data[:5<<20]) {
		t.Error("the attachment was not saved whole")
	}
}
