package chat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// approvalLife is how long an approval that came after its message waits for the same message to be sent again.
const approvalLife = 15 * time.Minute

// requests raises a chat's requests. Each is shown on a reply, and withdrawn from the chat when it is settled.
type requests struct {
	chat *Chat
	mu   sync.Mutex
	kept map[string]*keptRequest // those that outlive their message, by what they are for
}

type keptRequest struct {
	ticket *approval.Ticket
	cancel context.CancelFunc
	done   chan struct{} // closed once its answer has taken effect
}

func (q *requests) open(r approval.Request) *approval.Ticket {
	c := q.chat
	r.Chat, r.Agent, r.Project = c.id, cmp.Or(r.Agent, c.addr.Agent), cmp.Or(r.Project, c.Saved().Workspace)
	return c.hub.broker.Open(r, c.rules)
}

// ask shows a request on a turn's reply, or with no turn on a reply of its own, and waits for the answer.
func (q *requests) ask(ctx context.Context, t *Turn, r approval.Request) approval.Answer {
	// A stopped turn gets nothing more done, whatever its mode.
	if ctx.Err() != nil || t != nil && t.stopped() {
		return approval.Answer{Verdict: approval.Withdrawn, Reason: "The turn was stopped."}
	}
	ticket := q.open(r)
	if answer, ok := ticket.Settled(); ok {
		return answer
	}
	if t == nil || !t.show(ticket) {
		t = q.chat.outbox.newTurn()
		t.show(ticket)
		defer func() { t.finish(event.End{Reason: event.Completed, Text: verdict(ticket)}) }()
	}
	defer context.AfterFunc(t.ctx, func() {
		if t.stopped() {
			ticket.Withdraw()
		}
	})()
	return q.await(ctx, t, ticket)
}

// await waits for the answer to a request that t shows, and lets the chat know how it ended.
func (q *requests) await(ctx context.Context, t *Turn, ticket *approval.Ticket) approval.Answer {
	answer := ticket.Wait(ctx)
	if t.hideSettled(); slices.Contains(t.openRequests(), ticket) { // its reply has ended
		t = q.chat.outbox.newTurn()
		t.Send(event.Settled{Request: ticket.Request, Answer: answer})
		t.finish(event.End{Reason: event.Completed, Text: verdict(ticket)})
	}
	if answer.Verdict == approval.Expired {
		t.Note(verdict(ticket))
		// With no buttons, the platform may have given up on the reply.
		if !t.port.info.Buttons || !t.port.canSend(t.address) {
			q.chat.Tell(verdict(ticket))
		}
	}
	return answer
}

// keep raises a request that outlives its message, unless one with this key is open or approved.
// It is kept until follow returns, whose context ends with ctx or at drop.
func (q *requests) keep(ctx context.Context, key string, r approval.Request, follow func(context.Context, *approval.Ticket)) *approval.Ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	if k := q.kept[key]; k != nil {
		if answer, settled := k.ticket.Settled(); !settled || answer.Allowed() {
			return k.ticket
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	k := &keptRequest{q.open(r), cancel, make(chan struct{})}
	q.kept[key] = k
	q.chat.hub.tasks.Go(func() {
		defer close(k.done)
		defer cancel()
		follow(ctx, k.ticket)
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.kept[key] == k {
			delete(q.kept, key)
		}
	})
	return k.ticket
}

// drop ends a kept request, and waits until an answer that it already has is in effect.
func (q *requests) drop(key string) {
	q.mu.Lock()
	k := q.kept[key]
	delete(q.kept, key)
	q.mu.Unlock()
	if k != nil {
		k.cancel()
		<-k.done
	}
}

func (q *requests) keepsAny() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.kept) > 0
}

// list words the chat's open requests with their codes. It is empty if there are none.
func (q *requests) list() string {
	return list(slices.DeleteFunc(q.chat.hub.broker.Requests(), func(r approval.Request) bool { return r.Chat != q.chat.id }))
}

// asAnswer returns the command that a reply to a request's card stands for, or nothing if that request is not open.
// Prose never approves.
func (q *requests) asAnswer(code, text string) string {
	if code == "" {
		return ""
	}
	for _, r := range q.chat.hub.broker.Requests() {
		switch {
		case r.ID != code || r.Chat != q.chat.id:
		case r.Kind == approval.Questions:
			return "/answer " + code + " " + text
		default:
			return "/deny " + code + " " + text
		}
	}
	return ""
}

// Confirm asks before a command does something risky, and returns nil if it may go on. Where a person cannot answer
// while the message waits, the error says so, and an approval given afterwards lets the same key through once.
func (t *Turn) Confirm(ctx context.Context, key string, r approval.Request) error {
	q := &t.chat.requests
	r.Kind = approval.Danger
	if t.port.info.Buttons {
		return refusal(q.ask(ctx, t, r))
	}
	ticket := q.keep(t.port.ctx, key, r, func(ctx context.Context, ticket *approval.Ticket) {
		if q.await(ctx, t, ticket).Allowed() {
			select {
			case <-ctx.Done():
			case <-time.After(approvalLife):
			}
		}
	})
	if answer, ok := ticket.Settled(); ok {
		q.drop(key)
		return refusal(answer)
	}
	t.show(ticket)
	return fmt.Errorf("This needs approval first, as request %s. Once it is approved, send the same command again.", ticket.Request.ID)
}

func refusal(a approval.Answer) error {
	if a.Allowed() {
		return nil
	}
	return fmt.Errorf("The request was %s, so nothing was done.", a.Verdict.Past())
}
