package messenger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

const (
	// maxPages is the most messages that one answer takes. A longer one comes as a file.
	maxPages = 10
	// maxPictures is how many of the pictures that an answer links to are sent with it.
	maxPictures = 4
	// watchedSeconds is how long someone is taken to be still looking. An edit makes no sound, so a later answer
	// is a new message.
	watchedSeconds = 10
)

// outcomeOrder names the outcomes that keep their order.
type outcomeOrder struct {
	thread   string
	priority priority
}

func (r *reply) priority() priority {
	if r.turn.Command || r.turn.ID == "" {
		return forRequest
	}
	return forAnswer
}

// earlierOutcomes are those that must be sent before anything of this reply. A command's outcome passes those of prompts,
// so that /status never waits behind a backlog. The caller holds mu.
func (r *reply) earlierOutcomes() (sent []chan struct{}) {
	for order, done := range r.c.lane(r.to.Place).lastOutcome {
		if isClosed(done) {
			delete(r.c.lane(r.to.Place).lastOutcome, order)
		} else if order.thread == r.to.Thread && order.priority <= r.priority() {
			sent = append(sent, done)
		}
	}
	return sent
}

func awaitAll(all []chan struct{}) {
	for _, done := range all {
		<-done
	}
}

func (r *reply) end(end event.End) {
	c := r.c
	delete(c.replies, r.tag)
	r.ended <- end.Reason
	if r.progress != nil {
		r.progress.end()
	}
	if end.Reason == event.Completed {
		c.closePickers(r.to, r.to.Command)
	}
	l, before, done := c.lane(r.to.Place), r.earlierOutcomes(), make(chan struct{})
	if l.wake(); len(r.files) == 0 { // none waits for an upload
		l.lastOutcome[outcomeOrder{r.to.Thread, r.priority()}] = done
	}
	// A run of refusals sounds once, and the note that a message has joined the running turn not at all.
	joined := end.Reason == event.Completed && r.progress == nil && r.priority() == forAnswer && !r.turn.Unprompted && !r.turn.Late
	quiet := joined || end.Reason != event.Completed && c.quiet(r.to.Place, forAnswer)
	if !c.spawn(func() {
		awaitAll(before)
		err := r.finish(end, quiet)
		r.closeFiles()
		close(done)
		r.afterOutcome(end, err)
	}) {
		close(done)
		r.closeFiles()
	}
}

func (r *reply) afterOutcome(end event.End, err error) {
	c := r.c
	c.note("cannot send a reply", err)
	if CauseOf(err) == Overheard {
		c.warnOfGroup(r.to.Place, "A reply was kept from a group. /last there repeats it.", err)
	}
	if r.turn.ID != "" && (err == nil || refused(err)) {
		c.host.Delivered(r.turn)
	}
	if err != nil {
		return
	}
	r.fetchPictures(end.References)
	if r.stale != nil && r.stale.id != "" {
		c.note("cannot remove a progress message", r.stale.remove())
	}
}

func (r *reply) closeFiles() {
	for _, f := range r.files {
		f.Content.Close()
	}
}

