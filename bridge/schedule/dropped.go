package schedule

import (
	"context"
	"fmt"
	"slices"
	"time"

	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
)

const whyDropped = "its chat could not be reached for 7 days"

// drop gives up a job whose chat is gone, and says so at the computer.
func (s *Schedule) drop(job Job) {
	s.update(func(st *state) { st.Jobs, st.Dropped = without(st.Jobs, job), append(st.Dropped, job) })
	s.log.Warn("a scheduled prompt is cancelled, because "+whyDropped, "number", job.Number, "channel", job.To.Chat.Channel)
	s.alert(status.Alert{
		Title: fmt.Sprintf("Scheduled prompt %d is cancelled", job.Number),
		Text:  fmt.Sprintf("It did not run, because %s: %s", whyDropped, render.Line(job.Prompt, 100)),
	})
}

// tellDropped tells the chats that are back. It gives each prompt whole, to be scheduled again.
func (s *Schedule) tellDropped(now time.Time, chats Chats) {
	for _, job := range s.dropped() {
		if chats.Reachable(job.Channel, job.To) {
			chats.TellIn(job.Channel, job.To, fmt.Sprintf("Scheduled prompt %d did not run %s and is cancelled, because %s. It was:\n%s",
				job.Number, command.When(job.Next.In(now.Location()), now), whyDropped, render.CodeBlock(job.Prompt)))
		} else if now.Sub(job.Next) <= maxUntold {
			continue
		}
		s.update(func(st *state) { st.Dropped = without(st.Dropped, job) })
	}
}

// NoticeReturn is a chat.Hook. No timer waits for the chat of a dropped job, so its next turn shows that it is back.
func (s *Schedule) NoticeReturn(_ context.Context, t *chat.Turn, _ string) func(context.Context) {
	if slices.ContainsFunc(s.dropped(), func(job Job) bool { return job.To.Chat == t.Chat().Address() }) {
		nudge.Send(s.changed)
	}
	return func(context.Context) {}
}

func (s *Schedule) dropped() []Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.state.Dropped)
}

func without(jobs []Job, job Job) []Job {
	return slices.DeleteFunc(jobs, func(other Job) bool { return other.Number == job.Number })
}
