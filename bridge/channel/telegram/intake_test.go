package telegram

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/need"
	tg "linco-tray/app/dev/testkit/telegram"
)

var notes = tg.File{Name: "notes.txt", Data: []byte("notes")}

// stall holds up every call of a method, from the one that begin causes until release.
func (r *rig) stall(method string, begin func()) (release func()) {
	stuck := make(chan struct{})
	release = sync.OnceFunc(func() { close(stuck) })
	r.t.Cleanup(release)
	r.server.Before(func(c tg.Call) *tg.Fault {
		if c.Method == method {
			<-stuck
		}
		return nil
	})
	begin()
	need.Until(r.t, method+" has begun", func() bool { return len(r.server.Calls(method)) > 0 })
	return release
}

// prompts leaves out the lists of attachments.
func (r *rig) prompts() (texts []string) {
	for _, prompt := range r.Agent.Prompts() {
		text, _, _ := strings.Cut(prompt, "\n")
		texts = append(texts, text)
	}
	return texts
}

func (r *rig) spooled() int {
	entries, _ := os.ReadDir(filepath.Join(r.Home, "spool"))
	return len(entries)
}

func TestOnlyItsOwnQueueWaitsForADownload(t *testing.T) {
	r := newRig(t)
	r.pair(tg.Ann, tg.Ben)
	ben := r.server.Chat(tg.Ben)
	r.ann.Say("/get " + r.Write("elsewhere/a.txt", "a"))
	card := r.ann.SeeButton("a.txt", "Approve")
	release := r.stall(tg.Download, func() { r.ann.Attach("first", notes) })
	r.ann.Say("second")
	r.ann.Attach("third", notes)

	r.ann.Press(card, "Approve")
	r.ann.SeeFile("a.txt")
	r.ann.Say("/use other")
	r.ann.See("The agent is working")
	ben.Say("run make")
	ben.SeeButton("make", "Approve")
	ben.Say("/allow " + r.request().ID)
	ben.See("ran make")
	r.server.Sync()
	same(t, "downloads", len(r.server.Calls(tg.Download)), 1) // so none was given up meanwhile

	release()
	r.ann.See("echo: third")
	same(t, "prompts", r.prompts(), []string{"run make", "first", "second", "third"})
}

func TestAStopEndsADownload(t *testing.T) {
	for name, stop := range map[string]func(r *rig){
		"command": func(r *rig) { r.ann.Say("/stop") },
		"button":  func(r *rig) { r.ann.Press(r.ann.SeeButton("Fetching file 1 of 1", "Stop"), "Stop") },
		"menu":    func(r *rig) { r.Hub.StopChat(r.Hub.Snapshot().Chats[0].ID) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.stall(tg.Download, func() { r.ann.Attach("read this", notes) })
			stop(r)
			r.ann.See("Stopped.")
			r.ann.Say("next")
			r.ann.See("echo: next")
			same(t, "prompts", r.prompts(), []string{"next"})
			same(t, "downloads and spooled files", []int{len(r.server.Calls(tg.Download)), r.spooled()}, []int{1, 0})
		})
	}
}

func TestAConfirmedMessageHasOneOutcomeAfterAKillInMidDownload(t *testing.T) {
	r := newRig(t)
	release := r.stall(tg.Download, func() { r.ann.Attach("read this", notes) })
	r.ann.Say("and then this")
	r.server.Sync()

	r.kill()
	release()
	r.restart()
	r.ann.Say("again")
	r.ann.See("echo: again")
	cut := slices.DeleteFunc(r.ann.Messages(), func(m tg.Message) bool { return !strings.Contains(m.Text, "stopped before it had finished") })
	same(t, "outcomes", len(cut), 2)
	same(t, "prompts", r.prompts(), []string{"again"})
}

func TestABrokenDownloadIsTriedAgainAndThenExplained(t *testing.T) {
	r := newRig(t)
	var downloads atomic.Int32
	r.server.Before(func(c tg.Call) *tg.Fault {
		if c.Method == tg.Download && downloads.Add(1) != 2 {
			return &tg.Fault{}
		}
		return nil
	})
	r.ann.Attach("first", notes)
	r.ann.Attach("second", notes)
	r.ann.See("could not be fetched from Telegram")
	_, saved, _ := strings.Cut(r.Agent.Prompts()[0], "\n- ")
	data, _ := os.ReadFile(saved)
	same(t, "the saved file", string(data), "notes")
	same(t, "prompts", r.prompts(), []string{"first"})
	same(t, "spooled files", r.spooled(), 0)
}

func TestAGroupThatCannotBeCheckedHoldsUpNoOtherChatAndLosesNothing(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(map[bool]string{false: "running on", true: "restarted"}[restart], func(t *testing.T) {
			r := newRig(t)
			group := r.server.Group(tg.Ann)
			release := r.stall("getChat", func() { group.Say("first") })
			group.Say("second")
			r.ann.Say("/start") // which no journal would keep from running again
			r.ann.Say("private")
			r.ann.See("echo: private")
			polls := len(r.server.Calls("getUpdates"))
			need.Until(t, "all has come again", func() bool { return len(r.server.Calls("getUpdates")) > polls+2 })
			same(t, "private messages", len(r.ann.Messages()), 2)
			same(t, "checks", len(r.server.Calls("getChat")), 1)
			if restart {
				r.restart()
			}
			release()
			group.See("echo: second")
			r.server.Sync()
			same(t, "prompts", r.prompts(), []string{"private", "first", "second"})
		})
	}
}

func TestAnotherChatDoesNotSplitAnAlbum(t *testing.T) {
	r := prepare(t)
	r.pair(tg.Ann, tg.Ben)
	part := tg.File{Name: "a.txt", Data: []byte("a"), Album: "7"}
	r.ann.Attach("compare", part)
	r.server.Chat(tg.Ben).Say("between")
	r.ann.Attach("", part)
	same(t, "files", strings.Count(r.attach().ann.See("echo: compare").Text, "a.txt"), 2)
	r.server.Chat(tg.Ben).See("echo: between")
	same(t, "prompts", len(r.prompts()), 2)
}
