package page

import (
	"fmt"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

// maxStreamBytes bounds what is kept of one turn while it runs. Its answer still arrives whole, at the end.
const maxStreamBytes = 8 << 20

// saveGap is how long a running turn's progress may stay unsaved, and so how much of it a crash can lose.
const saveGap = 3 * time.Second

type reply struct {
	c     *Channel
	to    channel.Turn
	chat  *chat
	turn  *Turn
	full  bool
	picks []Choice // shown below the text that End brings

	compactions int
	nextSave    *time.Timer // set while there is progress to save
}

// Open implements channel.Channel.
func (c *Channel) Open(to channel.Turn) channel.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	ch := c.chats[to.Chat.Key]
	if ch == nil {
		ch = &chat{Chat: Chat{Key: to.Chat.Key, Agent: to.Chat.Agent, Active: time.Now()}}
		// Before the saved list is read, an unknown chat may well be on it.
		if ch.removed = c.listed; !ch.removed {
			c.chats[ch.Key] = ch
		}
	}
	t := ch.turn(to.ID)
	if t == nil {
		t = &Turn{ID: to.ID, Time: time.Now()}
		ch.turns = append(ch.turns, t)
	}
	t.State = Waiting
	c.touchLocked(t)
	return &reply{c: c, to: to, chat: ch, turn: t}
}

func (r *reply) Send(e event.Event) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	t := r.turn
	r.c.touchLocked(t)
	r.saveSoonLocked()
	switch e := e.(type) {
	case event.Started:
		t.State, t.News = Working, ""
	case event.Asked:
		t.add(Part{Kind: Request, ID: e.Request.ID, Title: e.Request.Title()})
	case event.Settled:
		t.settle(Request, e.Request.ID, string(e.Answer.Verdict), e.Answer.Origin.Via)
	case event.ToolResult:
		r.toolResult(e)
	case event.Choices:
		for _, item := range e.Items {
			r.picks = append(r.picks, Choice{Label: item.Label, Command: item.Command, Current: item.Current})
		}
	case event.File:
		t.add(Part{Kind: File, ID: r.c.Files.hold(e), Title: e.Name, Input: e.Command, Size: e.Size})
	case event.End:
		if t.State == Waiting && e.Reason == event.Completed {
			r.markPlace()
		}
		t.end(e)
		for _, action := range e.Actions {
			r.picks = append(r.picks, Choice{Label: action.Label, Command: action.Command})
		}
		if len(r.picks) > 0 {
			t.add(Part{Kind: Choices, Choices: r.picks})
		}
		r.chat.trim()
		r.nextSave.Stop()
		r.c.saveLaterLocked(r.chat, r.to)
	default:
		r.progress(e)
	}
}

func (r *reply) saveSoonLocked() {
	if r.nextSave != nil {
		return
	}
	r.nextSave = time.AfterFunc(saveGap, func() {
		r.c.mu.Lock()
		defer r.c.mu.Unlock()
		r.nextSave = nil
		r.c.saveLaterLocked(r.chat)
	})
}

// markPlace notes in the running turn, if there is one, that this one came at this point. What the agent does about a
// message that has joined its turn then stands below that message.
func (r *reply) markPlace() {
	for _, running := range r.chat.turns {
		if running == r.turn {
			return
		}
		if running.State == Working {
			r.c.touchLocked(running)
			running.add(Part{Kind: Aside, ID: r.turn.ID})
			return
		}
	}
}

func (r *reply) toolResult(e event.ToolResult) {
	state := "done"
	if e.Failed {
		state = "failed"
	}
	if r.full {
		e.Output = ""
	}
	r.turn.settle(Tool, e.ID, state, e.Output)
}

// progress records the events that an agent can send without end.
func (r *reply) progress(e event.Event) {
	t := r.turn
	if t.Size > maxStreamBytes {
		if !r.full {
			r.full = true
			t.add(Part{Kind: Notice, Text: "This turn is too long to show as it happens. The rest of the answer follows when it ends."})
		}
		return
	}
	switch e := e.(type) {
	case event.Text:
		t.stream(Text, e.Delta)
	case event.Thinking:
		t.stream(Thinking, e.Delta)
	case event.ToolCall:
		t.add(Part{Kind: Tool, ID: e.ID, Title: render.Step(e), Input: e.Input})
	case event.Notice:
		t.notice("", e.Text)
	case event.Compaction:
		if e.Phase == event.CompactionStarted {
			r.compactions++
		}
		t.notice(fmt.Sprint("compaction ", r.compactions), compactionNews(e))
	}
}

func compactionNews(e event.Compaction) string {
	switch e.Phase {
	case event.CompactionStarted:
		return "Shortening the context…"
	case event.CompactionCompleted:
		return "The context was shortened."
	default:
		return "The context could not be shortened. " + e.Error
	}
}
