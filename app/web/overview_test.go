package web

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/status"
)

// phone is another channel, whose replies go nowhere.
type phone struct{ hosts chan channel.Host }

func (phone) Info() channel.Info {
	return channel.Info{ID: "phone", Name: "telegram", Label: "shop_bot on Telegram", Buttons: true}
}
func (p phone) Open(channel.Turn) channel.Reply { return p }
func (phone) Send(event.Event)                  {}
func (p phone) Run(ctx context.Context, host channel.Host) error {
	host.SetLink(channel.Connected, "")
	p.hosts <- host
	<-ctx.Done()
	return nil
}

func (r *rig) fromPhone() func(chat string, texts ...string) channel.Address {
	p := phone{make(chan channel.Host, 1)}
	r.Attach(p)
	host := <-p.hosts
	return func(chat string, texts ...string) channel.Address {
		to := channel.Address{Channel: "telegram", Account: "shop_bot", Agent: "script", Key: chat}
		for _, text := range texts {
			host.Receive(channel.Message{Turn: channel.Turn{Chat: to}, Text: text})
		}
		return to
	}
}

func overview(t *testing.T, b *browser.Browser) {
	step := make(chan struct{})
	r := newRig(t, func(ctx context.Context, host agent.Host, p agent.Prompt) error {
		switch {
		case strings.Contains(p.Text, "Fix"):
			host.Emit(event.ToolCall{ID: "1", Name: "Bash", Kind: event.StepCommand, Input: "go test ./checkout"})
			select {
			case <-step:
				host.Emit(event.ToolCall{ID: "2", Name: "Bash", Kind: event.StepCommand, Input: "go vet"})
			case <-ctx.Done():
			}
			<-ctx.Done()
		case strings.Contains(p.Text, "Release"):
			host.Ask(ctx, bash("git push --force"))
		}
		return ctx.Err()
	})
	r.terminals = []status.Terminal{{ID: "t", Agent: "claude", Project: "/src/docs", Mode: "acceptEdits", State: status.Idle, News: "Finished in docs: All links work.", Active: time.Now()}}
	saved := r.fromPhone()("old", "/cd "+r.project("blog"), "Write the post")
	need.Until(t, "the chat is saved", func() bool { return len(r.files("last-answer.md")) == 1 })
	need.Must(t, r.SetChatMode(saved, approval.Auto, here()))
	r.stop()
	r.start(0)
	say := r.fromPhone()
	working := say("1", "/cd "+r.project("shop"), "Fix the checkout", "/queue Then the cart")
	need.Must(t, r.SetChatMode(working, approval.Yolo, here()))
	say("2", "Release it")

	tab := b.Open(r.server.URL("view=overview"))
	need.Has(t, tab.See(".overview li", "Write the post"), "telegram", "blog", "auto")
	need.Has(t, tab.See(".overview li", "Run go test ./checkout · 1 more in line"), "Fix the checkout", "shop", "yolo", "Working")
	need.Has(t, tab.See(".overview li", "git push --force"), "Release it", "Waiting for you", "Review")
	need.Has(t, tab.See(".overview li", "claude in docs"), "acceptEdits", "All links work")
	same(t, "the side bar", tab.See("#other-modes", ""), "1 chat is in auto. 1 chat is in yolo. New chats start in manual.")
	tab.Gone("#all-modes [aria-pressed=true]", "")
	tab.Click("#requests-fold", "")
	tab.Survey("overview", nil)

	tab.ClickSlowly(".overview li:has(.yolo) .stop", "", func() {
		close(step)
		tab.See(".overview li", "go vet")
	})
	tab.Gone(".overview li", "Working")
	tab.Click(".overview a", "Review")
	tab.Click(".card .deny", "")
	tab.Click("#all-modes .manual", "")
	tab.See("#all-modes [aria-pressed=true]", "Manual")
	tab.Gone(".badge", "auto")

	tab.Click("#views a", "Audit")
	tab.See(".audit li", "git push")
	tab.Survey("audit", nil)
	tab.Type(".audit input", "PUSH denied")
	tab.See(".audit [role=status]", "1 decision")
	need.Has(t, tab.See(".audit ul", ""), "git push --force", "via page")
	tab.Type(".audit input", " nonesuch")
	tab.See(".audit [role=status]", "No decision")
}

func byKeyboard(t *testing.T, b *browser.Browser) {
	r := newRig(t, func(ctx context.Context, host agent.Host, _ agent.Prompt) error {
		host.Ask(ctx, bash("make deploy"))
		<-ctx.Done()
		return ctx.Err()
	})
	r.recent = []string{r.project("shop")}
	for i, size := range [][2]int{{390, 760}, {1280, 800}, {1366, 650}} {
		tab := b.Open(r.server.URL("new"))
		tab.Look(size[0], size[1], "dark")
		press := func(selector, text string) {
			t.Helper()
			tab.TabTo(selector, text)
			tab.Press("Enter")
		}
		view := func(name string) {
			t.Helper()
			if size[0] == 390 {
				press("#side-open", "")
			}
			press("#views a", name)
		}
		press("#projects button", "shop")
		tab.See("#subtitle", "shop")
		tab.Enter("deploy")
		tab.Press("Enter")
		press(".card .primary[aria-disabled=false]", "Approve")
		view("Overview")
		press(".overview .stop", "")
		tab.Gone(".overview .stop", "")
		view("Audit")
		tab.See(".audit input:focus", "")
		tab.Enter("approved deploy")
		tab.See(".audit [role=status]", strconv.Itoa(i+1)+" decision")
	}
}

func olderChats(t *testing.T, b *browser.Browser) {
	r := newRig(t, saying("ok"))
	for i := range maxIdleRows + 2 {
		to := channel.Address{Channel: "telegram", Account: "shop_bot", Agent: "script", Key: strconv.Itoa(i)}
		saved, _ := json.Marshal(map[string]any{"lincoTray": map[string]any{"address": to, "title": "Chat " + to.Key}})
		dir := paths.Chat(r.home, to.Agent, to.StorageID())
		need.Must(t, os.MkdirAll(dir, 0o700))
		need.Must(t, os.WriteFile(filepath.Join(dir, "session.json"), saved, 0o600))
	}
	tab := b.Open(r.server.URL("view=overview"))
	tab.Click(".overview > a", "Show 2 older chats")
	tab.Until("every chat is listed", `n => new Set([...document.querySelectorAll(".overview h3")].map(h => h.textContent)).size === n`, maxIdleRows+2)
	tab.Gone(".overview > a", "")
}

func trustAfterNotNow(t *testing.T, b *browser.Browser) {
	r := newRig(t, saying("ok"))
	project := r.project("shop")
	tab := b.Open(r.server.URL(""))
	tab.Type("#folder", project)
	tab.Press("Enter")
	tab.See("#subtitle", "shop")
	r.ask(approval.Request{Kind: approval.Trust, Paths: []string{project}})
	tab.See(".card", "Trust shop?")
	tab.Gone("#untrusted", "")
	tab.Click(".card .deny", "Not now")
	tab.Click("#untrusted button", "Trust")
	tab.Click("#confirm-yes", "")
	tab.Gone("#untrusted", "")
	same(t, "trusted", backend{r.Hub, r}.Trusted(project), true)
}
