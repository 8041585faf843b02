package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/render"
)

// Turn is one message on its way to its one outcome.
type Turn struct {
	reply
	chat     *Chat // nil if it could not be loaded
	port     *port
	address  channel.Turn
	job      Job
	meantFor string // as Posted.Dir
	input    input
	hooks    turnHooks
	ctx      context.Context
	cancel   context.CancelCauseFunc
	done     func() // tells the port that the outcome is sent
	came     time.Time
	began    time.Time // when the agent got the prompt; zero if it never did
	sent     bool      // the agent has the message, in a turn of its own or not
	joining  bool      // it waits to join the running turn; guarded by the queue's lock
	failure  error
	about    string       // as in event.End
	step     atomic.Value // the agent's latest tool step, worded for a person
}

const fileCutShort = "The connection ended before the file was known to have arrived. If it is missing, send the command again."

var errTurnOver = errors.New("the turn is over")

func newTurn(p *port, c *Chat, address channel.Turn) *Turn {
	t := &Turn{chat: c, port: p, address: address, came: time.Now(), done: func() {}}
	t.ctx, t.cancel = context.WithCancelCause(p.ctx)
	t.out = p.open(address, c)
	return t
}

// Chat is the chat that the message came to.
func (t *Turn) Chat() *Chat { return t.chat }

// Address is the chat and the route to it, as Hub.TellIn takes them. It may be saved.
func (t *Turn) Address() channel.Turn { return t.address }

// Channel describes where the message came from.
func (t *Turn) Channel() channel.Info { return t.port.info }

// Origin is who sent the message, for the answers and mode switches that it carries.
func (t *Turn) Origin() approval.Origin { return t.port.origin() }

// SelfStarted reports whether the turn is work that the agent began without a message.
func (t *Turn) SelfStarted() bool { return t.job.Prompt == nil && t.job.Run == nil }

// Err is why the turn failed or was stopped, for a hook that runs after it.
func (t *Turn) Err() error { return t.failure }

// Recap adds the news and the open requests to the outcome.
func (t *Turn) Recap() {
	t.Note(t.chat.outbox.takeNews(t.came))
	if t.port.showsAll() { // elsewhere every outcome has the reminder
		t.Note(t.chat.requests.list())
	}
}

// reminder repeats the open requests to a channel that may not have shown them.
func (t *Turn) reminder() string {
	if t.port.showsAll() {
		return ""
	}
	return t.chat.requests.list()
}

func (t *Turn) stopped() bool {
	return t.ctx.Err() != nil && !errors.Is(context.Cause(t.ctx), errTurnOver)
}

func (t *Turn) perform() (string, error) {
	switch {
	case t.ctx.Err() != nil:
		if t.job.Refused != nil {
			t.job.Refused(t, context.Cause(t.ctx))
		}
		return "", t.ctx.Err()
	case t.meantFor != "" && !paths.Inside(t.chat.Saved().Workspace, t.meantFor):
		return "", fmt.Errorf("Nothing ran, because this was meant for %s and the chat has moved to another project.", render.InlineCode(t.meantFor))
	case t.job.Prompt != nil:
		return "", t.prompt(t.ctx)
	}
	return t.job.Run(t.ctx, t)
}

func (t *Turn) refuse(cause error) {
	if t.job.Refused != nil {
		t.job.Refused(t, cause)
	}
	t.end("", cause)
}

func (t *Turn) end(text string, err error) { t.finish(t.outcome(text, err)) }

// outcome words how the turn ended, and saves that.
func (t *Turn) outcome(text string, err error) event.End {
	t.input.release(t)
	t.failure = err
	end := event.End{Reason: event.Completed, About: t.about}
	var why string
	switch {
	case err != nil && t.ctx.Err() != nil:
		end.Reason, why = event.Cancelled, context.Cause(t.ctx).Error()
		if !errors.Is(context.Cause(t.ctx), errStopped) {
			why += " This message was cut short: check what was done, then send it again."
		}
	case err != nil:
		end.Reason, end.Error, why = event.Failed, err.Error(), err.Error()
	}
	// A prompt that ended well leaves its requests open, for a sub-agent may still be waiting on one.
	if err != nil && !t.address.Command {
		for _, ticket := range t.openRequests() {
			ticket.Withdraw()
		}
	}
	t.hideSettled()
	t.hooks.end(t)

	t.mu.Lock()
	text = cmp.Or(text, t.answer.text())
	notes, hasFile := paragraphs(t.notes...), t.hasFile
	end.Actions = t.actions
	t.mu.Unlock()
	end.Text = cmp.Or(paragraphs(text, why), "The agent finished without saying anything.")
	if !t.port.showsAll() {
		notes = paragraphs(notes, listActions(end.Actions))
	}

	if c := t.chat; c != nil {
		end.Conversation = c.Saved().Conversation
		if !t.began.IsZero() {
			end.References = c.Roots().References(text)
			notes = paragraphs(notes, c.store.saveAnswer(end.Text))
		}
		if !t.address.Command && !t.address.Unprompted {
			notes = paragraphs(notes, c.outbox.takeNews(t.came))
		}
		if !t.address.Unprompted { // that may become news, in which a reminder would go stale
			notes = paragraphs(notes, t.reminder())
		}
	}
	end.Text = strings.ToValidUTF8(paragraphs(end.Text, notes), "\uFFFD")

	// What is saved for later is filtered now, because a later run may not know this turn's secrets.
	hub, saved := t.port.hub, t.port.hide(t.address.Chat, t.chat, end)
	owed := saved
	if hasFile && t.address.Command { // only the outcome survives a restart, and must not pass for the file
		owed = event.End{Reason: event.Failed, Text: fileCutShort, Error: fileCutShort}
	}
	hub.warn("cannot record an outcome", hub.journal.End(t.port.info.ID, t.address.ID, owed))
	t.port.holdIfUnsent(t.address, t.chat, saved)
	if !t.began.IsZero() && hub.deps.Finished != nil {
		hub.deps.Finished(Finished{Chat: t.chat.Status(), Channel: t.port.info, End: end, Took: time.Since(t.began)})
	}
	return end
}

// finish sends the outcome.
func (t *Turn) finish(end event.End) {
	t.close(end)
	t.cancel(errTurnOver)
	t.done()
}
