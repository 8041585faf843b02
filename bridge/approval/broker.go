package approval

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// DefaultTimeout is how long a request waits before it is denied.
	DefaultTimeout = 15 * time.Minute
	// maxOpen is far above what a person could answer; it stops a runaway agent from filling memory.
	maxOpen = 1000
	// maxClosed is how many settled requests are remembered, to explain a late answer and to keep their codes from reuse.
	maxClosed = 1024
)

// ErrNotOpen is wrapped by the error for an answer whose request is over, or never was.
var ErrNotOpen = errors.New("nothing was changed")

// Judge sees each request on its way into the broker. The policy package has the judges.
type Judge interface {
	// Judge returns the request with its labels. Its ruling is nil if only a person may answer.
	Judge(Request) (Request, Ruling)
}

// Ruling is a judge's view of one request. The broker calls it under its lock.
type Ruling interface {
	// Decide answers the request, if it needs no person at this moment.
	Decide() (Answer, bool)
	// Remember makes a person's approval hold for later requests, as far as its verdict says.
	Remember(Verdict) error
}

// Broker holds the open requests. A request is recorded before it is shown, and settled exactly once.
type Broker struct {
	audit   func(Record)
	changed func()

	mu      sync.Mutex // taken before any lock that a Ruling takes
	timeout time.Duration
	open    []*Ticket
	closed  []outcome
}

type outcome struct {
	id      string
	verdict Verdict
}

// Ticket is a request that the broker has taken.
type Ticket struct {
	Request Request

	broker *Broker
	ruling Ruling
	timer  *time.Timer
	done   chan struct{}
	answer Answer // set before done is closed
}

// NewBroker returns a broker that passes each decision to audit, and calls changed when the open requests change.
// Neither may call the broker.
func NewBroker(audit func(Record), changed func()) *Broker {
	return &Broker{audit: audit, changed: changed, timeout: DefaultTimeout}
}

// SetTimeout sets how long later requests wait.
func (b *Broker) SetTimeout(d time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timeout = d
}

// Open takes a request. Its judge may settle it at once.
func (b *Broker) Open(r Request, judge Judge) *Ticket {
	t := &Ticket{broker: b, done: make(chan struct{})}
	r, t.ruling = judge.Judge(r)

	b.mu.Lock()
	defer b.mu.Unlock()
	r.ID, r.Created = b.newCode(), time.Now()
	t.Request = r
	if answer, ok := t.decide(); ok {
		b.settle(t, answer)
		return t
	}
	if len(b.open) >= maxOpen {
		b.settle(t, Answer{Verdict: Deny, Reason: "Too many requests are open.", Origin: Origin{Local: true, Via: "limit"}})
		return t
	}
	// Nothing waits on a question of trust, and it must still be there when its owner is back at the desk.
	if r.Kind != Trust {
		t.Request.Expires = r.Created.Add(b.timeout)
		t.timer = time.AfterFunc(b.timeout, func() {
			t.end(Answer{Verdict: Expired, Reason: "Nobody answered in time.", Origin: Origin{Local: true, Via: "timeout"}})
		})
	}
	at := len(b.open)
	for r.Kind != Trust && at > 0 && b.open[at-1].Request.Kind == Trust {
		at--
	}
	b.open = slices.Insert(b.open, at, t)
	b.changed()
	return t
}

// Requests lists what is open, oldest first. Questions of trust come last, since nothing waits on them.
func (b *Broker) Requests() []Request {
	b.mu.Lock()
	defer b.mu.Unlock()
	list := make([]Request, len(b.open))
	for i, t := range b.open {
		list[i] = t.Request
	}
	return list
}

// Answer settles the request with this code. The first answer wins.
func (b *Broker) Answer(id string, a Answer) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	id = strings.ToLower(strings.TrimSpace(id))
	i := slices.IndexFunc(b.open, func(t *Ticket) bool { return t.Request.ID == id })
	if i < 0 {
		return b.notOpen(id)
	}
	t := b.open[i]
	if err := t.Request.accepts(a); err != nil {
		return err
	}
	if a.Allowed() && (t.ruling == nil || !t.Request.offers(a.Verdict)) {
		a.Verdict = Allow
	}
	if a.Allowed() && a.Verdict != Allow {
		if err := t.ruling.Remember(a.Verdict); err != nil {
			return err
		}
	}
	b.settle(t, a)
	if a.Allowed() && a.Verdict != Allow { // it may cover others that wait
		b.reconsider()
	}
	return nil
}

// Reconsider lets the judges decide the open requests again, as after a switch of mode.
func (b *Broker) Reconsider() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reconsider()
}

func (b *Broker) reconsider() {
	for _, t := range slices.Clone(b.open) {
		if answer, ok := t.decide(); ok {
			b.settle(t, answer)
		}
	}
}

func (t *Ticket) decide() (Answer, bool) {
	if t.ruling == nil {
		return Answer{}, false
	}
	return t.ruling.Decide()
}

// Settled returns the answer, if there is one yet.
func (t *Ticket) Settled() (Answer, bool) {
	select {
	case <-t.done:
		return t.answer, true
	default:
		return Answer{}, false
	}
}

// Wait returns the answer. If ctx ends first, the request is withdrawn.
func (t *Ticket) Wait(ctx context.Context) Answer {
	select {
	case <-t.done:
	case <-ctx.Done():
		t.Withdraw()
	}
	return t.answer
}

// Withdraw ends the request unanswered, unless it is already settled.
func (t *Ticket) Withdraw() {
	t.end(Answer{Verdict: Withdrawn, Reason: "The request was withdrawn.", Origin: Origin{Local: true}})
}

func (t *Ticket) end(a Answer) {
	t.broker.mu.Lock()
	defer t.broker.mu.Unlock()
	if _, over := t.Settled(); !over {
		t.broker.settle(t, a)
	}
}

// settle writes the audit before it releases the asker, so that a crash in between leaves nothing unrecorded.
func (b *Broker) settle(t *Ticket, a Answer) {
	if t.timer != nil {
		t.timer.Stop()
	}
	b.audit(newRecord(t.Request, a))
	if len(b.closed) == maxClosed {
		b.closed = slices.Delete(b.closed, 0, 1)
	}
	b.closed = append(b.closed, outcome{t.Request.ID, a.Verdict})
	t.answer = a
	close(t.done)
	if i := slices.Index(b.open, t); i >= 0 {
		b.open = slices.Delete(b.open, i, i+1)
		b.changed()
	}
}

// NotOpen is the error for an answer to a code that names no request which the answerer may settle.
func (b *Broker) NotOpen(id string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.notOpen(id)
}

func (b *Broker) notOpen(id string) error {
	for _, o := range b.closed {
		if o.id == id {
			return fmt.Errorf("Request %s was already %s, so %w.", id, o.verdict.Past(), ErrNotOpen)
		}
	}
	return fmt.Errorf("No open request has the code %q, so %w. Check the code against the list of open requests.", Shorten(id, 20), ErrNotOpen)
}

// newCode is random, so that a button left over from an earlier run names nothing in this one.
func (b *Broker) newCode() string {
	const alphabet = "23456789abcdefghjkmnpqrstuvwxyz" // without those that look alike
	for {
		code := make([]byte, 5)
		rand.Read(code)
		for i, c := range code {
			code[i] = alphabet[int(c)%len(alphabet)]
		}
		id := string(code)
		if !slices.ContainsFunc(b.open, func(t *Ticket) bool { return t.Request.ID == id }) &&
			!slices.ContainsFunc(b.closed, func(o outcome) bool { return o.id == id }) {
			return id
		}
	}
}
