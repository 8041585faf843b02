package chat

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
)

// Lane says when a job runs.
type Lane int

// The lanes.
const (
	Queued     Lane = iota // after the chat's earlier queued jobs, and before its later ones
	Inline                 // at once, before the next message is read; the job must not wait for anything
	Background             // beside whatever else runs, once the quick commands before it have ended
	Joining                // a Prompt that joins the running turn if the agent takes it, and is Queued otherwise
)

// Job is what a message asks for: a Prompt for the agent, or a command to Run.
type Job struct {
	Lane Lane
	// Before, if set, is called as the message is taken, ahead of the queue. It must not wait for anything.
	Before func(*Chat)
	Prompt *agent.Prompt
	// Divert, if set, may send a Prompt somewhere else, and return the outcome. It runs at once, beside the queue.
	// If it returns nothing, the Prompt is queued.
	Divert func(ctx context.Context, t *Turn) (string, error)
	// Prepare, if set, is called when a Prompt's turn has come. It may do all that a Queued job may.
	Prepare func(ctx context.Context, t *Turn) error
	// Run returns the outcome's text, in Markdown. An error is a sentence for the person.
	Run func(ctx context.Context, t *Turn) (string, error)
	// Refused, if set, is called in place of Run when the job is turned away or stopped before it began.
	Refused func(t *Turn, cause error)

	mayBeCommand bool // the Prompt's text may name one of the agent's own commands
}

// maxBackground bounds a chat's background commands, each of which may hold a file or a process.
const maxBackground = 100

// commandPatience is longer than a command takes that must first end the agent.
const commandPatience = 5 * time.Second

// queue runs a chat's turns. It has at most one worker, and only while it is not empty.
type queue struct {
	chat    *Chat
	joining chan struct{} // signals that a Joining message has come

	mu      sync.Mutex
	claimed *Turn // the waiting message that is being offered to the running turn
	queueState
}

type queueState struct {
	running    *Turn // nil when there is no worker
	waiting    []*Turn
	background []*Turn
	active     time.Time
}

func (q *queue) state() queueState {
	q.mu.Lock()
	defer q.mu.Unlock()
	return queueState{q.running, slices.Clone(q.waiting), slices.Clone(q.background), q.active}
}

func (q *queue) touch() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.active = time.Now()
}

func (q *queue) add(t *Turn) {
	var err error
	switch {
	case t.job.Divert != nil:
		err = q.runInBackground(t, func() { q.divert(t) })
	case t.job.Lane == Inline:
		t.end(t.perform())
	case t.job.Lane == Background:
		err = q.runInBackground(t, func() { t.end(t.perform()) })
	default:
		err = q.enqueue(t)
	}
	if err != nil {
		t.refuse(err)
	}
}

func (q *queue) runInBackground(t *Turn, run func()) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.background) >= maxBackground {
		return fmt.Errorf("This chat already has %d commands running. Send it again when they are done.", maxBackground)
	}
	q.background = append(q.background, t)
	ahead := q.commandsAhead()
	q.chat.hub.tasks.Go(func() {
		awaitBriefly(t, ahead)
		run()
		q.mu.Lock()
		defer q.mu.Unlock()
		q.background = slices.DeleteFunc(q.background, func(other *Turn) bool { return other == t })
	})
	return nil
}

// commandsAhead returns the queued commands that no prompt holds up.
func (q *queue) commandsAhead() []*Turn {
	turns := append([]*Turn{q.running}, q.waiting...)
	if i := slices.IndexFunc(turns, func(t *Turn) bool { return t == nil || t.job.Prompt != nil }); i >= 0 {
		return turns[:i]
	}
	return turns
}

// awaitBriefly lets "/get a.txt" see the folder that a "/cd" just before it chose. It gives up on a long command, such as "/compact".
func awaitBriefly(t *Turn, ahead []*Turn) {
	if len(ahead) > 0 {
		select {
		case <-ahead[len(ahead)-1].ctx.Done():
		case <-t.ctx.Done():
		case <-time.After(commandPatience):
		}
	}
}

func (q *queue) enqueue(t *Turn) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	ahead := len(q.waiting)
	switch {
	case q.running == nil:
		q.running = t
		q.chat.hub.tasks.Go(func() { q.work(t) })
		return nil
	case ahead >= q.chat.hub.config.Load().MaxQueue:
		return fmt.Errorf("This message did not run: %d are already waiting. Send it again later, or clear them with `/stop`.", ahead)
	case t.job.Lane == Joining && q.running.job.Prompt != nil && !q.running.stopped():
		t.joining = true
		nudge.Send(q.joining)
	case ahead > 0 || !q.running.stopped(): // /stop is not waiting in line behind what it stops
		sendPlace(t, ahead, "") // under the lock, so that the notice cannot follow the turn's own output
	}
	q.waiting = append(q.waiting, t)
	return nil
}

func sendPlace(t *Turn, ahead int, why string) {
	t.Send(event.Notice{Passing: true, Text: paragraphs(strings.TrimSpace(fmt.Sprintf("Waiting in line, number %d. %s", ahead+1, why)), t.reminder())})
}

func (q *queue) work(t *Turn) {
	for t != nil {
		end := t.outcome(t.perform())
		// The queue moves on before the outcome leaves, so that whoever has seen the outcome finds the chat free.
		q.mu.Lock()
		q.running, q.active = nil, time.Now()
		if len(q.waiting) > 0 {
			q.running = q.waiting[0]
			q.waiting = slices.Delete(q.waiting, 0, 1)
		}
		t.finish(end)
		t = q.running
		q.mu.Unlock()
		q.chat.hub.Changed()
	}
	q.chat.runner.idle()
}

// stop cancels the matching turns, and reports whether there were any.
func (q *queue) stop(match func(*Turn) bool) (found bool) {
	q.mu.Lock()
	for _, t := range slices.Concat([]*Turn{q.running}, q.waiting, q.background) {
		if t != nil && match(t) {
			t.cancel(errStopped)
			found = true
		}
	}
	var dropped []*Turn
	q.waiting = slices.DeleteFunc(q.waiting, func(t *Turn) bool {
		drop := match(t) && t != q.claimed
		if drop {
			dropped = append(dropped, t)
		}
		return drop
	})
	q.mu.Unlock()
	for _, t := range dropped {
		t.refuse(errStopped)
	}
	return found
}
