package main

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/channel"
)

// These scenarios start from what months of use leave on the disk.
func init() {
	registerSizes(scenario{name: "saved", title: "%d saved chats, each of which gets a command", order: 200, metrics: []metric{
		inAll("launch", "ms"), each("CPU a command", "ms"), each("CPU an attachment", "ms"), inAll("CLI status", "ms"), inAll("memory at rest", "MiB"),
	}}, 100, savedChats)

	registerSizes(scenario{name: "library", title: "%d transcripts of 100 KB, half of them in one project", order: 210, metrics: []metric{
		inAll("trust offer", "ms"), inAll("Linco /project", "ms"), inAll("Linco /sessions 50", "ms"), inAll("Linco /history", "ms"), inAll("peak memory", "MiB"),
	}}, 200, library)

	registerSizes(scenario{name: "journal", title: "a launch with %d message ids to remember", order: 220, runs: 5, metrics: []metric{
		inAll("launch", "ms"), inAll("first reply", "ms"),
	}}, 1000, journal)
}

func savedChats(r *run, n int) []float64 {
	for i := range n {
		id := channel.Address{Channel: "linco-demo", Account: "bench", Key: fmt.Sprint("chat", i)}.StorageID()
		dir := filepath.Join(r.home, ".linco", "claude", "sessions", id)
		r.write(filepath.Join(dir, "session.json"), fmt.Appendf(nil, `{"workspace":%q,"lincoTray":{"title":"Chat %d"}}`, r.project, i))
		r.write(filepath.Join(dir, "attachments", "1767225600000_0123abcd_photo.jpg"), []byte("photo"))
	}
	r.settle()
	r.cli("trust", r.project)
	launch := ms(r.start())
	r.rest()

	before := r.cpu()
	for i := range n {
		if text := r.server.Command(fmt.Sprint("chat", i), "/pwd").Wait().Text; !strings.Contains(text, r.project) {
			r.Fatalf("the saved chat was not found: %q", text)
		}
		time.Sleep(2 * time.Millisecond) // or the commands would share the work that follows each
	}
	command := (r.cpu() - before) / float64(n)

	const attachments = 20
	before = r.cpu()
	for range attachments {
		r.expect(r.server.Say("chat0", "Keep this.", platform.File{Name: "a.txt", Data: []byte("a")}), "ok")
		time.Sleep(50 * time.Millisecond)
	}
	attachment := (r.cpu() - before) / attachments

	out, status := r.cli("status", "--json")
	if got := strings.Count(out, `"title": "Chat `); got != n {
		r.Fatalf("status lists %d chats", got)
	}
	r.rest()
	return []float64{launch, command, attachment, status, r.memory()}
}

// writeLibrary puts half of n transcripts in the run's project, and five in each of some others. It returns the last one's id.
func writeLibrary(r *run, n int) (last string) {
	for i := range n {
		project := r.project
		if i < n/2 {
			project = filepath.Join(r.home, "work", fmt.Sprint("project", i/5))
			r.write(filepath.Join(project, "README.md"), nil)
		}
		last = uuid.NewString()
		writeTranscript(r, project, last, 100e3)
	}
	r.settle()
	return last
}

func library(r *run, n int) []float64 {
	last := writeLibrary(r, n)
	offer := timed(func() {
		r.start()
		need.Until(r, "trust is offered", func() bool { return len(r.status().Requests) == 1 })
	})
	ask := func(command, text, list string, least int) float64 {
		turn := r.server.Structured("chat", text, command)
		if items, _ := turn.Wait().Data[list].([]any); len(items) < least {
			r.Fatalf("%s gave %.300v", text, fmt.Sprint(turn.Wait().Data))
		}
		return ms(turn.WaitFrame("slash_command_result").At.Sub(turn.Sent))
	}
	return []float64{
		offer, ask("project", "/project", "items", 20), ask("sessions", "/sessions --project "+r.project+" 50", "items", 50),
		ask("history", "/history --project "+r.project+" --session "+last, "rounds", 5), r.peakMemory(),
	}
}

func journal(r *run, n int) []float64 {
	var lines []byte
	for i := range n {
		key := sha256.Sum256(fmt.Appendf(nil, "linco-demo/claude/bench\x00id%d", i))
		lines = fmt.Appendf(lines, `{"key":"%x","at":%d}`+"\n", key[:12], time.Now().UnixMicro())
	}
	r.write(filepath.Join(r.home, ".linco", "journal.jsonl"), lines)
	r.settle()
	launch := ms(r.start())
	turn := r.server.Command("chat", "/pwd")
	reply := ms(turn.End().At.Sub(turn.Sent))
	repeat := r.server.Send(platform.Message{Session: "chat", Text: "/pwd", ID: fmt.Sprint("id", n-1)})
	if r.server.Command("chat", "/pwd").End(); len(repeat.Frames()) > 0 {
		r.Fatalf("a remembered message was answered again")
	}
	return []float64{launch, reply}
}
