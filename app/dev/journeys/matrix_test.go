//go:build linux

package journeys

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/matrix"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

type matrixChat struct {
	matrix.Room
	app *harness.App
}

// overMatrix adds the bot and pairs Ann as the manual says.
func overMatrix(t *testing.T, app *harness.App) chat {
	server := matrix.New(t)
	phone, id := server.Person("@ann:localhost")
	app.Start("--headless")
	add := converse(t, app, "matrix", "add")
	fmt.Fprintf(add.stdin, "%s\n%s\n%s\n", server.URL, matrix.Bot, matrix.Password)
	code := add.expect(matrix.Bot + ` in Matrix: (\w+)`)
	room := phone.Create(matrix.Bot)
	room.Say(code)
	need.Has(t, add.expect(`sent by (?s:.*)Pair it\?`), id)
	fmt.Fprintln(add.stdin, "y")
	add.expect("Paired")
	need.Must(t, add.stdin.Close())
	need.Must(t, add.wait())
	room.See("Paired.", "!help")
	need.Has(t, app.Run("matrix", "list"), id)
	report, _ := app.Try("doctor")
	need.Has(t, report, "ok    "+matrix.Bot[1:]+" on Matrix")
	app.Stop()

	t.Cleanup(func() {
		settings := read(filepath.Join(app.Home, "config.json"))
		need.Equal(t, strings.Contains(settings+app.Log()+app.Console(), matrix.Password), false, "whether the password was kept")
		for _, m := range room.Messages() {
			need.Equal(t, m.Encrypted, true, "whether this was encrypted:", m.Text)
		}
	})
	return &matrixChat{room, app}
}

func TestFirstRunWithMatrix(t *testing.T) {
	server := matrix.New(t)
	t.Parallel()
	phone, id := server.Person("@ann:localhost")
	_, _, tab := firstRun(t)
	tab.Click(".connect .option", "Matrix")
	tab.Click(".connect .option", "Demo")
	tab.Type(".connect [name=homeserver]", server.URL)
	tab.Type(".connect [name=userId]", matrix.Bot)
	tab.Type(".connect [name=password]", matrix.Password)
	tab.Survey("matrix-form", nil)
	tab.Click(".connect .primary", "Check and connect")
	code := tab.See(".connect .code", "")
	room := phone.Create(matrix.Bot)
	room.Say(code)
	tab.See(".connect", id)
	tab.Survey("matrix-confirm", nil)
	tab.Click(".card .allow", "Approve")
	room.See("goes to demo")
	tab.Click(".connect button", "Done")
	tab.See(".connect li", id)
	tab.Survey("matrix-list", nil)
}

const stopLegend = "🛑 Stop"

func (c *matrixChat) open()               { c.app.Start("--headless") }
func (c *matrixChat) running(text string) { c.See(text, stopLegend) }
func (c *matrixChat) stop()               { c.Reply(c.See(stopLegend), "🛑") }

func (c *matrixChat) say(text string) { c.Say(withExclamationMarks(text)) }

func (c *matrixChat) outcome(text string) {
	c.Wait(text, func(m matrix.Message) bool {
		return (strings.Contains(m.Text, text) || strings.Contains(m.Text, strings.Replace(text, "/", "!", 1))) && !strings.Contains(m.Text, stopLegend)
	})
}

func (c *matrixChat) attach(text, name string, data []byte) { c.Attach(text, name, c.Upload(data)) }

func (c *matrixChat) answer(r approval.Request, approve bool) {
	c.Reply(c.See(r.Command, "👍 Approve"), map[bool]string{true: "👍", false: "👎"}[approve])
}

func (c *matrixChat) get(name string) []byte {
	c.say("/get " + name)
	return c.SeeFile(name)
}
