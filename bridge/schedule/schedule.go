// Package schedule sends a chat's prompts at later times. A job that comes due is an ordinary message of its chat:
// it is journalled, waits in line, and runs under the mode that the chat has then.
package schedule

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/render"
	"linco-tray/bridge/safefile"
	"linco-tray/bridge/status"
)

const (
	// maxLate is how late a job still runs, after sleep or a restart. Later than that it is only reported.
	maxLate = 12 * time.Hour
	// maxUnreachable is how long a job that is due waits for a chat that cannot be reached, before it is dropped.
	maxUnreachable = 7 * 24 * time.Hour
	// maxUntold is how long a dropped job is remembered, so that its chat is told if it comes back.
	maxUntold = 365 * 24 * time.Hour
	// recheck bounds a wait, because a timer neither counts sleep nor follows the clock.
	recheck = time.Minute
)

// Job is a prompt that waits for its time.
type Job struct {
	Number int `json:"number"`
	Timing
	Prompt  string       `json:"prompt"`
	Dir     string       `json:"dir"` // the project that it was meant for
	Channel string       `json:"channel"`
	To      channel.Turn `json:"to"`
}

// state is what the file holds.
type state struct {
	// Last is the highest number so far. None is used twice, so an old button cancels no newer job.
	Last int   `json:"last"`
	Jobs []Job `json:"jobs"`
	// Dropped are the jobs that were given up, and whose chats have not been told yet.
	Dropped []Job `json:"dropped,omitempty"`
}

// Chats is the hub, as far as jobs need it.
type Chats interface {
	Reachable(channelID string, to channel.Turn) bool
	Post(channelID string, to channel.Turn, m chat.Posted) error
	TellIn(channelID string, to channel.Turn, text string)
}

// Schedule holds the jobs of all chats. It is safe for concurrent use.
type Schedule struct {
	path    string
	log     *slog.Logger
	alert   func(status.Alert)
	now     func() time.Time
	changed chan struct{}

	mu     sync.Mutex
	state  state
	broken error // why the file could not be read; it is then never written
}

// Open reads the jobs in a file, which need not exist. alert gives news to the person at the computer.
func Open(path string, log *slog.Logger, alert func(status.Alert)) *Schedule {
	// Without its monotonic reading, a time is compared by the clock, which goes on during sleep.
	s := &Schedule{path: path, log: log, alert: alert, now: func() time.Time { return time.Now().Round(0) }, changed: make(chan struct{}, 1)}
	data, err := safefile.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &s.state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.state = state{}
		s.broken = fmt.Errorf("No scheduled prompt runs, because %s cannot be read: %w. Mend or remove it, and restart linco-tray.", render.InlineCode(path), err)
	}
	return s
}

// Problem says why no job can run. It is nil if they can.
func (s *Schedule) Problem() error { return s.broken }

// Run starts each job when it is due, until ctx ends.
func (s *Schedule) Run(ctx context.Context, chats Chats) {
	for {
		var timer <-chan time.Time
		if wait, ok := s.startDue(chats); ok {
			timer = time.After(wait)
		}
		select {
		case <-timer:
		case <-s.changed:
		case <-ctx.Done():
			return
		}
	}
}

// startDue starts the jobs whose time has come. It returns how long to wait, or false if there is nothing to wait for.
func (s *Schedule) startDue(chats Chats) (wait time.Duration, ok bool) {
	now, wait := s.now(), recheck
	s.tellDropped(now, chats)
	for _, job := range s.list(func(Job) bool { return true }) {
		if now.Sub(job.Next) > maxUnreachable && !chats.Reachable(job.Channel, job.To) {
			s.drop(job)
			continue
		}
		next := job.advance(now, chats)
		if !next.Equal(job.Next) {
			s.reschedule(job.Number, next)
		}
		if ok = ok || !next.IsZero(); next.After(now) {
			wait = min(wait, next.Sub(now))
		}
	}
	return wait, ok
}

// advance starts the job if it is due, and returns its next time, which is zero if it is over.
func (job Job) advance(now time.Time, chats Chats) time.Time {
	following := job.after(now)
	if job.Next.After(now) {
		return cmp.Or(following, job.Next) // the clock may have been set back, or the zone changed
	}
	if !chats.Reachable(job.Channel, job.To) {
		return job.Next
	}

	// Of several times that were missed, only the latest counts.
	due := job.Next.In(now.Location())
	for t := job.after(now.Add(-maxLate)); !t.IsZero() && !t.After(now); t = job.after(t) {
		due = t
	}
	if now.Sub(due) > maxLate {
		chats.TellIn(job.Channel, job.To, fmt.Sprintf("Scheduled prompt %d did not run %s, because linco-tray was not running or the computer slept: %s",
			job.Number, command.When(due, now), job.brief()))
		return following
	}
	note := fmt.Sprintf("Scheduled prompt %d: %s", job.Number, job.brief())
	if now.Sub(due) > 2*recheck {
		note += ", which was due " + command.When(due, now)
	}
	// The journal runs an id once. So neither a crash just here nor an hour that the clock repeats runs the job twice.
	to := job.To
	to.ID = fmt.Sprintf("schedule-%d-%s", job.Number, due.Format("20060102-150405"))
	if chats.Post(job.Channel, to, chat.Posted{Text: job.Prompt, Dir: job.Dir, Note: note}) != nil {
		return job.Next
	}
	return following
}

func (job Job) brief() string { return render.InlineCode(render.Shorten(job.Prompt, 100)) }

func (s *Schedule) list(match func(Job) bool) []Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.state.Jobs), func(job Job) bool { return !match(job) })
}

func (s *Schedule) reschedule(number int, next time.Time) {
	s.update(func(st *state) {
		if i := slices.IndexFunc(st.Jobs, func(job Job) bool { return job.Number == number }); i >= 0 {
			st.Jobs[i].Next = next
		}
		st.Jobs = slices.DeleteFunc(st.Jobs, func(job Job) bool { return job.Next.IsZero() })
	})
}

// update holds even if it cannot be saved, or a full disk would keep a job due.
func (s *Schedule) update(edit func(*state)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.state)
	if err := s.save(s.state); err != nil {
		s.log.Warn("cannot save the schedule", "error", err)
	}
}

// change makes a person's change, whole or not at all.
func (s *Schedule) change(edit func(*state)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := state{s.state.Last, slices.Clone(s.state.Jobs), s.state.Dropped}
	edit(&changed)
	if err := s.save(changed); err != nil {
		return fmt.Errorf("Nothing was changed, because the schedule could not be saved: %w. Check the computer's disk space.", err)
	}
	s.state = changed
	nudge.Send(s.changed)
	return nil
}

func (s *Schedule) save(st state) error {
	data, err := json.MarshalIndent(st, "", "  ")
	if err != nil {
		return err
	}
	return safefile.WriteFile(s.path, append(data, '\n'))
}
