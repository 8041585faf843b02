package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/slack"
)

func openSlack(s *stage) *chatApp {
	const people = 6
	server, down := slack.New(s), new(atomic.Bool)
	// Each new link reads every chat's history, and the links here break far more often than Slack's limits would bear.
	server.Second = time.Second / 10
	server.Tolerate()
	server.Before(func(c slack.Call) *slack.Fault {
		if down.Load() {
			return &slack.Fault{Status: http.StatusBadGateway}
		}
		if c.Method == slack.Download { // long enough for faults to strike in the middle
			time.Sleep(200 * time.Millisecond)
		}
		return nil
	})
	app := &chatApp{bot: slack.BotName, addressKey: "apiUrl", prefix: "!", cut: server.Cut, setDown: down.Store, judge: func() error {
		// A new process does not know the old one's pace.
		if broken := slices.DeleteFunc(server.Broken(), func(rule string) bool { return strings.HasSuffix(rule, "ratelimited") }); len(broken) > 0 {
			return fmt.Errorf("%d calls broke Slack's rules, such as %s", len(broken), broken[0])
		}
		return nil
	}}
	var users []string
	for i := range people {
		users = append(users, fmt.Sprint("U01PERSON", i))
		app.private = append(app.private, slackRoom{server.Chat(users[i]), ""})
	}
	for i := range 2 {
		team := server.Channel(users[i], users[i+1])
		app.groups = append(app.groups, slackRoom{team.Thread(team.Say("A thread for the bot")), "@" + slack.BotName + " "})
	}
	app.account = server.Account("claude", users...)["slack"]
	return app
}

type slackRoom struct {
	slack.Chat
	mention string
}

func (r slackRoom) say(text, file string) string {
	if file != "" {
		return r.Attach(r.mention+text, slack.File{Name: script.Attachment, Data: []byte(file)})
	}
	return r.Say(r.mention + text)
}

func (r slackRoom) repeat(id, _ string) { r.Repeat(id) }

func (r slackRoom) shown() (list []shown) {
	for _, m := range r.Messages() {
		one := shown{replyTo: m.ReplyTo, text: m.Text}
		if m.File != nil {
			one.fileName, one.file = m.File.Name, m.File.Data
		}
		for _, b := range m.Buttons {
			one.buttons = append(one.buttons, button{b.Text, b.Action, func() { r.Press(m, b.Text) }})
		}
		list = append(list, one)
	}
	return list
}
