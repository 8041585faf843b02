package main

import (
	"bytes"
	"slices"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/discord"
	"linco-tray/app/dev/testkit/matrix"
	"linco-tray/app/dev/testkit/matrix/bot"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/slack"
	"linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

// phone is a paired person's chat in a chat app.
type phone struct {
	prefix string // starts a command
	say    func(text string)
	see    func(text string)
	file   func(name string) []byte
}

func init() {
	for i, app := range []struct {
		name string
		open func(*run) phone // sets r.channels
	}{{"telegram", openTelegram}, {"slack", openSlack}, {"discord", openDiscord}, {"matrix", openMatrix}} {
		registerSizes(scenario{name: app.name, title: "%d KB of Markdown to the chat app at 200 KB/s, beside 2,000 transcripts", order: 250 + i, metrics: []metric{
			inAll("/project", "ms"), each("CPU a 100 KB", "ms"), inAll("peak memory", "MiB"),
		}}, 100, func(r *run, kb int) []float64 { return overChatApp(r, app.open(r), kb) })
	}
}

func overChatApp(r *run, chat phone, kb int) []float64 {
	writeQuotation(r, kb)
	writeLibrary(r, 2000)
	r.start()
	need.Until(r, "the bot is connected", func() bool {
		return !slices.ContainsFunc(r.status().Links, func(l status.Link) bool { return !l.Local && l.State != channel.Connected })
	})
	chat.say(chat.prefix + "pwd")
	chat.see("has no project")
	r.rest()
	projects := timed(func() {
		chat.say(chat.prefix + "project")
		chat.see("Projects")
	})
	before := r.cpu()
	chat.say(script.Task{Act: script.Quote}.Prompt())
	if !bytes.Contains(chat.file("answer.md"), []byte(lastWords)) {
		r.Fatalf("the answer did not arrive whole")
	}
	return []float64{projects, (r.cpu() - before) * 100 / float64(kb), r.peakMemory()}
}

func openTelegram(r *run) phone {
	server := telegram.New(r)
	r.channels = server.Account("claude", telegram.Ann)
	chat := server.Chat(telegram.Ann)
	return phone{"/", func(text string) { chat.Say(text) }, func(text string) { chat.See(text) }, chat.SeeFile}
}

func openSlack(r *run) phone {
	const user = "U01PERSON"
	server := slack.New(r)
	r.channels = server.Account("claude", user)
	chat := server.Chat(user)
	return phone{"!", func(text string) { chat.Say(text) }, func(text string) { chat.See(text) }, chat.SeeFile}
}

func openDiscord(r *run) phone {
	const user = "4201"
	server := discord.New(r)
	r.channels, r.variables = server.Account("claude", user), server.Env()
	chat := server.Chat(user)
	return phone{"!", func(text string) { chat.Say(text) }, func(text string) { chat.See(text) }, chat.SeeFile}
}

// openMatrix uses a real homeserver and client, whose own time is in that of /project.
func openMatrix(r *run) phone {
	server := matrix.Start(r)
	person, id := server.Person("@ann:localhost")
	_, r.channels = bot.Account(r, server.URL, "claude", id)
	room := person.Create(matrix.Bot)
	return phone{"!", func(text string) { room.AwaitBot().Say(text) }, func(text string) { room.See(text) }, room.SeeFile}
}
