package messenger

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// maxAge is how old a message may be, and still run unasked. An older one may no longer be wanted.
const maxAge = 15 * time.Minute

// backlog holds the old messages of each chat until a person says what to do with them.
type backlog struct {
	c    *Channel
	held *stored[[]Incoming] // by chat key

	mu       sync.Mutex // taken before Channel.mu
	arriving []Incoming
	saved    chan struct{}        // closed once those are on disk
	latest   map[string]time.Time // when a chat's latest arrived, until the question is asked
	running  map[string]bool
}

// hold saves old messages in batches, since hundreds may come at once. It asks once no more are coming.
func (b *backlog) hold(m Incoming) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := b.c.key(m.Place)
	if b.arriving = append(b.arriving, m); len(b.arriving) == 1 {
		saved := make(chan struct{})
		b.saved = saved
		b.c.start(func() { b.saveArrivals(saved) })
	}
	if b.latest[key].IsZero() {
		b.c.start(func() { b.askWhenQuiet(key) })
	}
	b.latest[key] = time.Now()
	return b.saved
}

func (b *backlog) saveArrivals(saved chan struct{}) {
	Sleep(b.c.open, b.c.cfg.Second/10)
	b.mu.Lock()
	batch := b.arriving
	b.arriving = nil
	b.mu.Unlock()
	err := b.c.retry(b.c.open, func() error {
		err := b.held.change(func(held map[string][]Incoming) {
			for _, m := range batch {
				if key := b.c.key(m.Place); !slices.ContainsFunc(held[key], m.is) {
					held[key] = append(held[key], m)
				}
			}
		})
		b.c.note("cannot save old messages", err)
		return err
	})
	if err == nil {
		close(saved)
	}
}

func (m Incoming) is(other Incoming) bool { return m.turnID() == other.turnID() }

func (b *backlog) askWhenQuiet(key string) {
	for quiet := false; !quiet; {
		if !Sleep(b.c.open, b.c.cfg.Second) {
			return
		}
		b.mu.Lock()
		if quiet = isClosed(b.saved) && time.Since(b.latest[key]) >= together*b.c.cfg.Second; quiet {
			delete(b.latest, key)
		}
		b.mu.Unlock()
	}
	b.ask(key)
}

// ask takes the place of any earlier question, whose buttons would run messages that it did not show.
func (b *backlog) ask(key string) {
	const listed = 10
	held := b.held.all()[key]
	if len(held) == 0 {
		return
	}
	var lines []string
	if len(held) > listed {
		lines = append(lines, fmt.Sprintf("(%d earlier ones)", len(held)-listed))
	}
	for _, m := range held[max(0, len(held)-listed):] {
		text := m.Text
		for _, f := range m.Files {
			text += " 📎 " + f.Name
		}
		lines = append(lines, m.Sent.Local().Format("Mon 15:04 ")+render.Line(text, 120))
	}
	choice := func(label, word string) event.Choice {
		return event.Choice{Label: label, Command: "/" + backlogCommand + " " + word}
	}
	text := "This message waited for the computer for over 15 minutes, so it has not run. Run it now?"
	choices := []event.Choice{choice("Run it", "run"), choice("Drop it", "drop")}
	if len(held) > 1 {
		text = fmt.Sprintf("%d messages waited for the computer for over 15 minutes, so they have not run. Run them now?", len(held))
		choices = []event.Choice{choice("Run all, one by one", "run"), choice("Run only the last", "last"), choice("Drop them", "drop")}
	}
	to := route{Place: held[len(held)-1].Place}
	b.closeQuestion(to)
	b.c.say(to, text+"\n"+render.CodeBlock(strings.Join(lines, "\n")), event.Choices{Items: choices})
}

// closeQuestion takes the buttons off the question that ask has sent.
func (b *backlog) closeQuestion(to route) {
	b.c.mu.Lock()
	defer b.c.mu.Unlock()
	b.c.closePickers(to, backlogCommand)
}

// settle is the command that answers the question.
func (b *backlog) settle(to route, word string) {
	key := b.c.key(to.Place)
	held, err := b.held.all()[key], error(nil)
	switch word = strings.ToLower(word); {
	case len(held) == 0:
		b.c.say(to, "No old message is waiting.")
	case word == "drop":
		if err = b.release(key, held...); err == nil {
			b.c.say(to, "Dropped. None of that will run.")
		}
	case word == "last":
		if err = b.release(key, held[:len(held)-1]...); err == nil {
			b.run(to, held[len(held)-1:])
		}
	case word == "run":
		b.run(to, held)
	default:
		b.ask(key)
	}
	if err != nil {
		b.c.say(route{Place: to.Place}, err.Error())
	}
}

func (b *backlog) release(key string, messages ...Incoming) error {
	err := b.held.change(func(held map[string][]Incoming) {
		held[key] = slices.DeleteFunc(slices.Clone(held[key]), func(m Incoming) bool { return slices.ContainsFunc(messages, m.is) })
		if len(held[key]) == 0 {
			delete(held, key)
		}
	})
	if err != nil {
		return fmt.Errorf("The computer could not save that, so the old messages still wait: %w. Check its disk.", err)
	}
	return nil
}

var errBacklogStopped = errors.New("stopped")

// run passes each message on when the one before it has its outcome, so that no queue overflows. After a stop it
// asks again about the rest.
func (b *backlog) run(to route, messages []Incoming) {
	key := b.c.key(to.Place)
	b.closeQuestion(to)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running[key] {
		return
	}
	b.running[key] = true
	b.c.start(func() {
		var err error
		for _, m := range messages {
			if err == nil && b.c.open.Err() == nil && slices.ContainsFunc(b.held.all()[key], m.is) {
				err = b.runOne(key, m)
			}
		}
		b.mu.Lock()
		delete(b.running, key)
		b.mu.Unlock()
		if err != nil {
			b.ask(key)
		}
	})
}

func (b *backlog) runOne(key string, m Incoming) error {
	// A crash between these two steps repeats nothing, since the chat knows the message's id by then.
	if name, _ := SplitCommand(b.c.withSlash(m.Text)); b.c.paired(m.User) && name != backlogCommand {
		b.c.receive(m)
	}
	running := b.c.openReply(m.turnID())
	if err := b.release(key, m); err != nil || running == nil {
		return err
	}
	select {
	case reason := <-running.ended:
		if reason == event.Cancelled {
			return errBacklogStopped
		}
	case <-b.c.open.Done():
	}
	return nil
}
