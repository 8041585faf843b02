package messenger

import (
	"slices"
	"strings"
	"sync"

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

// whereTo holds such messages.
type whereTo struct {
	*bot
	replies *replies

	mu   sync.Mutex
	held map[string][]undecided // by chat key
}

// ask holds a prompt unless it replies to a known message of ours, and reports whether it had to.
func (w *whereTo) ask(m Incoming, isReply bool) bool {
	key, to := w.groups.key(m.Place), route{Place: m.Place, Message: m.ID}
	about := w.replies.relay.latest.all()[key]
	held := w.take(to)
	if about == "" || isReply {
		w.drop(to, held)
		return false
	}
	tooMany := max(0, len(held)+1-maxUndecided)
	w.drop(to, held[:tooMany])
	held = append(held[tooMany:], undecided{m, about})
	w.mu.Lock()
	w.held[key] = held
	w.mu.Unlock()

	text := "Nothing has run yet. Is this for the terminal, or for the chat's own conversation?"
	if len(held) > 1 {
		text = "Nothing has run yet. Are these for the terminal, or for the chat's own conversation?\n" + listUndecided(held)
	}
	r := w.replies.open(w.turnTo(to, ""))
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

// drop gives their outcome to messages that later ones have overtaken.
func (w *whereTo) drop(to route, held []undecided) {
	if len(held) > 0 {
		w.replies.say(to, "This did not run, as you went on without saying where it should go:\n"+listUndecided(held))
	}
}

// take returns the messages that wait, and withdraws the question about them.
func (w *whereTo) take(to route) []undecided {
	key := w.groups.key(to.Place)
	w.mu.Lock()
	defer w.mu.Unlock()
	held := w.held[key]
	delete(w.held, key)
	w.replies.menus.settle(to, toCommand)
	return held
}

// settle is the command that answers the question. It returns the messages to run.
func (w *whereTo) settle(to route, word string) []undecided {
	if word = strings.ToLower(word); !slices.Contains([]string{"terminal", "chat"}, word) {
		w.replies.say(to, "Send `/to terminal` or `/to chat`.")
		return nil
	}
	held := w.take(to)
	if len(held) == 0 {
		w.replies.say(to, "No message is waiting for that. Send it again.")
	}
	if word == "chat" {
		w.replies.relay.noteLatest(to.Place, "")
		for i := range held {
			held[i].about = ""
		}
	}
	return held
}
