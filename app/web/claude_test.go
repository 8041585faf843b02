//go:build unix

package web_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
)

// open starts the real program with its page, and follows the link that it prints.
func open(t *testing.T, app *harness.App) (tab *browser.Tab, token string) {
	app.Env = append(app.Env, "PORT=0")
	app.Start("--headless", "--local-im")
	var link []string
	need.Until(t, "the link is printed", func() bool {
		link = regexp.MustCompile(`http://127\.0\.0\.1:\d+/\?token=(\w+)`).FindStringSubmatch(app.Console())
		return link != nil
	})
	return browser.Start(t).Open(link[0]), link[1]
}

func TestClaudeCodeThroughThePage(t *testing.T) {
	app := harness.New(t)
	llm := app.WithClaude()
	tab, token := open(t, app)
	tab.Click("#agents label", "Claude Code")
	exists := func(name string) bool {
		found, _ := filepath.Glob(filepath.Join(app.Home, "claude", "sessions", "*", "workspace", name))
		return len(found) > 0
	}

	tab.Say(llm.Script(model.Shell("touch approved"), model.Say("It is ", "**there**.")))
	tab.See(".card .command", "touch approved")
	if exists("approved") {
		t.Error("the command ran before the answer")
	}
	tab.Click(".card .primary", "Approve")
	tab.See("[data-state=completed] strong", "there")

	const hostile = `<img src=x onerror="window.ran=1">`
	tab.Say(llm.Script(model.Shell("touch denied"), model.Say(hostile)))
	tab.See(".card .command", "touch denied")
	tab.Click(".card .deny", "Deny")
	tab.See("[data-state=completed] .markdown", hostile)
	if !exists("approved") || exists("denied") {
		t.Errorf("approved exists: %v, denied exists: %v", exists("approved"), exists("denied"))
	}

	tab.Choose("#picker", app.Write("upload.txt", "there and back\r\n"))
	marker := llm.Script(model.Say("Received."))
	tab.Say(marker)
	tab.See("[data-state=completed]", "Received.")
	saved, _ := filepath.Glob(filepath.Join(app.Home, "claude", "sessions", "*", "attachments", "*upload.txt"))
	if len(saved) != 1 || !strings.Contains(llm.Requests(marker)[0].Body, saved[0]) {
		t.Fatalf("the model was not told of the upload, saved as %v", saved)
	}
	tab.Say(llm.Script(model.Say("Here: [your file](" + saved[0] + ")")))
	tab.Click(".markdown .link", "your file")
	if got := tab.Browser.Downloaded(filepath.Base(saved[0])); string(got) != "there and back\r\n" {
		t.Errorf("downloaded %q", got)
	}

	tab.Say("/reasoning")
	tab.Click(".choices button:first-child", "")
	tab.See("[data-state=completed] .prompt", "/reasoning ")
	if strings.Contains(app.Log(), token) {
		t.Error("the log holds the token")
	}
}

