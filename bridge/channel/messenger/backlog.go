package messenger

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// maxAge is how old a message may be, and still run unasked. An older one may no longer be wanted.
const maxAge = 15 * time.Minute

// backlog holds the old messages of each chat until a person says what to do with them.
type backlog struct {
	*stored[[]Incoming] // by chat key

	// Channel.mu guards the rest.
	arriving []Incoming
	saved    chan struct{}        // closed once those are on disk
	latest   map[string]time.Time // when a chat's latest arrived, until the question is asked
	running  map[string]bool
}

// hold saves old messages in batches, since hundreds may come at once. It asks once no more are coming.
func (c *Channel) hold(m Incoming) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	b, key := &c.backlog, c.key(m.Place)
	if b.arriving = append(b.arriving, m); len(b.arriving) == 1 {
		saved := make(chan struct{})
		b.saved = saved
		c.spawn(func() { c.saveArrivals(saved) })
	}
	if saved := b.saved; b.latest[key].IsZero() {
		c.spawn(func() { c.askWhenQuiet(key, saved) })
	}
	b.latest[key] = time.Now()
	return b.saved
}

func (c *Channel) saveArrivals(saved chan struct{}) {
	Sleep(c.open, c.cfg.Second/10)
	c.mu.Lock()
	batch := c.backlog.arriving
	c.backlog.arriving = nil
	c.mu.Unlock()
	err := c.retry(c.open, func() error {
		err := c.backlog.change(func(held map[string][]Incoming) {
			for _, m := range batch {
				if key := c.key(m.Place); !slices.ContainsFunc(held[key], m.is) {
					held[key] = append(held[key], m)
				}
			}
		})
		c.note("cannot save old messages", err)
		return err
	})
	if err == nil {
		close(saved)
	}
}

func (m Incoming) is(other Incoming) bool { return m.turnID() == other.turnID() }

func (c *Channel) askWhenQuiet(key string, saved <-chan struct{}) {
	for quiet := false; !quiet; {
		if !Sleep(c.open, c.cfg.Second) {
			return
		}
		c.mu.Lock()
		if quiet = isClosed(saved) && time.Since(c.backlog.latest[key]) >= together*c.cfg.Second; quiet {
			delete(c.backlog.latest, key)
		}
		c.mu.Unlock()
	}
	c.askAboutBacklog(key)
}

// askAboutBacklog takes the place of any earlier question, whose buttons would run messages that it did not show.
func (c *Channel) askAboutBacklog(key string) {
	const listed = 10
	held := c.backlog.all()[key]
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
	c.mu.Lock()
	c.closePickers(to, backlogCommand)
	c.mu.Unlock()
	c.say(to, text+"\n"+render.CodeBlock(strings.Join(lines, "\n")), event.Choices{Items: choices})
}

// settleBacklog is the command that answers the question.
func (c *Channel) settleBacklog(to route, word string) {
	key := c.key(to.Place)
	held, err := c.backlog.all()[key], error(nil)
	switch word = strings.ToLower(word); {
	case len(held) == 0:
		c.say(to, "No old message is waiting.")
	case word == "drop":
		if err = c.release(key, held...); err == nil {
			c.say(to, "Dropped. None of that will run.")
		}
	case word == "last":
		if err = c.release(key, held[:len(held)-1]...); err == nil {
			c.runBacklog(to, held[len(held)-1:])
		}
	case word == "run":
		c.runBacklog(to, held)
	default:
		c.askAboutBacklog(key)
	}
	if err != nil {
		c.say(route{Place: to.Place}, err.Error())
	}
}

func (c *Channel) release(key string, messages ...Incoming) error {
	err := c.backlog.change(func(held map[string][]Incoming) {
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

// runBacklog passes each message on when the one before it has its outcome, so that no queue overflows. After a stop it
// asks again about the rest.
func (c *Channel) runBacklog(to route, messages []Incoming) {
	key := c.key(to.Place)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closePickers(to, backlogCommand); c.backlog.running[key] {
		return
	}
	c.backlog.running[key] = true
	c.spawn(func() {
		var err error
		for _, m := range messages {
			if err == nil && c.open.Err() == nil && slices.ContainsFunc(c.backlog.all()[key], m.is) {
				err = c.runHeld(key, m)
			}
		}
		c.mu.Lock()
		delete(c.backlog.running, key)
		c.mu.Unlock()
		if err != nil {
			c.askAboutBacklog(key)
		}
	})
}

func (c *Channel) runHeld(key string, m Incoming) error {
	var running *reply
	// A crash between these two steps repeats nothing, since the chat knows the message's id by then.
	if name, _ := SplitCommand(c.withSlash(m.Text)); c.paired(m.User) && name != backlogCommand {
		c.receive(m)
	}
	c.mu.Lock()
	for _, r := range c.replies {
		if r.turn.ID == m.turnID() {
			running = r
		}
	}
	c.mu.Unlock()
	if err := c.release(key, m); err != nil || running == nil {
		return err
	}
	select {
	case reason := <-running.ended:
		if reason == event.Cancelled {
			return errBacklogStopped
		}
	case <-c.open.Done():
	}
	return nil
}
