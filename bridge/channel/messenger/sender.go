package messenger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A chat's trouble shows at the computer after so many failures in a row, or a pause of so many seconds.
const (
	troubleFailures = 3
	troublePause    = 10
	// troubleLasts is more seconds than lie between two failures of a call that is being repeated.
	troubleLasts = 50
)

// sender makes the calls that show something in a chat: at the chat's pace, and only where nobody else reads.
type sender struct {
	*bot
	link *link

	mu    sync.Mutex
	chats map[string]*chat // by their first id
}

// chat is what is kept for one chat with all its threads.
type chat struct {
	lane     *lane
	history  history
	arrivals order[struct{}]
	outcomes order[outcomeKind]
}

func (s *sender) chat(p Place) *chat {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.groups.firstID(p.Chat)
	if s.chats[id] == nil {
		s.chats[id] = &chat{lane: newLane(s.traits, s.cfg.Second, p.Group())}
	}
	return s.chats[id]
}

// deliver repeats a call until it works.
func (s *sender) deliver(to Place, p priority, call func(Place) error) error {
	return s.retry(s.ctx, func() error {
		if err := s.chat(to).lane.awaitTurn(s.ctx, p); err != nil {
			return err
		}
		return s.attempt(s.ctx, to, call)
	})
}

// attempt makes a call once, where the chat is now, if only paired people can read it.
func (s *sender) attempt(ctx context.Context, to Place, call func(Place) error) error {
	to.Chat = s.groups.currentID(to.Chat)
	err := s.audience(ctx, to)
	if err == nil {
		err = call(to)
	}
	if ctx.Err() == nil {
		s.record(to, err)
	}
	return err
}

// audience fails with Overheard unless all who can read a chat are paired, or the owner has allowed it.
func (s *sender) audience(ctx context.Context, in Place) error {
	allowed := !in.Group() || s.cfg.Allowed != nil && slices.ContainsFunc(s.cfg.Allowed(), func(chat string) bool { return s.groups.sameChat(Place{Chat: chat}, in) })
	switch {
	case !allowed:
		return s.service.Audience(ctx, in, s.cfg.Paired())
	case !s.paired(in.User):
		return Error{Cause: Overheard, Text: "the person is not paired"}
	}
	return nil
}

// admit waits until the service has said whether a paired person may be served in a group.
func (s *sender) admit(ctx context.Context, group Place) error {
	return s.retry(ctx, func() error {
		group.Chat = s.groups.currentID(group.Chat)
		err := s.audience(ctx, group)
		if err != nil {
			s.record(group, err)
		}
		return err
	})
}

// record learns from a call's result how its chat is doing.
func (s *sender) record(to Place, err error) {
	if named, _ := errors.AsType[Error](err); named.Cause == Moved {
		s.move(to.Chat, named.To)
		return
	}
	chat, trouble := s.chat(to), ""
	failures, paused := chat.lane.record(err)
	if failures == 1 {
		s.note("a call failed, and is tried again", err)
	}
	if time.Until(paused) > troublePause*s.cfg.Second {
		trouble = fmt.Sprintf("%s lets the bot send nothing to one of its chats until %s.", s.kind.Label, paused.Format("15:04"))
	} else if failures >= troubleFailures {
		trouble = fmt.Sprintf("%s does not take the bot's messages: %s.", s.kind.Label, s.describe(err))
	}
	if trouble != "" || failures == 0 {
		s.link.setTrouble(chat, trouble, max(time.Until(paused), 0)+troubleLasts*s.cfg.Second)
	}
}

// move follows a group to its new id, under which the ids of its earlier messages mean nothing.
func (s *sender) move(from, to string) {
	moved, err := s.groups.move(from, to)
	if s.note("cannot save a group's new id", err); moved {
		s.chat(Place{Chat: from}).history.clear()
	}
}

func (s *sender) upload(to Place, p priority, f Upload) error {
	attempt := f.Attempt
	return s.deliver(to, p, func(to Place) error {
		return attempt.try(func(a Attempt) error {
			f.Attempt = a
			return s.service.Upload(s.ctx, to, f)
		})
	})
}

// tidy makes a call about an earlier message, unless that stayed behind when its group moved.
func (s *sender) tidy(in Place, call func() error) error {
	return s.deliver(in, forTidying, func(now Place) error {
		if now.Chat != in.Chat {
			return nil
		}
		return call()
	})
}
