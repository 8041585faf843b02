package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"linco-tray/app/config"
	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/telegram"
)

// openBot starts the Bot API and saves its bot, with everyone paired.
func (s *stage) openBot() {
	s.bot = telegram.New(s)
	s.bot.Tolerate() // judgeRules takes over
	s.bot.Before(func(c telegram.Call) *telegram.Fault {
		if s.botDown.Load() {
			return &telegram.Fault{Code: http.StatusBadGateway, Description: "Bad Gateway"}
		}
		if c.Method == telegram.Download { // long enough for faults to strike in the middle
			time.Sleep(200 * time.Millisecond)
		}
		return nil
	})
	var users []int64
	for i := range int64(privateChats) {
		users = append(users, telegram.Ann+i)
		s.botChats = append(s.botChats, s.bot.Chat(users[i]))
	}
	for i := range groupChats {
		s.botChats = append(s.botChats, s.bot.Group(users[i], users[i+1]))
	}
	s.check(config.Edit(s.data(), func(root *config.Object) error {
		root.Make("channels").Set("telegram", s.bot.Account("claude", users...)["telegram"])
		return nil
	}))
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

type botChat struct{ telegram.Chat }

// again leaves time for the replies, which come at Telegram's pace.
func (c botChat) again() time.Duration { return 10 * time.Second }
func (c botChat) tell(text string)     { c.Say(text) }

func (c botChat) send(t *turn, text, file string) exchange {
	b := &botTurn{chat: c.Chat, turn: t, text: text}
	if file != "" {
		b.id = c.Attach(text, telegram.File{Name: script.Attachment, Data: []byte(file)})
	} else {
		b.id = c.Send(map[string]any{"text": text})
	}
	return b
}

type botTurn struct {
	chat telegram.Chat
	turn *turn
	id   int
	text string
	card telegram.Message
	seen time.Time // when the outcome was
}

// outcomes are the replies that are no longer a running turn's, and the file that was asked for.
func (t *botTurn) outcomes() []telegram.Message {
	return slices.DeleteFunc(t.chat.Messages(), func(m telegram.Message) bool {
		_, running := m.Button("Stop")
		return (m.ReplyTo != t.id || running) && (m.File == nil || m.File.Name != t.turn.fileName())
	})
}

func (t *botTurn) ended() bool {
	t.seen = time.Now()
	return len(t.outcomes()) > 0
}

// unheard is never so: Telegram keeps a message until the bot has confirmed it.
func (t *botTurn) unheard() bool { return false }

func (t *botTurn) repeat() { t.chat.Send(map[string]any{"message_id": t.id, "text": t.text}) }

func (t *botTurn) stop() bool {
	for _, m := range t.chat.Messages() {
		if _, running := m.Button("Stop"); running && (m.ReplyTo == t.id || m.Draft != 0) { // a draft is always the running turn's
			t.chat.Press(m, "Stop")
			return true
		}
	}
	return false
}

func (t *botTurn) request() string {
	for _, m := range t.chat.Messages() {
		if button, open := m.Button("Approve"); open && strings.Contains(m.Text, t.turn.Command()) {
			t.card = m
			return strings.Split(button.Data, ":")[1]
		}
	}
	return ""
}

func (t *botTurn) press(_ string, allow bool) {
	t.chat.Press(t.card, map[bool]string{true: "Approve", false: "Deny"}[allow])
}

func (t *botTurn) report(o *outcome) time.Time {
	o.stepless = true
	for _, m := range t.outcomes() {
		o.ends = append(o.ends, endingOf(m))
	}
	o.stored = o.ends[0].text
	return t.seen
}

// endingOf reads how a turn ended from its words, which are all that Telegram shows of that.
func endingOf(m telegram.Message) ending {
	switch {
	case m.File != nil:
		return ending{"completed", string(m.File.Data)}
	case strings.Contains(m.Text, "Stopped.") || strings.Contains(m.Text, "was cut short"):
		return ending{"cancelled", m.Text}
	case strings.Contains(m.Text, " is done ("):
		return ending{"completed", m.Text}
	}
	return ending{"error", m.Text}
}
