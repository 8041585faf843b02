//go:build linux

package journeys

import (
	"bufio"
	"fmt"
	"os"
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
	add := app.Command("matrix", "add")
	keyboard, err := add.StdinPipe()
	need.Must(t, err)
	output, err := add.StdoutPipe()
	need.Must(t, err)
	add.Stderr = t.Output()
	need.Must(t, add.Start())
	t.Cleanup(func() { _ = add.Process.Kill() })
	screen := bufio.NewScanner(output)
	after := func(text string) string {
		t.Helper()
		for screen.Scan() {
			if _, rest, found := strings.Cut(screen.Text(), text); found {
				return rest
			}
		}
		t.Fatalf("`matrix add` ended before it said %q", text)
		return ""
	}
	fmt.Fprintf(keyboard, "%s\n%s\n%s\n", server.URL, matrix.Bot, matrix.Password)
	code := after("send this code to " + matrix.Bot + " in Matrix: ")
	room := phone.Create(matrix.Bot)
	room.Say(code)
	need.Has(t, after("The code was sent by"), id)
	after("Pair it?")
	fmt.Fprint(keyboard, "y\n")
	after("Paired")
	need.Must(t, keyboard.Close())
	need.Must(t, add.Wait())
	room.See("Paired.", "!help")
	need.Has(t, app.Run("matrix", "list"), id)
	report, _ := app.Try("doctor")
	need.Has(t, report, matrix.Bot[1:]+" on Matrix")
	app.Stop()

	t.Cleanup(func() {
		settings, err := os.ReadFile(filepath.Join(app.Home, "config.json"))
		need.Must(t, err)
		need.Equal(t, strings.Contains(string(settings)+app.Log()+app.Console(), matrix.Password), false, "whether the password was kept")
		for _, m := range room.Messages() {
			need.Equal(t, m.Encrypted, true, "whether this was encrypted:", m.Text)
		}
	})
	return &matrixChat{room, app}
}

const stopLegend = "🛑 Stop"

func (c *matrixChat) open()               { c.app.Start("--headless") }
func (c *matrixChat) running(text string) { c.See(text, stopLegend) }
func (c *matrixChat) stop()               { c.Reply(c.See(stopLegend), "🛑") }

func (c *matrixChat) say(text string) {
	command := strings.TrimLeft(text, "/")
	c.Say(strings.Repeat("!", len(text)-len(command)) + command)
}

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
