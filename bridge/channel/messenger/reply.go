package messenger

import (
	"crypto/rand"
	"slices"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
)

// maxNotices is how many of a turn's notices stay under its answer.
const maxNotices = 10

// reply shows one turn: its progress in one message that is edited, and then its outcome.
type reply struct {
	c     *Channel
	turn  channel.Turn
	to    route
	tag   string // names it in its Stop button
	ended chan event.Reason

	// Channel.mu guards these until the outcome.
	progress *progress
	ran      ran
	cards    []*card
	notices  []string // those that outlive the progress
	asked    bool
	help     bool
	choices  []event.Choice
	files    []event.File

	stale *message // the progress, if the outcome did not take its place
}

// Open implements channel.Channel.
func (c *Channel) Open(turn channel.Turn) channel.Reply {
	r := &reply{c: c, turn: turn, to: decodeRoute(turn.Route), tag: newTag(), ended: make(chan event.Reason, 1)}
	if turn.Unprompted {
		r.to.Message, r.to.Command, r.to.Picture = "", "", false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replies[r.tag] = r
	return r
}

// openReply returns the reply to a turn that has no outcome yet, or nil.
func (c *Channel) openReply(turn string) *reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.replies {
		if r.turn.ID == turn {
			return r
		}
	}
	return nil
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
	r.ran.take(e)
	if n, ok := e.(event.Notice); ok && !n.Passing && len(r.notices) < maxNotices && !slices.Contains(r.notices, n.Text) {
		r.notices = append(r.notices, n.Text)
	}
	switch e := e.(type) {
	case event.Started, event.Text, event.ToolCall, event.Notice, event.Compaction:
		if r.progress == nil {
			r.progress = r.startProgress()
		}
		r.progress.take(e)
	case event.Asked:
		r.asked = true
		r.cards = append(slices.DeleteFunc(r.cards, func(k *card) bool { return k.outcome != "" }), c.openCard(r.turn.Chat, r.to.Place, e.Request))
	case event.Settled:
		r.asked = true
		if c.settleCard(e.Request, e.Answer); r.progress != nil {
			nudge.Send(r.progress.wake)
		}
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
