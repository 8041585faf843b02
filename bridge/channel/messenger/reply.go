package messenger

import (
	"crypto/rand"
	"slices"
	"sync"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
)

// maxNotices is how many of a turn's notices stay under its answer.
const maxNotices = 10

// reply shows one turn: its progress in one message that is edited, and then its outcome.
type reply struct {
	*bot
	replies *replies
	chat    *chat
	turn    channel.Turn
	to      route
	tag     string // names it in its Stop button
	draft   int64  // and in its draft
	ended   chan event.Reason

	mu       sync.Mutex // until the outcome, which then has the rest to itself
	progress *progress
	ran      ran
	cards    []*card
	ending   ending
	asked    bool
	choices  []event.Choice
	files    []event.File

	stale *message // the progress, if the outcome did not take its place
}

// newTag is random, so that a button from an earlier run names nothing in this one.
func newTag() string { return rand.Text()[:10] }

// Send implements channel.Reply.
func (r *reply) Send(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ran.take(e)
	if n, ok := e.(event.Notice); ok && !n.Passing && len(r.ending.Notices) < maxNotices && !slices.Contains(r.ending.Notices, n.Text) {
		r.ending.Notices = append(r.ending.Notices, n.Text)
	}
	switch e := e.(type) {
	case event.Started, event.Text, event.ToolCall, event.Notice, event.Compaction:
		if r.progress == nil {
			r.progress = r.startProgress()
		}
		r.progress.take(e)
	case event.Asked:
		r.asked = true
		r.cards = append(slices.DeleteFunc(r.cards, func(k *card) bool { return !k.isOpen() }), r.replies.cards.show(r.turn.Chat, r.to.Place, e.Request))
	case event.Settled:
		r.asked = true
		if k := r.replies.cards.get(e.Request.ID); k != nil {
			k.settle(e.Answer)
		}
		if r.progress != nil {
			nudge.Send(r.progress.wake)
		}
	case event.Result:
		r.ending.Help = e.Command == "help"
	case event.Choices:
		r.choices = append(r.choices, e.Items...)
	case event.File:
		r.files = append(r.files, e)
	case event.End:
		r.end(e)
	}
}

// saveRoute leaves word for the next run, in case this one is killed. The progress must not be changing.
func (r *reply) saveRoute(e *ending) {
	turn, to := r.turn, r.to
	if p := r.progress; p != nil {
		to = p.to
		to.Progress = p.id
	}
	to.Ending = e
	turn.Route = to.encode()
	r.host.Reroute(turn)
}

// working reports whether an agent has the turn, or is about to.
func (r *reply) working() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.progress != nil || r.turn.ID != "" && !r.turn.Command && !r.turn.Unprompted
}

func (r *reply) waitsForPerson() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.cards, (*card).isOpen)
}
