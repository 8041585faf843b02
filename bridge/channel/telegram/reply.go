package telegram

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

const (
	// maxPages is the most messages that one answer takes. A longer one comes as a file.
	maxPages = 10
	// watchedSeconds is how long someone is taken to be still looking. An edit makes no sound, so a later answer
	// is a new message.
	watchedSeconds = 10
)

// reply shows one turn: its progress in one message that is edited, and then its outcome.
type reply struct {
	c    *Channel
	turn channel.Turn
	to   route
	tag  string // names it in its Stop button

	// Channel.mu guards these until the outcome.
	progress *progress
	asked    bool
	help     bool
	choices  []event.Choice
	files    []event.File
}

// Open implements channel.Channel.
func (c *Channel) Open(turn channel.Turn) channel.Reply {
	r := &reply{c: c, turn: turn, tag: newTag()}
	_ = json.Unmarshal(turn.Route, &r.to) // without a route it is for nobody who is paired
	if turn.Unprompted {
		r.to.Message, r.to.Command = 0, ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replies[r.tag] = r
	return r
}

// newTag is random, so that a button from an earlier run names nothing in this one.
func newTag() string { return rand.Text()[:10] }

// say sends a message of the channel's own, in Markdown.
func (c *Channel) say(to route, text string, events ...event.Event) {
	r := c.Open(c.turn(to, ""))
	for _, e := range append(events, event.End{Reason: event.Completed, Text: text}) {
		r.Send(e)
	}
}

// Send implements channel.Reply.
func (r *reply) Send(e event.Event) {
	c := r.c
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := e.(type) {
	case event.Started, event.Text, event.ToolCall, event.Notice, event.Compaction:
		if r.progress == nil {
			r.progress = r.startProgress()
		}
		r.progress.take(e)
	case event.Asked:
		r.asked = true
		c.openCard(r.turn.Chat, r.to, e.Request)
	case event.Settled:
		r.asked = true
		c.settleCard(e.Request, e.Answer)
	case event.Result:
		r.help = e.Command == "help"
	case event.Choices:
		r.choices = append(r.choices, e.Items...)
	case event.File:
		r.files = append(r.files, e)
	case event.End:
		r.end(e)
	}
}

func (r *reply) end(end event.End) {
	c := r.c
	delete(c.replies, r.tag)
	if r.progress != nil {
		close(r.progress.over)
	}
	if end.Reason == event.Completed {
		c.closePickers(r.to, r.to.Command)
	}
	// Outcomes keep their order, but none waits for an upload.
	l := c.lane(r.to.Chat)
	before, done := l.last, make(chan struct{})
	if len(r.files) == 0 {
		l.last = done
	}
	if !c.spawn(func() {
		defer close(done)
		defer r.closeFiles()
		<-before
		err := r.finish(end)
		c.note("cannot send a reply", err)
		if errors.Is(err, errOverheard) {
			c.warnOfGroup(r.to, "A reply was kept from a group. /last there repeats it.")
		}
		if r.turn.ID != "" && (err == nil || refused(err)) {
			c.host.Delivered(r.turn)
		}
	}) {
		close(done)
		r.closeFiles()
	}
}

func (r *reply) closeFiles() {
	for _, f := range r.files {
		f.Content.Close()
	}
}

func (r *reply) finish(end event.End) error {
	c, text := r.c, end.Text
	if r.progress != nil {
		<-r.progress.stopped
	}
	switch {
	case r.turn.Unprompted && r.asked && r.progress == nil:
		return nil // the request's own message says how it ended
	case r.help:
		text += fmt.Sprintf("\n\nOn Telegram there is also `/%s [AGENT]`: %s.", useCommand, useAbout)
	}
	if len(r.files) > 0 {
		var err error
		if text, err = r.sendFiles(); text == "" {
			return err
		}
	}

	pages := split(render(clip(text, maxSource)))
	long := len(text) > maxSource || len(pages) > maxPages
	if long {
		pages = append(pages[:min(len(pages), 1)], page{text: "That is only the start. The whole answer follows as a file."})
	} else if len(pages) == 0 { // all of it was markup
		pages = []page{{text: fmt.Sprintf("“%.1000s”", text)}}
	}
	menu := c.newMenu(r.to, r.choices, end.References)
	pages[len(pages)-1].buttons = menu.buttons()

	m, stale := r.firstMessage()
	for i, p := range pages {
		if i > 0 {
			m = &message{c: c, to: r.to, quiet: true}
			m.to.Message = 0
		}
		if err := m.show(p); err != nil {
			return err
		}
	}
	c.placeMenu(menu, m.id)
	if stale != 0 {
		c.note("cannot remove a progress message", r.remove(stale))
	}
	if long {
		return c.sendFile(r.to, "answer.md", strings.NewReader(text), int64(len(text)))
	}
	return nil
}

// remove deletes a progress message. Telegram refuses that after 48 hours, but still allows an edit.
func (r *reply) remove(id int) error {
	err := r.c.change(r.to, "deleteMessage", id, params{})
	if errors.Is(err, errBadRequest) {
		err = r.c.change(r.to, "editMessageText", id, params{"text": "This turn is over.", "reply_markup": keyboard(nil)})
	}
	return err
}

// firstMessage returns where the outcome starts: in place of the progress, or else below it, which is then stale.
func (r *reply) firstMessage() (m *message, stale int) {
	c, p := r.c, r.progress
	if p == nil {
		return &message{c: c, to: r.to}, r.to.Progress
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.id != 0 && p.id == c.lane(r.to.Chat).newest && time.Since(p.began) < watchedSeconds*c.cfg.Second {
		return &p.message, 0
	}
	return &message{c: c, to: r.to}, p.id
}

// sendFiles returns a text only if there is something to explain.
func (r *reply) sendFiles() (string, error) {
	for _, f := range r.files {
		if f.Size == 0 {
			return "The file is empty, and Telegram carries no empty files.", nil
		}
		err := r.c.sendFile(r.to, f.Name, f.Content, f.Size)
		if errors.Is(err, errBadRequest) {
			return "The file was not sent: " + r.c.api.describe(err) + ".", nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

// clip returns at most a text's first n bytes, in whole characters.
func clip(text string, n int) string { return strings.ToValidUTF8(text[:min(len(text), n)], "") }
