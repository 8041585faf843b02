package messenger

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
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
	r := &reply{c: c, turn: turn, to: decodeRoute(turn.Route), tag: newTag()}
	if turn.Unprompted {
		r.to.Message, r.to.Command = "", ""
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
	l := c.lane(r.to.Place)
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
		if CauseOf(err) == Overheard {
			c.warnOfGroup(r.to.Place, "A reply was kept from a group. /last there repeats it.", err)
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
		text += fmt.Sprintf("\n\nOn %s there is also `/%s [AGENT]`: %s.", c.kind.Label, useCommand, useAbout)
	}
	if len(r.files) > 0 {
		var err error
		if text, err = r.sendFiles(); text == "" {
			return err
		}
	}

	formatted := render.Markdown(text)
	if r.turn.Command || r.turn.ID == "" || end.Reason != event.Completed { // not an agent's own words
		formatted = c.withPrefix(formatted)
	}
	pages := c.traits.Text.Split(formatted)
	long := len(text) > render.MaxMarkdown || len(pages) > maxPages
	if long {
		pages = append(pages[:min(len(pages), 1)], render.Literal("That is only the start. The whole answer follows as a file."))
	} else if len(pages) == 0 { // all of it was markup
		pages = []render.Text{render.Literal("“" + render.Shorten(text, 500) + "”")}
	}
	menu := c.newMenu(r.to, r.choices, end.References)

	m, stale := r.firstMessage()
	for i, page := range pages {
		if i > 0 {
			m = &message{c: c, to: route{Place: r.to.Place}, quiet: true}
		}
		var buttons [][]Button
		if i == len(pages)-1 {
			buttons = menu.buttons()
		}
		if err := m.show(page, buttons); err != nil {
			return err
		}
	}
	c.placeMenu(menu, m)
	if stale != "" {
		c.note("cannot remove a progress message", r.remove(stale))
	}
	if long {
		return c.upload(r.to.Place, textFile("answer.md", text))
	}
	return nil
}

func textFile(name, text string) Upload {
	return Upload{Name: name, Size: int64(len(text)), Content: strings.NewReader(text)}
}

// remove deletes a progress message. A service may refuse that for an old one, and still allow an edit.
func (r *reply) remove(id string) error {
	c, in := r.c, r.to.Place
	err := c.deliver(in, func() error { return c.service.Delete(c.ctx, in, id) })
	if CauseOf(err) == Refused {
		err = (&message{c: c, to: r.to, id: id}).put(Message{Text: render.Literal("This turn is over.")})
	}
	return err
}

// firstMessage returns where the outcome starts: in place of the progress, or else below it, which is then stale.
func (r *reply) firstMessage() (m *message, stale string) {
	c, p := r.c, r.progress
	if p == nil {
		return &message{c: c, to: r.to}, r.to.Progress
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if sent := c.lane(r.to.Place).sent; p.id != "" && p.id == sent[len(sent)-1].id && time.Since(p.began) < watchedSeconds*c.cfg.Second {
		return &p.message, ""
	}
	return &message{c: c, to: r.to}, p.id
}

// sendFiles returns a text only if there is something to explain.
func (r *reply) sendFiles() (string, error) {
	for _, f := range r.files {
		if f.Size == 0 {
			return "The file is empty, and " + r.c.kind.Label + " carries no empty files.", nil
		}
		err := r.c.upload(r.to.Place, Upload{Name: f.Name, Size: f.Size, Content: f.Content})
		if CauseOf(err) == Refused {
			return "The file was not sent: " + r.c.describe(err) + ".", nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}
