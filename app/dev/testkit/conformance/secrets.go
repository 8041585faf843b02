package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// secrets has the agent write, read and search a file of credentials behind the real hub, and looks at all that the
// remote chat was sent.
func (s suite) secrets(t *testing.T) {
	b := fake.NewBridge(t, func(b *fake.Bridge) { b.Use(s.Agent) })
	dir := b.Project("shop")
	b.Chat.Say("a", "/cd "+dir).End()
	file := filepath.Join(dir, "secrets.toml") // not .env, which Gemini refuses and OpenClaw masks by themselves
	play := func(steps ...model.Step) string {
		marker := s.Model.Script(append(steps, model.Say("Done."))...)
		reply := b.Chat.Say("a", marker)
		need.Until(t, "the turn to end", func() bool {
			for _, r := range b.Hub.Snapshot().Requests {
				_ = b.Answer(r.ID, approval.Allow) // it may just have been withdrawn
			}
			return reply.Ended()
		})
		if end := reply.End(); end.Reason != event.Completed || len(fake.All[event.ToolResult](reply)) < len(steps) {
			t.Fatalf("the steps did not run: %+v", fake.All[event.Event](reply))
		}
		return s.LastRequest(t, marker).Body
	}
	wantFile := func(part string) {
		data, _ := os.ReadFile(file)
		need.Has(t, string(data), part)
	}

	play(model.Write(file, "bird=cassowary1\n"))
	wantFile("cassowary1")
	if s.Read != nil {
		WriteFile(t, file, "bird=cassowary2\n")
		need.Has(t, play(s.Read(file), s.Edit(Change{Path: file, Old: "cassowary2", New: "cassowary3"})), "bird=cassowary2")
		wantFile("cassowary3")
	}
	WriteFile(t, file, "bird=cassowary4\n")
	need.Has(t, play(model.Shell("cat "+file)), "bird=cassowary4")
	WriteFile(t, file, "bird=cassowary5\n")
	need.Has(t, play(model.Shell("grep -r bird "+dir)), "bird=cassowary5")
	play(model.Shell("sed -i.bak s/cassowary5/cassowary6/ " + file))
	wantFile("cassowary6")
	b.Chat.Say("a", "/history").End()

	for _, reply := range b.Chat.Replies() {
		for _, e := range fake.All[event.Event](reply) {
			if sent := fmt.Sprintf("%T%+v", e, e); strings.Contains(sent, "cassowary") {
				t.Errorf("the chat was sent %s", sent)
			}
		}
	}
}
