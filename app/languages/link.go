package languages

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"linco-tray/app/control"
	"linco-tray/lsp"
	"linco-tray/lsp/fault"
)

const (
	// Call is the name under which the app answers a Request.
	Call = "lsp"
	// TicketVariable gives a bridged agent's tool server the secret that stands for its chat.
	TicketVariable = "LINCO_CHAT_TICKET"

	// restartWait is how long an app may take to start or to stop.
	restartWait = 15 * time.Second
)

// Link is one client in one workspace. Each request looks for the app afresh, so a Link outlives any number of them.
// It is safe for concurrent use.
type Link struct {
	home, workspace, ticket, session string
	news                             io.Writer

	mu      sync.Mutex
	alone   *standalone // nil while the app answers
	retired sync.WaitGroup
}

// NewLink returns a Link. It does no I/O. News of repairs made without the app is written to news.
func NewLink(home, workspace, ticket string, news io.Writer) *Link {
	return &Link{home: home, workspace: workspace, ticket: ticket, session: rand.Text(), news: news}
}

// Tool calls a tool.
func (l *Link) Tool(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, error) {
	text, err := l.Do(ctx, Request{Op: Tool, Name: name, Arguments: arguments})
	return json.RawMessage(text), err
}

// Do has a request answered. An error is fit to show.
func (l *Link) Do(ctx context.Context, r Request) (string, error) {
	r.Workspace, r.Session, r.Ticket = l.workspace, l.session, l.ticket
	var deadline time.Time
	for {
		reply, err := control.Call[Reply](ctx, l.home, Call, r)
		absent := errors.Is(err, control.ErrNotRunning)
		lost := errors.Is(err, control.ErrHungUp) || reply.Stopping
		switch {
		case ctx.Err() != nil:
			return "", fault.Public(ctx.Err())
		case lost && r.Writes():
			return "", fault.New(fault.RuntimeFailed, "linco-tray stopped during this call. A change is kept whole or not at all: look at the files, then ask for a new preview.")
		case absent && l.ticket != "":
			// Only the app can ask the chat for approval.
			return "", fault.New(fault.Unavailable, "The linco-tray that started this agent has stopped.")
		case absent && !control.Locked(l.home):
			return l.doAlone(ctx, r).unpack()
		case absent || lost:
			if deadline.IsZero() {
				deadline = time.Now().Add(restartWait)
			} else if time.Now().After(deadline) {
				return "", fault.New(fault.Unavailable, "linco-tray is running but does not answer. Restart it.")
			}
			time.Sleep(20 * time.Millisecond) // the other process has no way to signal us
		case err != nil:
			return "", fault.New(fault.Unavailable, "%s", fault.NewScrubber(l.workspace, nil).Line(err.Error(), 300))
		default:
			l.retire()
			return reply.unpack()
		}
	}
}

func (r Reply) unpack() (string, error) {
	if r.Fault != nil {
		return "", r.Fault
	}
	return r.Text, nil
}

// Writes reports whether the request may change files.
func (r Request) Writes() bool {
	return r.Op == Tool && slices.ContainsFunc(lsp.Tools(), func(t lsp.Tool) bool { return t.Name == r.Name && t.Writes })
}

func (l *Link) doAlone(ctx context.Context, r Request) Reply {
	l.mu.Lock()
	if l.alone == nil {
		l.alone = newStandalone(l.home, l.news)
	}
	alone := l.alone
	alone.calls.Add(1)
	l.mu.Unlock()
	defer alone.calls.Done()
	return alone.Do(ctx, r, Caller{})
}

// retire ends this process's own servers, once the calls that use them are over.
func (l *Link) retire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.alone != nil {
		l.retired.Go(l.alone.close)
		l.alone = nil
	}
}

// Close returns when the servers that this process started are gone.
func (l *Link) Close() {
	l.retire()
	l.retired.Wait()
}