func TestTheRealAppFillsThePage(t *testing.T) {
	app := harness.New(t)
	llm := app.WithClaude()
	app.Write("src/shop/.claude/commands/ship.md", "Ship it.\n")
	cart := app.Write("src/shop/cart.go", "package shop\n\n// Total is the price of the whole cart, in cents.\nfunc Total(items []Item) (total int64) {\n\tfor _, item := range items {\n\t\ttotal += item.Price\n\t}\n\treturn total\n}\n")
	tab, _ := open(t, app)
	tab.Click("#agents label", "Claude Code")
	tab.Type("#folder", filepath.Dir(cart))
	tab.Press("Enter")
	tab.See("#subtitle", "shop")

	const prompt = "The cart's total ignores quantities"
	llm.On("quantities", model.Tool("Read", map[string]any{"file_path": cart}),
		model.Together(model.Say("`Total` adds each price once, whatever the quantity. I will multiply by `item.Count`."),
			model.Tool("Edit", map[string]any{"file_path": cart, "old_string": "item.Price", "new_string": "item.Price * int64(item.Count)"})),
		model.Say("It now counts each item."))
	tab.Say(prompt)
	tab.See(".card .diff .added", "item.Count")
	tab.Click("#request-tabs button", "Trust")
	tab.Click(".card .deny", "Not now")
	tab.Click("#untrusted button", "")
	tab.Click("#confirm-yes", "")
	tab.Gone("#untrusted", "")
	tab.See(".card [aria-disabled=false]", "Deny")
	tab.Survey("page", func(size string) {
		need.Equal(t, tab.InView(".card .diff :is(.removed, .added)"), true, "whether the change is in view at "+size)
	})
	tab.Click(".card .primary", "Approve")
	tab.See("[data-state=completed]", "counts each")
	tab.Say(llm.Script(model.Say("Trusted now."))) // the agent starts again, with the project's commands
	tab.See("[data-state=completed]", "Trusted now.")
	tab.Type("#text", "/shi")
	tab.See("#commands li", "/ship")

	hook := app.Command("terminal-hook", "claude", "--home", app.Home)
	hook.Env = append(hook.Env, "CLAUDE_CODE_ENTRYPOINT=cli")
	hook.Stdin = strings.NewReader(`{"hook_event_name":"Stop","session_id":"s","cwd":"/src/docs","permission_mode":"plan","last_assistant_message":"Links mended."}`)
	need.Must(t, hook.Run())
	tab.Click("#views a", "Overview")
	need.Has(t, tab.See(".overview li", "claude in docs"), "plan", "Links mended.")

	app.Stop()
	tab.See("#offline", "")
	app.Start("--headless") // which by itself serves no page
	tab.Gone("#offline", "")
	need.Has(t, tab.See(".overview li", prompt), "shop")
	tab.Click("#views a", "Audit")
	tab.Type(".audit input", "approved cart.go")
	tab.See(".audit [role=status]", "1 decision")
	tab.Click("#new-chat", "")
	tab.See("#projects button", "shop")
}

func TestWhatACrashLeavesOnThePage(t *testing.T) {
	app := harness.New(t)
	tab, _ := open(t, app)
	tab.Click("#agents label", "Demo")
	tab.Say("a note")
	tab.See(".request", "Asked")
	need.Until(t, "the turn's progress is saved", func() bool {
		saved, _ := filepath.Glob(filepath.Join(app.Home, "page", "sid_*"))
		data, _ := os.ReadFile(strings.Join(saved, ""))
		return strings.Contains(string(data), `"kind":"request"`)
	})
	tab.Click("#new-chat", "")
	tab.Say("to be removed")
	tab.See(".request", "Asked")
	tab.Click("#chats [aria-current=true] + button", "")
	tab.Click("#confirm-yes", "")
	tab.Gone("#chats a", "to be removed")

	app.Kill()
	tab.See("#offline", "")
	tab.Click("#views a", "Connect a chat")
	tab.See("#view", "did not answer")
	app.Start("--headless")
	tab.See(".connect h2", "from your phone")
	tab.Click("#chats a", "a note")
	need.Has(t, tab.See("[data-state=error]", "stopped before it had finished"), "Asked")
	tab.Click("#views a", "Overview")
	tab.See(".overview li", "a note")
	tab.Gone("#chats a, .overview li", "to be removed")
}

func TestTheChangesViewFollowsNewTurns(t *testing.T) {
	app := harness.New(t)
	chat, _ := open(t, app)
	chat.Click("#agents label", "Demo")
	chat.Say("a note")
	changes := chat.Browser.Open(chat.Eval(`() => location.origin`) + "/#view=changes")
	changes.See("#view", "No changes yet")
	changes.Click(".card .primary", "Approve")
	changes.See(".changes .added", "a note")
	changes.Survey("changes", nil)
}

func TestThePageTellsOfAFrozenAndAKilledApp(t *testing.T) {
	need.Slow(t)
	app := harness.New(t)
	tab, _ := open(t, app)
	tab.Click("#agents label", "Demo")
	tab.Say("a note")
	tab.See(".card", "note-1.md")

	process, _ := os.FindProcess(app.PID())
	if err := process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = process.Kill() }() // if the test fails while it is frozen
	tab.See("#offline", "not answering")
	tab.See(".card [aria-disabled=true]", "Approve")

	app.Kill()
	tab.See("#offline", "Not connected")
	app.Start("--headless")
	tab.Gone("#offline", "")
	tab.Gone(".card", "")
	tab.See("[data-state=error]", "a note")
	tab.See("[data-state=error]", "stopped before it had finished")
	app.Stop()
}
