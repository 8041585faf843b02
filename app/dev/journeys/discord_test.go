//go:build linux

package journeys

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/discord"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

// discordChat is a thread in a server of one's own.
type discordChat struct {
	discord.Chat
	t   *testing.T
	app *harness.App
}

func startDiscord(t *testing.T, app *harness.App) *discord.Server {
	server := discord.New(t)
	app.Env = append(app.Env, server.Env()...)
	t.Cleanup(func() {
		need.Equal(t, strings.Contains(app.Log()+app.Console(), discord.Secret), false, "the token is in the log")
	})
	return server
}

func overDiscord(t *testing.T, app *harness.App) chat {
	need.Slow(t)
	server := startDiscord(t, app)
	app.Configure(map[string]any{"channels": server.Account("claude", discord.Ann)})
	return &discordChat{server.Channel(discord.Ann).Thread(), t, app}
}

func (c *discordChat) open() {
	c.app.Start("--headless")
	connected(c.t, c.app)
}

func (c *discordChat) say(text string)     { c.Say(text) }
func (c *discordChat) running(text string) { c.SeeButton(text, "Stop") }
func (c *discordChat) outcome(text string) { c.See(text) }
func (c *discordChat) stop()               { c.Press(c.SeeButton("", "Stop"), "Stop") }

func (c *discordChat) attach(text, name string, data []byte) {
	c.Send(discord.Message{Content: text, File: &discord.File{Name: name, Data: data}}, nil)
}

func (c *discordChat) answer(r approval.Request, approve bool) {
	c.Press(c.SeeButton(r.Command, "Approve"), map[bool]string{true: "Approve", false: "Deny"}[approve])
}

func (c *discordChat) get(name string) []byte {
	c.Say("!get " + name)
	return c.SeeFile(name)
}

func TestOneCommandSetsUpDiscord(t *testing.T) {
	t.Parallel()
	app := harness.New(t)
	server := startDiscord(t, app)
	app.WithClaude()
	server.Set(func(s *discord.Settings) { s.Flags = 0 })
	out, code := app.Try("discord", "add", "--api-url", server.URL, "--token", discord.Token)
	need.Has(t, out, "Nothing was saved", "Message Content Intent")
	need.Equal(t, code, 1)
	need.Equal(t, read(filepath.Join(app.Home, "config.json")), "")

	server.Set(func(s *discord.Settings) { s.Flags = discord.MembersIntent | discord.ContentIntent })
	add, ann := converse(t, app, "discord", "add", "--api-url", server.URL), server.Chat(discord.Ann)
	fmt.Fprint(add.stdin, discord.Token+"\r\n")
	add.expect(`oauth2/authorize\?client_id=` + discord.BotID)
	ann.Say(add.expect(`in Discord: (\w+)`))
	add.expect(`sent by user 4201, Ann(?s:.*)Pair it\?`)
	fmt.Fprintln(add.stdin, "y")
	add.expect("Keep it awake")
	fmt.Fprintln(add.stdin, "n")
	need.Must(t, add.wait())
	t.Log(read(add.output))
	need.Has(t, ann.See("Paired.").Text, "!help")

	shared := server.Channel(discord.Ann, discord.Stranger)
	shared.Say("!status")
	ann.See("allow-group -- " + shared.ID())
	app.Run("discord", "allow-group", "--", shared.ID())
	shared.Say("!status")
	shared.See("Claude")
	report, _ := app.Try("doctor")
	need.Has(t, report, discord.Username)

	server.Set(func(s *discord.Settings) { s.Revoked = true })
	server.Expire()
	need.Until(t, "doctor tells of the token", func() bool {
		report, _ = app.Try("doctor")
		return strings.Contains(report, "Reset Token")
	})
	need.Equal(t, strings.Contains(report, discord.Secret), false)
}

func TestThePageSetsUpDiscord(t *testing.T) {
	need.Slow(t)
	t.Parallel()
	app := harness.New(t)
	server := startDiscord(t, app)
	app.WithClaude()
	tab := accountsView(t, app)
	tab.Click(".connect .option", "Discord")
	tab.Survey("discord-form", nil)
	tab.Click(".connect summary", "")
	tab.Type(".connect [name=apiUrl]", server.URL)
	submit(tab, discord.Token)
	code := tab.See(".connect .code", "")
	tab.See(`.connect a[href*="client_id=`+discord.BotID+`"]`, "Add the bot")
	tab.Survey("discord-code", nil)
	ann := server.Chat(discord.Ann)
	ann.Say(code)
	tab.Click(".card .allow", "Approve")
	ann.See("Paired.")
}
