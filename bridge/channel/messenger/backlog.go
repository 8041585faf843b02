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
	*bot
	replies *replies
	receive func(Incoming)
	held    *stored[[]Incoming] // by chat key

	mu       sync.Mutex
	arriving []Incoming
	saved    chan struct{}        // closed once those are on disk
	latest   map[string]time.Time // when a chat's latest arrived, until the question is asked
	working  map[string]bool
}

// hold saves old messages in batches, since hundreds may come at once. It asks once no more are coming.
func (b *backlog) hold(m Incoming) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := b.groups.key(m.Place)
	if b.arriving = append(b.arriving, m); len(b.arriving) == 1 {
		saved := make(chan struct{})
		b.saved = saved
		b.spawn(func() { b.saveArrivals(saved) })
	}
	if b.latest[key].IsZero() {
		b.spawn(func() { b.askWhenQuiet(key) })
	}
	b.latest[key] = time.Now()
	return b.saved
}

func (b *backlog) saveArrivals(saved chan struct{}) {
	Sleep(b.running, b.cfg.Second/10)
	b.mu.Lock()
	batch := b.arriving
	b.arriving = nil
	b.mu.Unlock()
	err := b.retry(b.running, func() error {
		err := b.held.change(func(held map[string][]Incoming) {
			for _, m := range batch {
				if key := b.groups.key(m.Place); !slices.ContainsFunc(held[key], m.is) {
					held[key] = append(held[key], m)
				}
			}
		})
		b.note("cannot save old messages", err)
		return err
	})
	if err == nil {
		close(saved)
	}
}

func (m Incoming) is(other Incoming) bool { return m.turnID() == other.turnID() }

func (b *backlog) askWhenQuiet(key string) {
	for quiet := false; !quiet; {
		if !Sleep(b.running, b.cfg.Second) {
			return
		}
		b.mu.Lock()
		if quiet = isClosed(b.saved) && time.Since(b.latest[key]) >= together*b.cfg.Second; quiet {
			delete(b.latest, key)
		}
		b.mu.Unlock()
	}
	b.ask(key)
}

// askAgain asks about what an earlier run has left.
func (b *backlog) askAgain() {
	for key := range b.held.all() {
		b.ask(key)
	}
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
	b.replies.menus.settle(to, backlogCommand)
	b.replies.say(to, text+"\n"+render.CodeBlock(strings.Join(lines, "\n")), event.Choices{Items: choices})
}

// settle is the command that answers the question.
func (b *backlog) settle(to route, word string) {
	key := b.groups.key(to.Place)
	held, err := b.held.all()[key], error(nil)
	switch word = strings.ToLower(word); {
	case len(held) == 0:
		b.replies.say(to, "No old message is waiting.")
	case word == "drop":
		if err = b.release(key, held...); err == nil {
			b.replies.say(to, "Dropped. None of that will run.")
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
		b.replies.say(route{Place: to.Place}, err.Error())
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
	key := b.groups.key(to.Place)
	b.replies.menus.settle(to, backlogCommand)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.working[key] {
		return
	}
	b.working[key] = true
	b.spawn(func() {
		var err error
		for _, m := range messages {
			if err == nil && b.running.Err() == nil && slices.ContainsFunc(b.held.all()[key], m.is) {
				err = b.runOne(key, m)
			}
		}
		b.mu.Lock()
		delete(b.working, key)
		b.mu.Unlock()
		if err != nil {
			b.ask(key)
		}
	})
}

func (b *backlog) runOne(key string, m Incoming) error {
	// A crash between these two steps repeats nothing, since the chat knows the message's id by then.
	if name, _ := SplitCommand(b.syntax.read(m.Text)); b.paired(m.User) && name != backlogCommand {
		b.receive(m)
	}
	reply := b.replies.find(func(r *reply) bool { return r.turn.ID == m.turnID() })
	if err := b.release(key, m); err != nil || reply == nil {
		return err
	}
	select {
	case reason := <-reply.ended:
		if reason == event.Cancelled {
			return errBacklogStopped
		}
	case <-b.running.Done():
	}
	return nil
}
