package hooks

import (
	"context"
	"time"

	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/status"
)

const (
	// checkpointPatience is how long a turn's first step waits for the checkpoint. After that the turn has none.
	checkpointPatience = 3 * time.Second
	// watchEvery is how often a running turn is looked at. No hook runs when one is interrupted, or its agent is killed.
	watchEvery = time.Second
)

// Recorder takes a checkpoint of a folder, unless ctx ends first. end saves what has changed since, under a chat's id.
type Recorder func(ctx context.Context, id, dir string) (end func())

// turn is a terminal's work on one prompt.
type turn struct {
	id string // the agent's own
	// stopped ends when the person has asked for a stop.
	stopped context.Context
	stop    context.CancelFunc
	// ready is closed when files may change: the checkpoint has been taken, or there will be none.
	ready          chan struct{}
	skipCheckpoint context.CancelFunc
	over           chan struct{}
}

// beginLocked begins a turn, unless one is running. A step may be the first that is heard of one: no hook reports
// the start of a prompt that was queued.
func (s *Sessions) beginLocked(t *terminal, r Report) {
	if t.turn != nil || s.ctx.Err() != nil {
		return
	}
	n := &turn{id: r.Turn, ready: make(chan struct{}), over: make(chan struct{})}
	n.stopped, n.stop = context.WithCancel(context.Background())
	wanted, skip := context.WithCancel(s.ctx)
	if n.skipCheckpoint = skip; r.Event == permissionRequest {
		skip() // steps have passed unheard, so a checkpoint would miss their changes
	}
	earlier, recorded := t.recorded, make(chan struct{})
	t.turn, t.State, t.recorded = n, status.Working, recorded
	s.turns.Go(func() {
		defer s.changed()
		defer close(recorded)
		defer skip()
		if earlier != nil {
			<-earlier
		}
		end := s.record(wanted, r.Session.key(), r.Project)
		close(n.ready)
		s.watch(t, n)
		s.changed()
		end()
	})
}

// endLocked ends any turn, with news of how it went.
func (s *Sessions) endLocked(t *terminal, news string) {
	if t.News = news; t.State == status.Stopping {
		t.News = "Stopped."
	}
	if t.turn != nil {
		close(t.turn.over)
	}
	t.turn, t.State = nil, status.Idle
	nudge.Send(s.unsaved)
}

// watch returns when the turn is over, or the app is.
func (s *Sessions) watch(t *terminal, n *turn) {
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	// It takes two looks, since a status file that is caught while it is written reads as none.
	for quiet := 0; ; {
		select {
		case <-n.over:
			return
		case <-s.ctx.Done():
			return
		case <-tick.C:
		}
		s.mu.Lock()
		last, heard := t.Last, t.Active
		s.mu.Unlock()
		now := last.look()
		s.mu.Lock()
		if quiet++; now.working || t.Active != heard {
			quiet = 0
		}
		ended := quiet == 2 && t.turn == n
		if ended {
			s.endLocked(t, "The turn ended without an answer.")
			t.Closed = !now.open
		}
		s.mu.Unlock()
		if last.Event = stopFailure; ended && now.failure != "" {
			s.failed(Finished{last, event.End{Reason: event.Failed, Error: now.failure}})
		}
	}
}

// mayStep returns when the agent may use a tool, or false if it is to stop.
func (n *turn) mayStep(ctx context.Context) bool {
	select {
	case <-n.ready:
	case <-n.stopped.Done():
	case <-ctx.Done():
		n.skipCheckpoint()
	case <-time.After(checkpointPatience):
		n.skipCheckpoint()
	}
	return n.stopped.Err() == nil
}

// StopTerminal refuses a session's open requests and all further steps of its turn. A hook can do no more: a command
// that is running runs to its end. An id that is no terminal's is ignored.
func (s *Sessions) StopTerminal(id string) {
	defer s.changed()
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.seen[id]; t != nil && t.turn != nil {
		t.turn.stop()
		t.State, t.News = status.Stopping, "Its next step will be refused. A command that is running cannot be interrupted from here."
	}
}
