package chat

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/files"
)

// Turn is one message on its way to its one outcome.
type Turn struct {
	chat    *Chat // nil if it could not be loaded
	port    *port
	address channel.Turn
	id      string
	job     Job
	files   []channel.Attachment
	ctx     context.Context
	cancel  context.CancelCauseFunc
	awaited bool // the port waits for its outcome before it stops
	came    time.Time
	began   time.Time // when the agent got the prompt; zero if it never did

	mu      sync.Mutex
	reply   channel.Reply // nil once the outcome is sent
	answer  transcript
	shown   []*approval.Ticket // requests that the reply shows as open
	notes   []string
	hasFile bool
}

const fileCutShort = "The connection ended before the file was known to have arrived. If it is missing, send the command again."

type silence struct{}

func (silence) Send(e event.Event) {
	if f, ok := e.(event.File); ok {
		f.Content.Close()
	}
}

func newTurn(p *port, c *Chat, m channel.Message, job Job) *Turn {
	t := &Turn{chat: c, port: p, address: m.Turn, id: m.ID, job: job, files: m.Files, came: time.Now(), reply: silence{}}
	t.ctx, t.cancel = context.WithCancelCause(p.ctx)
	if !m.Unprompted || p.info.Push {
		t.reply = p.channel.Open(m.Turn)
	}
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

// Send passes an event to the channel. After the outcome it does nothing.
func (t *Turn) Send(e event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.reply == nil {
		silence{}.Send(e)
	} else if e, ok := t.answer.take(e); ok {
		_, isFile := e.(event.File)
		t.hasFile = t.hasFile || isFile
		t.reply.Send(e)
	}
}

// Note adds a line below the outcome's text.
func (t *Turn) Note(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notes = append(t.notes, text)
}

// EndAgent stops the chat's agent, and returns when its processes are gone. The next prompt resumes the
// conversation. It reports whether background work ended too, which the outcome then says. Only a Queued job may call it.
func (t *Turn) EndAgent() bool {
	s := t.chat.live()
	return s != nil && s.endFor(t)
}

func (t *Turn) run() { t.end(t.perform()) }

func (t *Turn) perform() (string, error) {
	if t.ctx.Err() == nil {
		return t.job.Run(t.ctx, t)
	}
	if t.job.Refused != nil {
		t.job.Refused(t, context.Cause(t.ctx))
	}
	return "", t.ctx.Err()
}

func (t *Turn) refuse(cause error) {
	if t.job.Refused != nil {
		t.job.Refused(t, cause)
	}
	t.end("", cause)
}

func (t *Turn) end(text string, err error) { t.finish(t.outcome(text, err)) }

// outcome words how the turn ended, and saves that. It is called without the chat's lock.
func (t *Turn) outcome(text string, err error) event.End {
	files.Discard(t.files)
	end := event.End{Reason: event.Completed}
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
	t.closeRequests(end.Reason != event.Completed)

	t.mu.Lock()
	text = cmp.Or(text, t.answer.text())
	notes, hasFile := paragraphs(t.notes...), t.hasFile
	t.mu.Unlock()
	end.Text = cmp.Or(paragraphs(text, why), "The agent finished without saying anything.")

	if c := t.chat; c != nil {
		end.Conversation = c.Saved().Conversation
		if !t.began.IsZero() {
			end.References = c.Roots().References(text)
			notes = paragraphs(notes, c.keep(end.Text))
		}
		if !t.address.Command && !t.address.Unprompted {
			notes = paragraphs(notes, t.news())
		}
		if !t.address.Unprompted { // that becomes news, in which a reminder would go stale
			notes = paragraphs(notes, c.reminder(t.port))
		}
	}
	end.Text = strings.ToValidUTF8(paragraphs(end.Text, notes), "\uFFFD")

	hub, owed := t.port.hub, end
	if hasFile && t.address.Command { // only the outcome survives a restart, and must not pass for the file
		owed = event.End{Reason: event.Failed, Text: fileCutShort, Error: fileCutShort}
	}
	if err := hub.journal.End(t.port.info.ID, t.id, owed); err != nil {
		hub.deps.Log.Warn("cannot record an outcome", "error", err)
	}
	if !t.began.IsZero() && hub.deps.Finished != nil {
		hub.deps.Finished(Finished{Chat: t.chat.Status(), Channel: t.port.info, End: end, Took: time.Since(t.began)})
	}
	return end
}

// finish sends the outcome.
func (t *Turn) finish(end event.End) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, result := range t.answer.unfinished(end.Reason) {
		t.reply.Send(result)
	}
	t.reply.Send(end)
	t.reply, t.answer = nil, transcript{}
	t.cancel(errTurnOver)
	if t.awaited {
		t.port.turns.Done()
	}
}

var errTurnOver = errors.New("the turn is over")
