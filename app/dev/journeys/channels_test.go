//go:build linux

package journeys

import (
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/browser"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/approval"
)

// chat is one conversation, as its person uses it. Each method waits for what it needs.
type chat interface {
	// open starts the app, at first and after each stop.
	open()
	say(text string)
	attach(text, name string, data []byte)
	// running waits for a text in a turn that has not ended, and outcome for one in a turn that has.
	running(text string)
	outcome(text string)
	// answer settles a request from within the chat, once the chat shows its command.
	answer(r approval.Request, approve bool)
	// stop uses the chat's own control for that.
	stop()
	get(name string) []byte
}

var channels = map[string]func(*testing.T, *harness.App) chat{"linco": overLinco, "telegram": overTelegram, "slack": overSlack, "page": overPage, "matrix": overMatrix, "discord": overDiscord}

type lincoChat struct {
	t      *testing.T
	app    *harness.App
	server *platform.Server
	turns  []*platform.Turn
}

func overLinco(t *testing.T, app *harness.App) chat {
	c := &lincoChat{t: t, server: platform.New(t), app: app}
	c.app.Run("init", "--token", platform.Token, "--channel", "linco-demo", "--ws-url", c.server.URL, "--allow-insecure-ws")
	return c
}

func (c *lincoChat) open() {
	c.app.Start("--headless")
	connected(c.t, c.app)
}

func (c *lincoChat) say(text string) { c.turns = append(c.turns, c.server.Say("chat", text)) }

func (c *lincoChat) attach(text, name string, data []byte) {
	c.turns = append(c.turns, c.server.Say("chat", text, platform.File{Name: name, Data: data}))
}

func (c *lincoChat) latest() *platform.Turn { return c.turns[len(c.turns)-1] }
func (c *lincoChat) running(text string)    { c.latest().WaitProgress(text) }
func (c *lincoChat) stop()                  { c.latest().Stop() }

func (c *lincoChat) outcome(text string) {
	c.t.Helper()
	need.Until(c.t, "a turn ends with "+text, func() bool {
		return slices.ContainsFunc(c.turns, func(turn *platform.Turn) bool {
			ends := turn.Frames("turn_end")
			return len(ends) > 0 && strings.Contains(ends[0].Str("text"), text)
		})
	})
}

func (c *lincoChat) answer(r approval.Request, approve bool) {
	c.running(r.Command)
	c.server.Say("chat", map[bool]string{true: "/allow ", false: "/deny "}[approve]+r.ID).End()
}

func (c *lincoChat) get(name string) []byte {
	reply := c.server.Command("chat", "/get "+name).Wait()
	if reply.File == nil {
		c.t.Fatalf("no file came, only %q", reply.Text)
	}
	return reply.File.Data
}

type telegramChat struct {
	telegram.Chat
	t   *testing.T
	app *harness.App
}

func overTelegram(t *testing.T, app *harness.App) chat {
	server := telegram.New(t)
	app.Configure(map[string]any{"channels": server.Account("claude", telegram.Ann)})
	t.Cleanup(func() { keepsSecret(t, app.Log(), app.Console()) })
	return &telegramChat{server.Chat(telegram.Ann), t, app}
}

func (c *telegramChat) open()               { c.app.Start("--headless") }
func (c *telegramChat) say(text string)     { c.Say(text) }
func (c *telegramChat) running(text string) { c.SeeButton(text, "Stop") }
func (c *telegramChat) outcome(text string) { c.See(text) }
func (c *telegramChat) stop()               { c.Press(c.SeeButton("", "Stop"), "Stop") }

func (c *telegramChat) attach(text, name string, data []byte) {
	c.Attach(text, telegram.File{Name: name, Data: data})
}

func (c *telegramChat) answer(r approval.Request, approve bool) {
	c.Press(c.SeeButton(r.Command, "Approve"), map[bool]string{true: "Approve", false: "Deny"}[approve])
}

func (c *telegramChat) get(name string) []byte {
	c.Say("/get " + name)
	return c.SeeFile(name)
}

type pageChat struct {
	*browser.Tab
	t   *testing.T
	app *harness.App
}

func overPage(t *testing.T, app *harness.App) chat {
	app.Env = append(app.Env, "PORT=0")
	return &pageChat{t: t, app: app}
}

func (c *pageChat) open() {
	c.app.Start("--headless")
	link := strings.TrimSpace(c.app.Run("page", "--no-open"))
	if c.Tab != nil {
		c.Go(link)
		c.See(".turn", "")
		return
	}
	c.Tab = browser.Start(c.t).Open(link)
	c.Click("#agents label", "Claude Code")
}

func (c *pageChat) say(text string)     { c.Say(text) }
func (c *pageChat) running(text string) { c.See(".turn.open .reply", text) }
func (c *pageChat) outcome(text string) { c.See(".turn:not(.open) .reply", text) }
func (c *pageChat) stop()               { c.Click("#stop", "") }

func (c *pageChat) attach(text, name string, data []byte) {
	c.Choose("#picker", c.app.Write("phone/"+name, string(data)))
	c.Say(text)
}

func (c *pageChat) answer(r approval.Request, approve bool) {
	c.See(".card .command", r.Command)
	c.Click(map[bool]string{true: ".card .allow:first-child", false: ".card .deny"}[approve], "")
}

func (c *pageChat) get(name string) []byte {
	c.Say("/get " + name)
	return c.Browser.Downloaded(name)
}
