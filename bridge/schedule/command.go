package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/render"
)

// maxPerChat keeps a chat's list readable.
const maxPerChat = 50

// Command is /schedule. It waits in line when it adds a job to an idle chat, so that it follows a /cd just before it.
func (s *Schedule) Command() command.Command {
	return command.Command{
		Name: "schedule", Args: "[WHEN PROMPT|cancel N]", About: "Send a prompt later or regularly, or list and cancel those",
		Plan: func(call command.Call) command.Plan {
			if s.broken != nil {
				return command.Fail(s.broken)
			}
			lane := chat.Queued
			if call.Chat.Busy() {
				lane = chat.Inline
			}
			return command.Plan{Lane: lane, Run: func(_ context.Context, t *chat.Turn) (string, error) {
				word, rest, _ := strings.Cut(strings.ToLower(call.Text), " ")
				switch word {
				case "", "list":
					return s.describe(t), nil
				case "cancel":
					return s.cancel(t, strings.TrimSpace(rest))
				}
				return s.add(t, call.Text)
			}}
		},
	}
}

func (s *Schedule) jobsOf(t *chat.Turn) []Job {
	return s.list(func(job Job) bool { return job.To.Chat == t.Chat().Address() })
}

func (s *Schedule) add(t *chat.Turn, text string) (string, error) {
	now := s.now()
	timing, prompt, err := parse(text, now)
	if err != nil {
		return "", err
	}
	if len(s.jobsOf(t)) >= maxPerChat {
		return "", fmt.Errorf("This chat already has %d scheduled prompts. `/schedule` lists them, to cancel some.", maxPerChat)
	}
	job := Job{
		Timing: timing, Prompt: prompt, Dir: t.Chat().Saved().Workspace,
		Channel: t.Channel().ID, To: channel.Turn{Chat: t.Chat().Address(), Route: t.Address().Route},
	}
	if err := s.change(func(st *state) {
		st.Last++
		job.Number = st.Last
		st.Jobs = append(st.Jobs, job)
	}); err != nil {
		return "", err
	}
	if t.Chat().Mode() == approval.Manual {
		t.Note("This chat is in manual mode, so its requests will wait for you.")
	}
	if !t.Channel().Push {
		t.Note("Here the answer comes with the reply to your next message after that.")
	}
	offerCancel(t, job)
	return "Scheduled. " + job.describe(now), nil
}

func (job Job) describe(now time.Time) string {
	when := command.When(job.Next, now)
	if job.Cron != "" {
		when = render.InlineCode(job.Words) + ", next " + when
	}
	return fmt.Sprintf("Prompt %d runs %s: %s", job.Number, when, job.brief())
}

func offerCancel(t *chat.Turn, job Job) {
	t.Offer(fmt.Sprint("Cancel ", job.Number), fmt.Sprint("/schedule cancel ", job.Number))
}

func (s *Schedule) describe(t *chat.Turn) string {
	var lines []string
	for _, job := range s.jobsOf(t) {
		lines = append(lines, "- "+job.describe(s.now()))
		offerCancel(t, job)
	}
	return cmp.Or(strings.Join(lines, "\n"), "Nothing is scheduled in this chat. "+errHowTo.Error())
}

func (s *Schedule) cancel(t *chat.Turn, which string) (string, error) {
	cancelled := 0
	err := s.change(func(st *state) {
		before := len(st.Jobs)
		st.Jobs = slices.DeleteFunc(st.Jobs, func(job Job) bool {
			return job.To.Chat == t.Chat().Address() && (which == "all" || which == strconv.Itoa(job.Number))
		})
		cancelled = before - len(st.Jobs)
	})
	switch {
	case err != nil:
		return "", err
	case cancelled == 0:
		return "", errors.New("This chat has no such scheduled prompt. `/schedule` lists them with their numbers.")
	case which == "all":
		return "All of this chat's scheduled prompts are cancelled.", nil
	}
	return "Scheduled prompt " + which + " is cancelled.", nil
}

// OfferToGoOn is a chat.Hook. When a turn hits a limit of the account's plan, it offers to go on once that has reset.
func OfferToGoOn(_ context.Context, t *chat.Turn, _ string) func(context.Context) {
	return func(context.Context) {
		if limit, ok := errors.AsType[*agent.LimitError](t.Err()); ok && limit.Resets.After(time.Now()) {
			at := limit.Resets.Local().Add(time.Minute)
			t.Offer("Go on "+command.When(at, time.Now()), at.Format("/schedule at 2006-01-02 15:04")+" The limit has reset. Go on with my last request.")
		}
	}
}