func (r *reply) finish(end event.End, quiet bool) error {
	c, text := r.c, end.Text
	if r.progress != nil {
		<-r.progress.stopped
	}
	switch {
	case r.turn.Unprompted && r.asked && r.progress == nil:
		return nil // the request's own message says how it ended
	case r.to.Picture && (len(r.files) == 0 || !r.files[0].Picture):
		return nil // it is gone, or has become a file that nobody asked for
	case r.help:
		text += fmt.Sprintf("\n\nOn %s there is also `/%s [AGENT]`: %s.", c.kind.Label, useCommand, useAbout)
	}
	if len(r.files) > 0 {
		var err error
		if text, err = r.sendFiles(); text == "" || r.to.Picture {
			return err
		}
	}

	formatted := render.Markdown(text)
	if end.About != "" && len(text) > render.MaxMarkdown {
		formatted = render.Literal(text) // whole, though without its formatting
	}
	if r.help { // which also lists the agent's commands
		formatted = c.withPrefixFor(formatted, func(string) bool { return true })
	} else if r.turn.Command || r.turn.ID == "" || end.Reason != event.Completed { // not an agent's own words
		formatted = c.withPrefix(formatted)
	}
	pages := c.pages(render.Join(2, formatted, r.footer(text)), end.About)
	long := len(text) > render.MaxMarkdown || len(pages) > maxPages
	if end.About != "" {
		long = len(pages) > maxRelayedPages
	}
	if long {
		rest := render.Join(2, render.Literal("That is only the start. The whole answer follows as a file."), r.footer(text))
		pages = append(pages[:min(len(pages), 1)], c.pages(rest, end.About)...)
	} else if len(pages) == 0 { // all of it was markup
		pages = []render.Text{render.Literal("“" + render.Shorten(text, 500) + "”")}
	}
	menu := c.newMenu(r.to, end.Actions, r.choices, end.References)

	if r.turn.ID != "" {
		c.noteLatest(r.to.Place, end.About)
	}
	m := r.firstMessage()
	for i, page := range pages {
		if i > 0 {
			m = &message{c: c, to: route{Place: r.to.Place}}
		}
		m.priority, m.quiet, m.about = r.priority(), quiet || i > 0, end.About
		var buttons [][]Button
		if i == len(pages)-1 {
			buttons = menu.buttons()
		}
		if err := m.show(page, buttons); err != nil {
			return err
		}
		c.keepAbout(m)
	}
	c.placeMenu(menu, m)
	if long {
		return c.upload(r.to.Place, forAnswer, textFile("answer.md", text))
	}
	return nil
}

// footer is what stays of the progress below the answer: notices that the answer does not repeat, and the commands.
func (r *reply) footer(answer string) render.Text {
	var parts []render.Text
	for _, notice := range r.notices {
		if !strings.Contains(answer, notice) {
			parts = append(parts, r.c.withPrefix(render.Markdown("ℹ️ "+render.Shorten(notice, 2000))))
		}
	}
	return render.Join(2, append(parts, r.ran.text())...)
}

func textFile(name, text string) Upload {
	return Upload{Name: name, Size: int64(len(text)), Content: strings.NewReader(text)}
}

// remove deletes a progress message. A service may refuse that for an old one, and still allow an edit.
func (m *message) remove() error {
	c, in := m.c, m.to.Place
	err := c.tidy(in, func() error { return c.service.Delete(c.ctx, in, m.id) })
	if CauseOf(err) == Refused {
		err = c.tidy(in, func() error {
			return c.service.Edit(c.ctx, in, m.id, Message{Text: render.Literal("This turn is over.")})
		})
	}
	return err
}

// firstMessage returns where the outcome starts: in place of the progress, or else below it, which is then stale.
func (r *reply) firstMessage() *message {
	c, p := r.c, r.progress
	switch {
	case p == nil:
		r.stale = &message{c: c, to: r.to, id: r.to.Progress}
	case p.id != "" && p.id == c.newest(r.to.Place) && time.Since(p.began) < watchedSeconds*c.cfg.Second:
		return &p.message
	default:
		r.stale = &p.message
	}
	return &message{c: c, to: r.to}
}

// fetchPictures has the chat send the project's pictures that an answer links to. They are judged like any other file.
func (r *reply) fetchPictures(references []event.Reference) {
	pictures := slices.DeleteFunc(slices.Clone(references), func(ref event.Reference) bool { return !ref.Picture })
	for i, picture := range pictures[:min(len(pictures), maxPictures)] {
		turn := r.c.turn(route{Place: r.to.Place, Picture: true}, fmt.Sprint("picture:", i, ":", r.turn.ID))
		turn.Chat = r.turn.Chat
		r.c.host.Receive(channel.Message{Turn: turn, Text: picture.Command})
	}
}

// sendFiles returns a text only if there is something to explain.
func (r *reply) sendFiles() (string, error) {
	for _, f := range r.files {
		if f.Size == 0 {
			return "The file is empty, and " + r.c.kind.Label + " carries no empty files.", nil
		}
		err := r.c.upload(r.to.Place, forAnswer, Upload{Name: f.Name, Size: f.Size, Content: f.Content, Picture: r.to.Picture})
		if CauseOf(err) == Refused {
			return "The file was not sent: " + r.c.describe(err) + ".", nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}
