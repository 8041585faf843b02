package page

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// rig is a running channel with one chat, and its host.
type rig struct {
	channel.Host
	*Channel
	t         *testing.T
	spool     string
	chat      Chat
	quit      func()
	received  []channel.Message
	delivered atomic.Int32
	up        chan struct{}
}

func (r *rig) Receive(m channel.Message)         { r.received = append(r.received, m) }
func (r *rig) Delivered(channel.Turn)            { r.delivered.Add(1) }
func (r *rig) Stop(channel.Address, string)      {}
func (r *rig) Spool() (*os.File, error)          { return os.CreateTemp(r.spool, "") }
func (r *rig) SetLink(channel.LinkState, string) { close(r.up) }
func (r *rig) Limits() channel.Limits {
	return channel.Limits{Count: 3, FileBytes: 10, TotalBytes: 15}
}

func (r *rig) run(dir string) {
	r.Channel, r.up = New(dir, slog.New(slog.DiscardHandler)), make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.must(r.Run(ctx, r)) })
	r.quit = func() { cancel(); running.Wait() }
	r.t.Cleanup(r.quit)
	<-r.up
}

func (r *rig) restart() {
	r.quit()
	r.run(r.dir)
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, spool: t.TempDir()}
	r.run(filepath.Join(t.TempDir(), "page"))
	var err error
	r.chat, err = r.Create("demo")
	r.must(err)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Error(err)
	}
}

func (r *rig) draft() *Draft {
	d, err := r.Compose(r.chat.Key)
	r.must(err)
	return d
}

// turn sends a message, whose text is its id, and replies to it.
func (r *rig) turn(id string, events ...event.Event) {
	r.must(r.draft().Send(id, id))
	r.reply(id, events...)
}

func (r *rig) reply(id string, events ...event.Event) {
	reply := r.Open(channel.Turn{Chat: r.chat.Address(), ID: id})
	for _, e := range events {
		reply.Send(e)
	}
}

// shows checks the whole record, with each turn as "prompt state: part|part".
func (r *rig) shows(want ...string) {
	r.t.Helper()
	var got []string
	for _, t := range r.Changes(r.chat.Key, 0).Turns {
		var parts []string
		for _, p := range t.Parts {
			parts = append(parts, p.Title+p.Text)
		}
		got = append(got, fmt.Sprintf("%s %s: %s", t.Prompt, t.State, strings.Join(parts, "|")))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		r.t.Errorf("record = %q, want %q", got, want)
	}
}

func done(text string) event.End { return event.End{Reason: event.Completed, Text: text} }

func TestTheOutcomeAddsOnlyWhatWasNotStreamed(t *testing.T) {
	for outcome, want := range map[string]string{
		"One.\n\nTwo.":             "One. |Bash|Two.|retrying",
		"Two.":                     "One. |Bash|Two.|retrying",
		"One. Two.\n\nIt crashed.": "One. |Bash|Two.|retrying|It crashed.",
		"Stopped.":                 "One. |Bash|Two.|retrying|Stopped.",
	} {
		r := newRig(t)
		r.turn("m", event.Started{}, event.Text{Delta: "One. "}, event.ToolCall{Name: "Bash"},
			event.Text{Delta: "Tw"}, event.Notice{Text: "retrying"}, event.Text{Delta: "o."}, done(outcome))
		r.shows("m completed: " + want)
	}
	r := newRig(t)
	r.turn("m", event.Text{Delta: "OK"}, event.ToolCall{Name: "Bash"}, event.Text{Delta: "OK, done"}, done("OK, done"))
	r.shows("m completed: OK|Bash|OK, done")
}

func TestARestartKeepsTheRecordAndTakesLateOutcomes(t *testing.T) {
	r := newRig(t)
	r.turn("first", done("kept"))
	r.turn("second", event.Started{})
	r.turn("third", event.Started{})
	r.restart()
	r.reply("second", done("late"))
	r.reply("first", done("kept")) // sent again, as when the confirmation was lost
	r.shows("first completed: kept", "second completed: late", "third error: The app stopped during this turn.")
	if chats := r.Chats(); len(chats) != 1 || chats[0].Title != "first" {
		t.Errorf("chats = %v", chats)
	}
}

func TestARepeatedOutcomeKeepsTheSavedSteps(t *testing.T) {
	r := newRig(t)
	r.turn("m", event.ToolCall{Name: "Bash"}, done("ok"))
	r.restart()
	r.reply("m", done("ok"))
	r.shows("m completed: Bash|ok")
}

func TestAnOutcomeIsConfirmedOnlyOnceSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		synctest.Wait()
		r.must(os.RemoveAll(r.dir))
		r.must(os.WriteFile(r.dir, nil, 0o600)) // no folder can be made here
		r.turn("m", done("answer"))
		synctest.Wait()
		r.shows("m completed: answer")
		if r.delivered.Load() != 0 {
			t.Error("an unsaved outcome was confirmed")
		}
		r.must(os.Remove(r.dir))
		r.turn("n", done("answer"))
		synctest.Wait()
		if n := r.delivered.Load(); n != 2 {
			t.Errorf("%d outcomes confirmed, want 2", n)
		}
	})
}

