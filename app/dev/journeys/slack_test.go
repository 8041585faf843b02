//go:build linux

package journeys

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/slack"
	"linco-tray/bridge/approval"
)

// slackChat is a thread in a private channel.
type slackChat struct {
	slack.Chat
	t       *testing.T
	app     *harness.App
	mention string // which only the first message needs
}

func overSlack(t *testing.T, app *harness.App) chat {
	need.Slow(t)
	server := slack.New(t)
	app.Configure(map[string]any{"channels": server.Account("claude", slack.Ann)})
	team := server.Channel(slack.Ann)
	return &slackChat{team.Thread(team.Say("About the shop")), t, app, "@" + slack.BotName + " "}
}

func (c *slackChat) open() {
	c.app.Start("--headless")
	connected(c.t, c.app)
}

func (c *slackChat) say(text string) {
	c.Say(c.mention + withExclamationMarks(text))
	c.mention = ""
}

// withExclamationMarks writes a command as it is typed where the service keeps "/" for itself.
func withExclamationMarks(text string) string {
	command := strings.TrimLeft(text, "/")
	return strings.Repeat("!", len(text)-len(command)) + command
}

func (c *slackChat) running(text string) { c.SeeButton(text, "Stop") }
func (c *slackChat) outcome(text string) { c.See(text) }
func (c *slackChat) stop()               { c.Press(c.SeeButton("Never finishing", "Stop"), "Stop") }

func (c *slackChat) attach(text, name string, data []byte) {
	c.Attach(text, slack.File{Name: name, Data: data})
}

func (c *slackChat) answer(r approval.Request, approve bool) {
	c.Press(c.SeeButton(r.Command, "Approve"), map[bool]string{true: "Approve", false: "Deny"}[approve])
}

func (c *slackChat) get(name string) []byte {
	c.say("/get " + name)
	return c.SeeFile(name)
}

func TestOneCommandSetsUpSlack(t *testing.T) {
	t.Parallel()
	server, app := slack.New(t), harness.New(t)
	llm, ann := app.WithClaude(), server.Chat(slack.Ann)
	add := converse(t, app, "slack", "add", "--api-url", server.URL)
	add.expect(`(?m)^https://api\.slack\.com/apps\?new_app=1&manifest_json=`)
	fmt.Fprint(add.stdin, slack.AppToken+"\n"+slack.BotToken+"\n")
	ann.Say(add.expect(`in Slack: (\w+)`))
	add.expect(`sent by user U01ANN, Ann(?s:.*)Pair it\?`)
	fmt.Fprintln(add.stdin, "y")
	add.expect("Keep it awake")
	fmt.Fprintln(add.stdin, "n")
	need.Must(t, add.wait())
	ann.See("!help lists the rest")

	ann.Say(llm.Script(model.Shell("env > environment"), model.Say("Written")))
	ann.Press(ann.SeeButton("env > environment", "Approve"), "Approve")
	ann.See("Written")
	ann.Say("!help")
	if help := ann.See("Claude Code's own").Text; strings.Contains(help, " /") || strings.Contains(help, "\n/") {
		t.Errorf("the help names commands that Slack keeps for itself:\n%s", help)
	}
	dumps, _ := filepath.Glob(filepath.Join(app.Home, "claude", "sessions", "*", "workspace", "environment"))
	need.Equal(t, len(dumps), 1)
	doctor, _ := app.Try("doctor")
	need.Has(t, doctor, "ok    shopbot on Slack")
	for _, text := range []string{read(dumps[0]), doctor, app.Run("status", "--json"), app.Run("slack", "list"), app.Log(), read(add.output)} {
		if strings.Contains(text, slack.Secret) {
			t.Errorf("a token is in %.2000q", text)
		}
	}
}

func TestThePageSetsUpSlack(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	server, app := slack.New(t), harness.New(t)
	app.WithClaude()
	tab := accountsView(t, app)
	tab.Click(".connect .option", "Slack")
	tab.See(`.connect a[href*="manifest_json"]`, "api.slack.com")
	tab.Survey("connect-slack", func(string) {})
	tab.Click(".connect summary", "")
	tab.Type(".connect [name=apiUrl]", server.URL)
	tab.Type(".connect [name=appToken]", slack.AppToken)
	tab.Type(".connect [name=botToken]", slack.BotToken)
	tab.Click(".connect button", "Check and connect")
	server.Chat(slack.Ann).Say(tab.See(".connect .code", ""))
	tab.See(".card", "Pair with")
	tab.Click(".card .allow:first-child", "")
	tab.See(".connect h2", "Paired")
	server.Chat(slack.Ann).See("Paired.")
}
