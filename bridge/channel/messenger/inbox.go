package messenger

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/render"
)

// Inbox takes what arrives from a service. Its methods return quickly, and keep the order of their calls in each chat.
//
// What they return is closed once the message is on disk or needs nothing more, and stays open if the app stops first.
// Only then may the service be told that it has arrived. A message that comes twice runs once.
type Inbox struct {
	c   *Channel
	ctx context.Context
}

// Paired reports whether a person is heard, for an adapter that would otherwise do work for a stranger.
func (in Inbox) Paired(user string) bool { return in.c.paired(user) }

// Receive takes a message.
func (in Inbox) Receive(m Incoming) <-chan struct{} {
	c := in.c
	if c.claim(m) {
		return closed
	}
	if !m.Sent.IsZero() && time.Since(m.Sent) > maxAge && c.paired(m.User) {
		return c.backlog.hold(m)
	}
	return in.take(m.Place, func() { c.receive(m) })
}

// Press takes a press on a button.
func (in Inbox) Press(p Press) <-chan struct{} { return in.take(p.Place, func() { in.c.press(p) }) }

var closed = func() chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}()

// take handles what a paired person did. In a group the service must first say who can read it, for which no other chat waits.
func (in Inbox) take(from Place, handle func()) <-chan struct{} {
	c := in.c
	if !c.paired(from.User) {
		return closed
	} else if !from.Group() {
		handle()
		return closed
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l, done := c.lane(from), make(chan struct{})
	before := l.lastTaken
	l.lastTaken = done
	c.spawn(func() {
		select {
		case <-before:
		case <-in.ctx.Done():
			return
		}
		if c.admit(in.ctx, from) {
			handle()
		}
		if in.ctx.Err() == nil {
			close(done)
		}
	})
	return done
}

func (m Incoming) turnID() string { return m.Chat + ":" + m.ID }

func (c *Channel) receive(m Incoming) {
	replied := c.recall(m.Place, m.ReplyTo)
	about := c.about(m, replied)
	name, _ := SplitCommand(c.command(c.withSlash(m.Text)))
	if isCommand := c.knows(name) || name == "start"; isCommand || !c.askWhereTo(m, replied.id != "" || about != "") {
		c.run(m, replied, about)
	}
}

// run passes a message on. about is that of the answer which it follows.
func (c *Channel) run(m Incoming, replied sentMessage, about string) {
	to := route{Place: m.Place, Message: m.ID}
	message := channel.Message{Text: c.command(c.withSlash(m.Text)), RepliesTo: about}
	spoken := slices.ContainsFunc(m.Files, func(f File) bool { return f.Voice })
	message.Literal = spoken
	for _, file := range m.Files {
		message.Files = append(message.Files, c.attachment(file))
	}
	inWords := len(m.Files) == 0 && m.Text != ""
	switch name, _ := SplitCommand(message.Text); {
	case m.Forwarded && (m.Text != "" || spoken): // someone else's words are never a command
		message.Text = "Forwarded message:\n" + m.Text
	case name != "" && !strings.ContainsAny(name, "/."): // a command, and no path
	case inWords && replied.question:
		c.answerByReply(to, replied.request, m.Text)
		return
	case inWords && c.openIn(m.Place, replied.request) != nil:
		message.Answers = replied.request // which denies it, for this reason
	case message.RepliesTo != "" && m.Quote == "": // the conversation that it goes to has that answer
	default:
		message.Text = c.quote(m) + message.Text
	}
	c.submit(to, m.turnID(), message)
}

// quote is what a reply refers to, as Markdown to go before it. The bot's latest message needs none.
func (c *Channel) quote(m Incoming) string {
	const longest = 1000
	quote := m.Quote
	if quote == "" && m.ReplyTo != c.newest(m.Place) {
		quote = render.Shorten(m.RepliedText, longest)
	}
	if quote == "" {
		return ""
	}
	return "> " + strings.ReplaceAll(quote, "\n", "\n> ") + "\n\n"
}

// submit runs what a person typed, or what a button stands for.
func (c *Channel) submit(to route, id string, m channel.Message) {
	name, rest := SplitCommand(m.Text)
	if rest != "" {
		to.Command = render.Head(name, 32)
	}
	switch {
	case len(m.Files) == 0 && name == "start":
		c.say(to, c.greeting(to.Place))
	case len(m.Files) == 0 && name == useCommand:
		c.use(to, rest)
	case len(m.Files) == 0 && name == backlogCommand:
		c.backlog.settle(to, rest)
	case len(m.Files) == 0 && name == toCommand:
		c.settleWhereTo(to, rest)
	default:
		m.Turn = c.turn(to, id)
		c.host.Receive(m)
	}
	c.offerCommands(to.Place)
}

// SplitCommand returns a command's name in lower case and its arguments, or nothing if the text is none.
func SplitCommand(text string) (name, rest string) {
	text, ok := strings.CutPrefix(strings.TrimSpace(text), "/")
	if !ok {
		return "", ""
	}
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		text, rest = text[:i], strings.TrimSpace(text[i:])
	}
	return strings.ToLower(text), rest
}

// command spells one of the bridge's commands as the bridge does, and leaves any other text alone.
func (c *Channel) command(text string) string {
	name, rest := SplitCommand(text)
	name = strings.ReplaceAll(name, "_", "-") // some menus allow no hyphen
	if !c.knows(name) {
		return text
	}
	if flag, ok := strings.CutPrefix(rest, "—"); ok { // what phones make of two hyphens
		rest = "--" + flag
	}
	return strings.TrimSpace("/" + name + " " + rest)
}

// attachment leaves the download to the message's turn, so that nothing else waits for it.
func (c *Channel) attachment(file File) channel.Attachment {
	if most := c.traits.MaxDownload; most > 0 && file.Size > most {
		return channel.Attachment{Name: file.Name, Err: fmt.Errorf("%s lets a bot fetch at most %d MB. Compress or split the file.", c.kind.Label, most>>20)}
	}
	return channel.Attachment{Name: file.Name, MIME: file.MIME, Voice: file.Voice, Fetch: func(ctx context.Context) (string, int64, error) { return c.fetch(ctx, file) }}
}

func (c *Channel) fetch(ctx context.Context, file File) (path string, size int64, err error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		var spool *os.File
		if spool, err = c.host.Spool(); err != nil {
			return "", 0, fmt.Errorf("The computer could not store the file: %w. Check its disk.", err)
		}
		// One byte over the limit is enough for the chat to refuse it.
		size, err = c.service.Download(ctx, file, spool, c.host.Limits().FileBytes+1)
		if err = cmp.Or(err, spool.Close()); err == nil {
			return spool.Name(), size, nil
		}
		_ = os.Remove(spool.Name())
		if attempt == attempts || refused(err) || !Sleep(ctx, c.backoff(err, attempt)) {
			return "", 0, fmt.Errorf("The file could not be fetched from %s: %s. Send it again.", c.kind.Label, c.describe(err))
		}
	}
}
