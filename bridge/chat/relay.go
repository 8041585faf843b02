package chat

import (
	"context"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// Relay shows a chat what was said in a conversation other than its own, in the folder dir. to gives the chat and the route to it.
// A prompt that replies to it goes to Deps.Replies, with about.
func (ps *ports) Relay(channelID string, to channel.Turn, dir, text, about string) {
	c := ps.reach(channelID, to)
	if c == nil {
		return
	}
	// Held as news, it would become part of another answer, and a reply to it would go astray.
	if t := c.outbox.newTurn(); t.port.info.Push {
		ps.hub.warn("cannot record a message", ps.hub.journal.Begin(channelID, t.address))
		t.about = about
		t.Send(event.Moved{Dir: dir}) // so that the Filter knows whose secrets to look for
		t.end(text, nil)
	}
}

// Holds reports whether the agent of one of the chats has a conversation open.
func (h *Hub) Holds(conversation string) bool {
	for _, c := range h.loaded() {
		if c.runner.live() != nil && c.Saved().Conversation == conversation {
			return true
		}
	}
	return false
}

// Text returns the prompt for an agent other than the chat's, with its attachments listed by path.
func (t *Turn) Text(ctx context.Context) (string, error) {
	prompt, err := t.input.prompt(ctx, t, false)
	return prompt.Text, err
}

func (q *queue) divert(t *Turn) {
	text, err := t.job.Divert(t.ctx, t)
	if t.sent = text != ""; t.sent || err != nil {
		t.end(text, err)
	} else if err := q.enqueue(t); err != nil {
		t.refuse(err)
	}
}

// Agent returns the agent with this name, or nil.
func (h *Hub) Agent(name string) agent.Agent { return h.config.Load().Agents[name].Agent }
