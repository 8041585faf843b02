package hooks_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/terminal"
	"linco-tray/bridge/approval"
)

const row = ".overview li"

// withOverview makes the project a repository, installs the hooks, starts the app and opens its overview.
func (u *user) withOverview() *browser.Tab {
	need.Must(u.t, exec.Command("git", "init", "-q", u.project).Run())
	u.Env = append(u.Env, "PORT=0")
	u.install("--wait", "5m")
	u.Start()
	return browser.Start(u.t).Open(regexp.MustCompile(`http://\S+`).FindString(u.Run("page", "--no-open")) + "#view=overview")
}

// changesAndStops has a terminal change a file, and stops it: before a step, and at a request.
func changesAndStops(u *user, tab *browser.Tab, shell func(string) model.Step) {
	t := u.t
	first, end := u.turn(shell("echo paint > notes.txt"))
	need.Has(t, tab.See(row, "Waiting for you"), first, "terminal", "shop", "echo paint", "Review")
	u.Run("approve", u.request().ID)
	tab.See(row, end)
	tab.Gone(row+" .stop", "")
	tab.Click(row+" a", "1 file")
	need.Has(t, tab.See(".changes", "paint"), "notes.txt")
	tab.Click("#views a", "Overview")

	// Neither agent would ask about these steps.
	gate := model.NewGate()
	marker, _ := u.turn(model.Shell("ls"), model.Together(model.Hold(gate), model.Shell("cat notes.txt")))
	tab.See(row, "Working · Run ls")
	need.Until(t, "the model has the first result", gate.Reached)
	tab.Survey("terminal", nil)
	tab.Click(row+" .stop", "")
	tab.See(row, "Stopping · Its next step will be refused")
	gate.Release()
	tab.See(row, "Idle · Stopped.")
	u.See("from linco-tray")

	u.turn(shell("touch never"))
	u.request()
	tab.Click(row+" .stop", "")
	u.Requests(approval.Permission, 0)
	tab.See(row, "Idle · Stopped.")
	if u.has("never") || u.verdicts() != "allow withdrawn" {
		t.Errorf("never: %t, audit: %s", u.has("never"), u.verdicts())
	}

	// The next turn works. No hook tells that it is interrupted at the keyboard.
	last, _ := u.turn(model.Shell("cat README.md"), model.Hold(model.NewGate()))
	need.Until(t, "the step has run", func() bool { return u.told(last, "A shop.") })
	if u.told(last, `paint\n`) || !u.told(last, marker) {
		t.Errorf("the stopped step ran: %s", u.model.Requests(last)[0].Body)
	}
	u.Press("Escape", func() bool { return !strings.Contains(u.Screen(), "esc to interrupt") })
	tab.See(row, "Idle · The turn ended without an answer.")

	u.Stop()
	u.Start()
	need.Has(t, tab.See(row, "Changes"), first, "Idle")
	u.Quit()
	tab.See(row, "Closed")
}

func TestClaudeInTheOverview(t *testing.T) {
	u := claudeUser(t)
	tab := u.withOverview()
	u.openClaude("default")
	tab.See(row, "claude in shop")
	changesAndStops(u, tab, model.Shell)
}

func TestCodexInTheOverview(t *testing.T) {
	need.Slow(t)
	u := codexUser(t)
	tab := u.withOverview()
	u.openCodex()
	changesAndStops(u, tab, escalated)

	u.Window = terminal.Open(t, u.Env, u.project, "codex", "--no-daemon")
	u.See("Ask Codex")
	marker, _ := u.turn(model.Fail(400))
	need.Has(t, tab.See(row, "Failed in shop"), marker, model.FailureText)
}

func TestStopReachesClaudesSubAgents(t *testing.T) {
	need.Slow(t)
	u := claudeUser(t)
	tab := u.withOverview()
	u.openClaude("default")
	gate := model.NewGate()
	task := u.model.Script(model.Shell("ls"), model.Together(model.Hold(gate), model.Shell("cat README.md")))
	marker := u.model.Script(model.Tool("Agent", map[string]any{"description": "Help", "prompt": task, "subagent_type": "general-purpose"}),
		model.Say("It is on its way."), model.Shell("cat README.md"))
	u.send(marker)
	u.See("It is on its way.")
	need.Until(t, "the sub-agent waits", gate.Reached)
	tab.Click(row+" .stop", "")
	tab.See(row, "Stopping")
	gate.Release()

	// The end of the sub-agent wakes the agent, whose own next step is refused too.
	u.See("Stopped from linco-tray")
	tab.See(row, "Idle · Stopped.")
	if u.told(task, "A shop.") || u.told(marker, "A shop.") {
		t.Error("a step was taken after the stop")
	}
}
