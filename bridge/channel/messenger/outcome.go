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

// outcomeKind names the outcomes that keep their order.
type outcomeKind struct {
	thread   string
	priority priority
}

func (r *reply) priority() priority {
	if r.turn.Command || r.turn.ID == "" {
		return forRequest
	}
	return forAnswer
}

// earlierOutcomes waits for those that must be sent before anything of this reply. A command's outcome passes those of
// prompts, so that /status never waits behind a backlog.
func (r *reply) earlierOutcomes() (wait func()) {
	return r.chat.outcomes.ahead(func(other outcomeKind) bool { return other.thread == r.to.Thread && other.priority <= r.priority() })
}

func (r *reply) end(end event.End) {
	r.replies.close(r)
	r.ended <- end.Reason
	if r.progress != nil {
		r.progress.end()
	}
	if end.Reason == event.Completed {
		r.replies.menus.settle(r.to, r.to.Command)
	}
	awaitEarlier, done := r.earlierOutcomes(), make(chan struct{})
	if len(r.files) == 0 { // none waits for an upload
		_, done = r.chat.outcomes.join(outcomeKind{r.to.Thread, r.priority()})
	}
	// A run of refusals sounds once, and the note that a message has joined the running turn not at all.
	joined := end.Reason == event.Completed && r.progress == nil && r.priority() == forAnswer && !r.turn.Unprompted && !r.turn.Late
	quiet := joined || end.Reason != event.Completed && r.chat.lane.quiet(forAnswer)
	if !r.spawn(func() {
		awaitEarlier()
		err := r.finish(end, quiet)
		r.closeFiles()
		r.chat.lane.owe(r.to.Thread, -1)
		close(done)
		r.afterOutcome(end, err)
	}) {
		close(done)
		r.closeFiles()
	}
}

func (r *reply) afterOutcome(end event.End, err error) {
	r.note("cannot send a reply", err)
	if CauseOf(err) == Overheard {
		r.replies.warnOfGroup(r.to.Place, "A reply was kept from a group. /last there repeats it.", err)
	}
	if r.turn.ID != "" && (err == nil || refused(err)) {
		r.host.Delivered(r.turn)
	}
	if err != nil {
		return
	}
	r.fetchPictures(end.References)
	if r.stale != nil && r.stale.id != "" {
		r.note("cannot remove a progress message", r.stale.remove())
	}
}

func (r *reply) closeFiles() {
	for _, f := range r.files {
		f.Content.Close()
	}
}

func (r *reply) finish(end event.End, quiet bool) error {
	text := end.Text
	if r.progress != nil {
		<-r.progress.stopped
	}
	switch {
	case r.turn.Unprompted && r.asked && r.progress == nil:
		return nil // the request's own message says how it ended
	case r.to.Picture && (len(r.files) == 0 || !r.files[0].Picture):
		return nil // it is gone, or has become a file that nobody asked for
	case r.ending.Help:
		text += fmt.Sprintf("\n\nOn %s there is also `/%s [AGENT]`: %s.", r.kind.Label, useCommand, useAbout)
	}
	if len(r.files) > 0 {
		var err error
		if text, err = r.sendFiles(); text == "" || r.to.Picture {
			return err
		}
	}

	m := r.firstMessage()
	formatted := render.Markdown(text)
	if end.About != "" && len(text) > render.MaxMarkdown {
		formatted = render.Literal(text) // whole, though without its formatting
	}
	if r.ending.Help { // which also lists the agent's commands
		formatted = r.syntax.withPrefixFor(formatted, func(string) bool { return true })
	} else if r.turn.Command || r.turn.ID == "" || end.Reason != event.Completed { // not an agent's own words
		formatted = r.syntax.withPrefix(formatted)
	}
	pages := pagesOf(r.traits.Text, render.Join(2, formatted, r.footer(text)), end.About)
	long := len(text) > render.MaxMarkdown || len(pages) > maxPages
	if end.About != "" {
		long = len(pages) > maxRelayedPages
	}
	if long {
		rest := render.Join(2, render.Literal("That is only the start. The whole answer follows as a file."), r.footer(text))
		pages = append(pages[:min(len(pages), 1)], pagesOf(r.traits.Text, rest, end.About)...)
	} else if len(pages) == 0 { // all of it was markup
		pages = []render.Text{render.Literal("“" + render.Shorten(text, 500) + "”")}
	}
	menu := r.replies.menus.add(r.to, end.Actions, r.choices, end.References)

	if r.turn.ID != "" {
		r.replies.relay.noteLatest(r.to.Place, end.About)
	}
	for i, page := range pages {
		if i > 0 {
			m = &message{sender: r.replies.sender, to: route{Place: r.to.Place}}
		}
		m.priority, m.quiet, m.about, m.attempt = r.priority(), quiet || i > 0, end.About, r.attemptAt("page", i)
		var buttons [][]Button
		if i == len(pages)-1 {
			buttons = menu.buttons()
		}
		if err := m.show(page, buttons); err != nil {
			return err
		}
		r.replies.relay.keep(m)
	}
	r.replies.menus.place(menu, m)
	if long {
		whole := textFile("answer.md", text)
		whole.Attempt = r.attemptAt("whole", 0)
		return r.replies.sender.upload(r.to.Place, forAnswer, whole)
	}
	return nil
}

