package main

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/telegram"
)

func openTelegram(s *stage) *chatApp {
	const privateChats, groupChats = 20, 2
	server, down := telegram.New(s), new(atomic.Bool)
	server.Tolerate() // judgeRules takes over
	server.Before(func(c telegram.Call) *telegram.Fault {
		if down.Load() {
			return &telegram.Fault{Code: http.StatusBadGateway, Description: "Bad Gateway"}
		}
		if c.Method == telegram.Download { // long enough for faults to strike in the middle
			time.Sleep(200 * time.Millisecond)
		}
		return nil
	})
	app := &chatApp{
		bot: telegram.Username, addressKey: "apiUrl", prefix: "/", cut: server.Cut, setDown: down.Store,
		judge: func() error { return judgeRules(server.Broken()) },
	}
	var users []int64
	for i := range int64(privateChats) {
		users = append(users, telegram.Ann+i)
		app.private = append(app.private, telegramRoom{server.Chat(users[i])})
	}
	for i := range groupChats {
		app.groups = append(app.groups, telegramRoom{server.Group(users[i], users[i+1])})
	}
	app.account = server.Account("claude", users...)["telegram"]
	return app
}

// judgeRules fails on any call that the Bot API refused, but for those that the faults explain.
func judgeRules(broken []string) error {
	broken = slices.DeleteFunc(broken, func(rule string) bool {
		// A new process does not know the old one's pace, and a call whose answer was lost is made again.
		return strings.Contains(rule, "Too Many Requests") || strings.Contains(rule, "message to delete not found")
	})
	if len(broken) > 0 {
		return fmt.Errorf("%d calls broke the Bot API's rules, such as %s", len(broken), broken[0])
	}
	return nil
}

type telegramRoom struct{ telegram.Chat }

func (r telegramRoom) say(text, file string) string {
	if file != "" {
		return strconv.Itoa(r.Attach(text, telegram.File{Name: script.Attachment, Data: []byte(file)}))
	}
	return strconv.Itoa(r.Send(map[string]any{"text": text}))
}

func (r telegramRoom) repeat(id, text string) {
	number, _ := strconv.Atoi(id)
	r.Send(map[string]any{"message_id": number, "text": text})
}

func (r telegramRoom) shown() (list []shown) {
	for _, m := range r.Messages() {
		one := shown{replyTo: strconv.Itoa(m.ReplyTo), draft: m.Draft != 0, text: m.Text}
		if m.File != nil {
			one.fileName, one.file = m.File.Name, m.File.Data
		}
		for _, b := range m.Buttons {
			one.buttons = append(one.buttons, button{b.Text, b.Data, func() { r.Press(m, b.Text) }})
		}
		list = append(list, one)
	}
	return list
}