func TestABrokenRecordIsSetAside(t *testing.T) {
	r := newRig(t)
	r.turn("old", done("answer"))
	r.restart()
	file := filepath.Join(r.dir, r.chat.Address().StorageID()+".json")
	r.must(os.WriteFile(file, []byte(`[{"id":`), 0o600))
	r.turn("new", done("answer"))
	r.shows("new completed: answer")
	_, err := os.Stat(file + ".broken")
	r.must(err)
}

func TestTheRecordIsBounded(t *testing.T) {
	r := newRig(t)
	r.turn("open", event.Started{})
	for i := range maxTurns + 5 {
		r.turn(fmt.Sprint(i), done("short"))
	}
	if order := r.Changes(r.chat.Key, 0).Order; len(order) != maxTurns || order[0] != "open" || order[1] != "6" {
		t.Errorf("order = %v", order)
	}

	piece := strings.Repeat("x", 1<<20)
	var flood []event.Event
	for range 12 {
		flood = append(flood, event.Text{Delta: piece})
	}
	r.turn("huge", flood...)
	turns := r.Changes(r.chat.Key, 0).Turns
	if size := turns[len(turns)-1].Size; size > maxStreamBytes+2*len(piece) {
		t.Errorf("a running turn holds %d bytes", size)
	}
	r.reply("huge", done(strings.Repeat(piece, 12)))
	turns = r.Changes(r.chat.Key, 0).Turns
	answer := 0
	for _, p := range turns[len(turns)-1].Parts {
		if p.Kind == Text {
			answer += len(p.Text)
		}
	}
	if len(turns) != 2 || answer != 12<<20 {
		t.Errorf("%d turns, and an answer of %d bytes", len(turns), answer)
	}
}

func TestARemovedChatLeavesNoRecord(t *testing.T) {
	r := newRig(t)
	r.turn("secret", event.Started{})
	r.must(r.Remove(r.chat.Key))
	r.reply("secret", done("stopped"))
	need.Until(t, "the outcome is confirmed", func() bool { return r.delivered.Load() == 1 })
	r.restart()
	if left, _ := os.ReadDir(r.dir); len(r.Chats()) != 0 || len(left) != 1 {
		t.Errorf("chats %v, files %v", r.Chats(), left)
	}
}

func TestAChatRemovedJustBeforeACrashStaysAway(t *testing.T) {
	r := newRig(t)
	r.turn("m", event.Started{})
	r.must(r.Remove(r.chat.Key))
	crashed := filepath.Join(t.TempDir(), "page")
	r.saving.Lock() // the disk as it is at this moment
	r.must(os.CopyFS(crashed, os.DirFS(r.dir)))
	r.saving.Unlock()
	r.quit()
	r.run(crashed)
	r.reply("m", done("cut short")) // from the journal, before anything has read the list
	need.Until(t, "the outcome is confirmed", func() bool { return r.delivered.Load() == 1 })
	need.Equal(t, len(r.Chats()), 0)
}

func TestAnOutcomesActionsBecomeButtons(t *testing.T) {
	r := newRig(t)
	end := done("ok")
	end.Actions = []event.Choice{{Label: "Undo", Command: "/undo"}}
	r.turn("m", end)
	need.Equal(t, r.Changes(r.chat.Key, 0).Turns[0].Parts[1].Choices[0], Choice{Label: "Undo", Command: "/undo"})
}

func TestNewsThatIsOverGoes(t *testing.T) {
	r := newRig(t)
	r.turn("m", event.Notice{Text: "Waiting in line"}, event.Started{},
		event.Compaction{Phase: event.CompactionStarted}, event.Compaction{Phase: event.CompactionCompleted}, done("ok"))
	r.shows("m completed: The context was shortened.|ok")
	need.Equal(t, r.Changes(r.chat.Key, 0).Turns[0].News, "")
}

func TestAMessageSentTwiceRunsOnce(t *testing.T) {
	r := newRig(t)
	for range 2 {
		d := r.draft()
		r.must(d.Attach("a.txt", "text/plain", strings.NewReader("0123456789")))
		r.must(d.Send("id", "hi"))
	}
	if left, _ := os.ReadDir(r.spool); len(r.received) != 1 || r.received[0].Files[0].Size != 10 || len(left) != 1 {
		t.Errorf("received %v, spooled %v", r.received, left)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestRefusedUploadsStopEarlyAndLeaveNothing(t *testing.T) {
	text := strings.NewReader
	for want, files := range map[string][]io.Reader{
		"for one file":       {endless{}},
		"for one message":    {text("0123456789"), endless{}},
		"3 files at most":    {text(""), text(""), text(""), text("")},
		"could not be saved": {iotest.ErrReader(io.ErrUnexpectedEOF)},
	} {
		r := newRig(t)
		d := r.draft()
		var err error
		for _, content := range files {
			err = d.Attach("a", "", content)
		}
		d.Discard()
		if left, _ := os.ReadDir(r.spool); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("error %v, want %q; left %v", err, want, left)
		}
	}
}

func TestAFileThatNobodyTakesIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		file, err := r.Spool()
		r.must(err)
		r.turn("/get a", event.File{Content: file}, done("Sent."))
		id := r.Changes(r.chat.Key, 0).Turns[0].Parts[0].ID
		if !r.Files.Holds(id) {
			t.Error("the file is not held")
		}
		time.Sleep(holdTime + time.Second)
		if _, err := file.Stat(); err == nil || r.Files.Holds(id) {
			t.Error("the file is still open")
		}
	})
}
