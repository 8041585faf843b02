package messenger

import (
	"slices"
	"strings"

	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// People answer the latest message without marking theirs as a reply. If the latest came from a terminal, "yes, push
// it" could be meant for either conversation, so it waits until they say which.

// maxUndecided is how many messages of a chat can wait for that.
const maxUndecided = 10

// undecided is such a message, with the About of the answer before it.
type undecided struct {
	Incoming
	about string
}

// noteLatest records the About, if any, of a chat's latest outcome.
func (c *Channel) noteLatest(in Place, about string) {
	key := c.key(in)
	if c.latest.all()[key] == about {
		return
	}
	c.note("cannot save where a message would go", c.latest.change(func(all map[string]string) {
		if all[key] = about; about == "" {
			delete(all, key)
		}
	}))
}

// askWhereTo holds a prompt unless it replies to a known message of ours, and reports whether it had to.
func (c *Channel) askWhereTo(m Incoming, isReply bool) bool {
	key, to := c.key(m.Place), route{Place: m.Place, Message: m.ID}
	about := c.latest.all()[key]
	held := c.takeUndecided(to)
	if about == "" || isReply {
		c.dropUndecided(to, held)
		return false
	}
	tooMany := max(0, len(held)+1-maxUndecided)
	c.dropUndecided(to, held[:tooMany])
	held = append(held[tooMany:], undecided{m, about})
	c.mu.Lock()
	c.undecided[key] = held
	c.mu.Unlock()

	text := "Nothing has run yet. Is this for the terminal, or for the chat's own conversation?"
	if len(held) > 1 {
		text = "Nothing has run yet. Are these for the terminal, or for the chat's own conversation?\n" + listUndecided(held)
	}
	r := c.Open(c.turn(to, ""))
	r.Send(event.Choices{Items: []event.Choice{
		{Label: "The terminal", Command: "/" + toCommand + " terminal"}, {Label: "This chat", Command: "/" + toCommand + " chat"},
	}})
	r.Send(event.End{Reason: event.Completed, Text: text, About: about})
	return true
}

func listUndecided(held []undecided) string {
	var lines []string
	for _, h := range held {
		lines = append(lines, render.Line(h.Text+strings.Repeat(" 📎", len(h.Files)), 120))
	}
	return render.CodeBlock(strings.Join(lines, "\n"))
}

// dropUndecided gives their outcome to messages that later ones have overtaken.
func (c *Channel) dropUndecided(to route, held []undecided) {
	if len(held) > 0 {
		c.say(to, "This did not run, as you went on without saying where it should go:\n"+listUndecided(held))
	}
}

// takeUndecided returns the messages that wait, and withdraws the question about them.
func (c *Channel) takeUndecided(to route) []undecided {
	key := c.key(to.Place)
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.undecided[key]
	delete(c.undecided, key)
	c.closePickers(to, toCommand)
	return held
}

// settleWhereTo is the command that answers the question.
func (c *Channel) settleWhereTo(to route, word string) {
	if word = strings.ToLower(word); !slices.Contains([]string{"terminal", "chat"}, word) {
		c.say(to, "Send `/to terminal` or `/to chat`.")
		return
	}
	held := c.takeUndecided(to)
	if len(held) == 0 {
		c.say(to, "No message is waiting for that. Send it again.")
	}
	if word == "chat" {
		c.noteLatest(to.Place, "")
	}
	for _, h := range held {
		if word == "chat" {
			h.about = ""
		}
		c.run(h.Incoming, sentMessage{}, h.about)
	}
}
