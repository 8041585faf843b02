package web

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
)

func box(tab *browser.Tab) string {
	return tab.Eval(`() => [text.value, ...[...attached.querySelectorAll("span")].map(name => name.textContent)].join("|")`)
}

func written(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	need.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func draftsAndAttachments(t *testing.T, b *browser.Browser) {
	r := newRig(t, saying("Got it."))
	tab := b.Open(r.server.URL(""))
	tab.Say("one")
	tab.See("[data-state=completed]", "")
	notes := written(t, "notes.txt", "as attached")
	tab.Type("#text", "for the first")
	tab.Choose("#picker", notes)
	tab.See("#attached", "notes.txt")
	need.Must(t, os.WriteFile(notes, []byte("edited afterwards"), 0o600))

	tab.Click("#new-chat", "")
	tab.See("#start", "")
	same(t, "a new chat's box", box(tab), "")
	tab.Choose("#picker", written(t, "empty.txt", ""))
	tab.Type("#text", "two")
	tab.Press("Enter")
	tab.See("#banner", "empty.txt is empty")
	same(t, "the box after a refusal", box(tab), "two|empty.txt")

	tab.Reload()
	tab.See("#attached", "empty.txt")
	tab.Click("#chats a", "one")
	tab.See("#attached", "notes.txt")
	same(t, "the first chat's box", box(tab), "for the first|notes.txt")
	tab.Press("Enter")
	tab.See("[data-state=completed]", "for the first")
	tab.Gone("#attached li", "")
	tab.Say("/get notes.txt")
	same(t, "the attachment", string(b.Downloaded(filepath.Base(r.files("attachments/*")[0]))), "as attached")
}

func commandsAndProjects(t *testing.T, b *browser.Browser) {
	r := newRig(t, func(_ context.Context, host agent.Host, _ agent.Prompt) error {
		host.Emit(event.Conversation{ID: "one"})
		return nil
	})
	r.recent = []string{r.project("shop"), r.project("blog"), r.project("payments-service")}
	tab := b.Open(r.server.URL(""))
	tab.See("#projects button", "blog")
	tab.Survey("start", nil)
	tab.Click("#projects button", "blog")
	tab.See("#subtitle", "blog")

	tab.Type("#text", "/")
	tab.See("#commands li", "/review [PR]")
	tab.Survey("commands", nil)
	tab.Type("#text", "st")
	tab.Gone("#commands li", "/review")
	tab.See("#commands [aria-selected=true]", "/status")
	tab.Press("Down Enter")
	same(t, "the box", box(tab), "/stop ")
	tab.Gone("#commands", "")
	tab.Press("Enter")
	tab.See("[data-state=completed]", "Nothing was running")

	tab.Say("hello")
	tab.See("[data-state=completed]", "hello")
	tab.Say("/new")
	if reply := tab.See("[data-state=completed]", "/new"); !strings.Contains(reply, "new conversation") {
		t.Errorf("/new says %q", reply)
	}
}
