package main

import (
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/discord"
)

func openDiscord(s *stage) *chatApp {
	const privateChats, threads = 10, 2
	server, down := discord.New(s), new(atomic.Bool)
	server.Tolerate() // judge takes over
	server.Before(func(call string) *discord.Fault {
		if down.Load() {
			return &discord.Fault{Status: http.StatusBadGateway}
		}
		if call == "GET /cdn" { // long enough for faults to strike in the middle
			time.Sleep(200 * time.Millisecond)
		}
		return nil
	})
	var cuts atomic.Int32
	app := &chatApp{
		bot: discord.Username, addressKey: "apiUrl", prefix: "!", env: server.Env(), setDown: down.Store,
		cut: func() { // every other one leaves only the history to go by
			if cuts.Add(1)%2 == 0 {
				server.Expire()
			}
			server.Drop(0)
		},
		judge: func() error {
			if broken := server.Broken(); len(broken) > 0 {
				return fmt.Errorf("%d calls broke Discord's rules, such as %s", len(broken), broken[0])
			}
			return nil
		},
	}
	var users []string
	for i := range privateChats {
		users = append(users, strconv.Itoa(4201+i))
		app.private = append(app.private, discordRoom{server.Chat(users[i])})
	}
	for i := range threads {
		app.groups = append(app.groups, discordRoom{server.Channel(users[i], users[i+1]).Thread()})
	}
	app.account = server.Account("claude", users...)["discord"]
	return app
}

type discordRoom struct{ discord.Chat }

func (r discordRoom) say(text, file string) string {
	m := discord.Message{Content: text}
	if file != "" {
		m.File = &discord.File{Name: script.Attachment, Data: []byte(file)}
	}
	return r.Send(m, nil)
}

func (r discordRoom) repeat(id, _ string) { r.Repeat(id) }

func (r discordRoom) shown() (list []shown) {
	for _, m := range r.Messages() {
		one := shown{replyTo: m.ReplyTo, text: m.Text}
		if m.File != nil {
			one.fileName, one.file = m.File.Name, m.File.Data
		}
		for _, b := range m.Buttons {
			one.buttons = append(one.buttons, button{b.Label, b.Data, func() { r.Press(m, b.Label) }})
		}
		list = append(list, one)
	}
	return list
}
