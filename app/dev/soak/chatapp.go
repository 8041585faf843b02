package main

import (
	"slices"
	"strings"
	"time"

	"linco-tray/app/config"
)

// chatApps start each chat app's server, by its channel's name.
var chatApps = map[string]func(*stage) *chatApp{
	"discord":  openDiscord,
	"slack":    openSlack,
	"telegram": openTelegram,
	"matrix":   openMatrix,
}

// chatApp is a chat app's server with one bot, and the people who are paired with that.
type chatApp struct {
	// account is the value of channels.NAME in config.json. It has one bot, for Claude Code.
	account any
	// bot is that one's name, and addressKey its key for the server's address, which may end in a slash or not.
	bot, addressKey string
	// env is added to the program's environment.
	env []string
	// prefix starts a command.
	prefix string
	// A chat among private takes a quarter of the turns of one on Linco, and one among groups a tenth, since services pace them.
	private, groups []room
	// cut breaks every connection, and setDown has the server fail every call or work again.
	cut     func()
	setDown func(bool)
	// judge fails on the calls that broke the service's rules. It may be nil.
	judge func() error
}

// room is one conversation in a chat app, as its person uses it. No method waits for the bot.
type room interface {
	// say sends a text, with a file named script.Attachment unless its content is empty.
	say(text, file string) (id string)
	// repeat has the service deliver that message once more.
	repeat(id, text string)
	// shown lists the bot's messages as they are now, oldest first.
	shown() []shown
}

// shown is one of the bot's messages.
type shown struct {
	replyTo string // the id of the message that it answers
	draft   bool   // which is always the running turn's
	text    string
	// fileName and file are those of a file that it holds.
	fileName string
	file     []byte
	buttons  []button
}

// button may also be a reaction that stands for one.
type button struct {
	label string
	data  string // as in messenger.Button: "v:CODE:allow"
	press func()
}

func (m shown) button(label string) (button, bool) {
	i := slices.IndexFunc(m.buttons, func(b button) bool { return strings.HasPrefix(b.label, label) })
	if i < 0 {
		return button{}, false
	}
	return m.buttons[i], true
}

func (s *stage) openChatApps(names []string) {
	s.apps = map[string]*chatApp{}
	for _, name := range names {
		if chatApps[name] == nil {
			s.Fatalf("%q is no chat app", name)
		}
		s.apps[name] = chatApps[name](s)
		s.check(config.Edit(s.data(), func(root *config.Object) error {
			root.Make("channels").Set(name, s.apps[name].account)
			return nil
		}))
	}
}

type appChat struct {
	room
	prefix string
}

// again leaves time for the replies, which come at the service's pace.
func (c appChat) again() time.Duration { return 10 * time.Second }
func (c appChat) tell(text string)     { c.say(c.typed(text), "") }

func (c appChat) typed(text string) string {
	if command, ok := strings.CutPrefix(text, "/"); ok {
		return c.prefix + command
	}
	return text
}

func (c appChat) send(t *turn, text, file string) exchange {
	text = c.typed(text)
	return &appTurn{room: c.room, turn: t, text: text, id: c.say(text, file)}
}

type appTurn struct {
	room     room
	turn     *turn
	id, text string
	card     shown
	seen     time.Time // when the outcome was
}

// outcomes are the replies that are neither a running turn's nor a request, and the file that was asked for.
func (t *appTurn) outcomes() []shown {
	return slices.DeleteFunc(t.room.shown(), func(m shown) bool {
		_, running := m.button("Stop")
		return (m.replyTo != t.id || running) && m.fileName != t.turn.fileName()
	})
}

func (t *appTurn) ended() bool {
	t.seen = time.Now()
	return len(t.outcomes()) > 0
}

// unheard is never so: a chat app keeps a message until the bot has it.
func (t *appTurn) unheard() bool { return false }
func (t *appTurn) repeat()       { t.room.repeat(t.id, t.text) }

func (t *appTurn) stopButton() (button, bool) {
	for _, m := range t.room.shown() {
		if stop, running := m.button("Stop"); running && (m.replyTo == t.id || m.draft) {
			return stop, true
		}
	}
	return button{}, false
}

func (t *appTurn) underWay() bool {
	_, running := t.stopButton()
	return running
}

func (t *appTurn) stop() {
	if stop, running := t.stopButton(); running {
		stop.press()
	}
}

func (t *appTurn) request() string {
	for _, m := range t.room.shown() {
		if approve, open := m.button("Approve"); open && strings.Contains(m.text, t.turn.Command()) {
			t.card = m
			return strings.Split(approve.data, ":")[1]
		}
	}
	return ""
}

func (t *appTurn) press(_ string, allow bool) {
	answer, _ := t.card.button(map[bool]string{true: "Approve", false: "Deny"}[allow])
	answer.press()
}

func (t *appTurn) report(o *outcome) time.Time {
	o.stepless = true
	for _, m := range t.outcomes() {
		o.ends = append(o.ends, endingOf(m))
	}
	o.stored = o.ends[0].text
	return t.seen
}

// endingOf reads how a turn ended from its words, which are all that a chat app shows of that.
func endingOf(m shown) ending {
	switch {
	case m.fileName != "":
		return ending{"completed", string(m.file)}
	case strings.Contains(m.text, "Stopped.") || strings.Contains(m.text, "was cut short"):
		return ending{"cancelled", m.text}
	case slices.ContainsFunc([]string{" is done (", "Undid the changes", "Added to the running turn", "Scheduled."}, func(words string) bool {
		return strings.Contains(m.text, words)
	}):
		return ending{"completed", m.text}
	}
	return ending{"error", m.text}
}