// attemptAt names a part of the outcome as any run would.
func (r *reply) attemptAt(part string, n int) Attempt {
	if r.turn.ID == "" {
		return Attempt{}
	}
	return Attempt{Key: keyFor(fmt.Sprint(r.turn.ID, " ", part, " ", n)), Again: r.turn.Late}
}

// footer is what stays of the progress below the answer: notices that the answer does not repeat, and the commands.
func (r *reply) footer(answer string) render.Text {
	var parts []render.Text
	for _, notice := range r.ending.Notices {
		if !strings.Contains(answer, notice) {
			parts = append(parts, r.syntax.withPrefix(render.Markdown("ℹ️ "+render.Shorten(notice, 2000))))
		}
	}
	var commands render.Builder
	commands.Block(r.ending.Commands, "")
	return render.Join(2, append(parts, commands.Text())...)
}

func textFile(name, text string) Upload {
	return Upload{Name: name, MIME: "text/plain", Size: int64(len(text)), Content: strings.NewReader(text)}
}

// firstMessage returns where the outcome starts: in place of the progress, or else below it, which is then stale.
func (r *reply) firstMessage() *message {
	shown := &message{sender: r.replies.sender, to: r.to, id: r.to.Progress}
	if p := r.progress; p != nil {
		shown = &p.message
		r.ending.InPlace = p.id != "" && p.id == r.chat.history.newest(r.to.Thread) && time.Since(p.began) < watchedSeconds*r.cfg.Second
	}
	if !r.turn.Late {
		if r.ending.Commands = r.ran.text(); !r.ending.plain() {
			r.saveRoute(&r.ending)
		}
	}
	if r.ending.InPlace {
		return shown
	}
	r.stale = shown
	return &message{sender: r.replies.sender, to: r.to}
}

// fetchPictures has the chat send the project's pictures that an answer links to. They are judged like any other file.
func (r *reply) fetchPictures(references []event.Reference) {
	pictures := slices.DeleteFunc(slices.Clone(references), func(ref event.Reference) bool { return !ref.Picture })
	for i, picture := range pictures[:min(len(pictures), maxPictures)] {
		turn := r.turnTo(route{Place: r.to.Place, Picture: true}, fmt.Sprint("picture:", i, ":", r.turn.ID))
		turn.Chat = r.turn.Chat
		r.host.Receive(channel.Message{Turn: turn, Text: picture.Command})
	}
}

// sendFiles returns a text only if there is something to explain.
func (r *reply) sendFiles() (string, error) {
	for i, f := range r.files {
		if f.Size == 0 {
			return "The file is empty, and " + r.kind.Label + " carries no empty files.", nil
		}
		err := r.replies.sender.upload(r.to.Place, forAnswer, Upload{
			Name: f.Name, MIME: f.MIME, Size: f.Size, Content: f.Content, Picture: r.to.Picture, Attempt: r.attemptAt("file", i),
		})
		if CauseOf(err) == Refused {
			return "The file was not sent: " + r.describe(err) + ".", nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}
