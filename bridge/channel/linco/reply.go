package linco

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

const (
	maxNotices      = 3
	maxNoticeText   = 2000
	staleCompaction = 90 * time.Second
)

// reply turns one turn's events into items. account.mu guards its state.
type reply struct {
	*account
	turn  channel.Turn
	route route
	ours  bool // the channel's own answer to a frame, of which the host knows nothing
	// delivers are the turns whose outcome has arrived when this reply has.
	delivers []channel.Turn
	carrier  *carrier // set for a typed message on the open-source platform
	earlier  string   // the outcomes of the carried turns that have ended

	progress, thinking *stream
	notices            []string
	status             string // shown until the agent says something
	requests           []approval.Request
	thought, spoke     bool // there was thinking, or text
	streamed           bool // there was a progress chunk, which needs its closing one

	conversation string
	compaction   *compaction
	choices      event.Choices
	result       string // the command whose result was sent
	hasFile      bool
	lost         string // what could not be sent, and why
	over         bool   // End has come
	forgotten    bool   // the server has stopped waiting for this turn
}

type compaction struct {
	id      string
	started time.Time
	stale   *time.Timer
}

// narration is what the agent said before a tool step. It is kept among the steps, as the progress text is replaced.
type narration string

// encodedResult is a command's result as it is sent.
type encodedResult struct {
	event.Result
	data json.RawMessage
}

func (r *reply) Send(ev event.Event) {
	ev = r.encoded(r.turn.Chat, ev)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.apply(ev)
}

func (r *reply) apply(ev event.Event) {
	if r.over {
		(&item{body: ev}).release()
		return
	}
	switch ev := ev.(type) {
	case event.Text:
		r.addText(ev.Delta)
	case event.Thinking:
		r.thought = true
		r.extend(&r.thinking, ev.Delta, true)
	case event.ToolCall:
		r.endParagraph()
		r.push(&item{reply: r, body: ev, size: len(ev.ID) + len(ev.Name) + len(ev.Input)})
	case event.ToolResult:
		r.push(&item{reply: r, body: ev, size: len(ev.ID) + len(ev.Name) + len(ev.Output)})
	case event.Notice:
		r.notice(ev.Text)
	case event.Started:
		if len(r.notices) > 0 { // its place in the queue is old news
			r.notices, r.status = nil, "Working…"
			r.redraw().now()
		}
	case event.Asked:
		r.ask(ev.Request)
	case event.Settled:
		r.settle(ev.Request, ev.Answer)
	case event.Loaded:
		r.conversation = ev.Conversation
		r.say(sessionInfo(r.turn.Chat, ev), 0)
	case event.Conversation:
		r.conversation = ev.ID
		r.say(frame{"type": "agent_session", "requestId": r.turn.ID, "agentType": r.cfg.Agent,
			"agentSessionId": ev.ID, "session_id": ev.ID, "established": true}, 0)
	case event.Compaction:
		r.compact(ev)
	case encodedResult:
		r.result = ev.Command
		r.say(r.resultFrame(ev.Command, ev.data), len(ev.data))
	case event.Choices:
		r.choices = ev
	case event.File:
		r.hasFile = true
		r.push(&item{reply: r, body: ev})
	case event.End:
		r.end(ev)
	}
}

func (r *reply) say(f frame, size int) { r.push(&item{reply: r, body: f, size: size}) }

// encoded encodes an event that is a result. That may be large, so it is done before the lock is taken.
func (a *account) encoded(chat channel.Address, ev event.Event) event.Event {
	result, ok := ev.(event.Result)
	if !ok {
		return ev
	}
	command, shaped := Result(chat, result)
	data, err := json.Marshal(shaped)
	if err != nil {
		a.log.Error("cannot encode a command's result", "command", command, "cause", err)
		data = json.RawMessage(`{"error":"The result could not be encoded."}`)
	}
	return encodedResult{event.Result{Command: command}, data}
}

func (r *reply) addText(delta string) {
	if delta == "" {
		return
	}
	r.thinking.close()
	r.thinking = nil
	if r.thought && !r.spoke {
		r.push(&item{reply: r, droppable: true,
			body: frame{"type": "thinking_clear", "messageId": stamped("thinking-clear"), "done": true}})
	}
	r.spoke = true
	if r.status != "" && strings.TrimSpace(delta) != "" {
		r.status = ""
		r.redraw()
	}
	r.streamed = true
	r.extend(&r.progress, delta, false)
}

func (r *reply) extend(s **stream, delta string, thinking bool) {
	if *s == nil || (*s).text.Len() >= maxStream {
		(*s).close()
		*s = &stream{reply: r, thinking: thinking}
	}
	(*s).add(clip(delta, maxStream))
}

// endParagraph closes the running texts before a tool step.
func (r *reply) endParagraph() {
	r.thinking.close()
	r.thinking = nil
	if r.progress == nil || r.progress.text.Len() == 0 {
		return
	}
	r.progress.close()
	if said := strings.TrimSpace(r.progress.text.String()); said != "" {
		r.push(&item{reply: r, body: narration(said), size: len(said), droppable: true})
	}
	r.progress = nil
}

// header is what stands above the agent's text while the turn runs. Notices go here and not in messages of their own,
// which the platform would join to the answer, or take for a command's result.
func (r *reply) header() string {
	var b strings.Builder
	if r.earlier != "" {
		b.WriteString(r.earlier + "\n\n")
	}
	for _, text := range r.notices {
		b.WriteString(text + "\n\n")
	}
	if r.status != "" && !strings.Contains(r.earlier, r.status) { // /allow says the same
		b.WriteString(r.status + "\n\n")
	}
	for _, request := range r.requests {
		b.WriteString(requestText(request) + "\n\n")
	}
	return b.String()
}

// redraw notes that the header has changed, and returns the stream that shows it.
func (r *reply) redraw() *stream {
	if r.progress == nil {
		r.progress = &stream{reply: r}
	}
	r.streamed, r.progress.stale = true, true
	return r.progress
}

func (r *reply) notice(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	r.notices = append(r.notices[max(0, len(r.notices)-maxNotices+1):], clip(text, maxNoticeText))
	if s := r.redraw(); s.begun {
		s.later()
	} else {
		s.now()
	}
}

func (r *reply) ask(request approval.Request) {
	if f, size := requestFrame(request); f != nil {
		r.say(f, size)
	}
	r.requests, r.status = append(r.requests, request), ""
	r.redraw().now()
}

func (r *reply) settle(request approval.Request, answer approval.Answer) {
	r.requests = withoutRequest(r.requests, request.ID)
	r.status = settledText(request, answer)
	r.redraw().now()
}

func (r *reply) compact(ev event.Compaction) {
	if r.compaction == nil {
		r.compaction = &compaction{id: stamped("compaction"), started: time.Now()}
	}
	c := r.compaction
	r.say(r.compactionFrame(c, ev), len(ev.Error))
	if ev.Phase != event.CompactionStarted {
		r.endCompaction()
	} else if c.stale == nil {
		c.stale = time.AfterFunc(staleCompaction, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.compaction == c {
				r.say(r.compactionFrame(c, event.Compaction{Phase: "stale", Manual: ev.Manual}), 0)
			}
		})
	}
}

func (r *reply) endCompaction() {
	if r.compaction != nil && r.compaction.stale != nil {
		r.compaction.stale.Stop()
	}
	r.compaction = nil
}

func (r *reply) end(ev event.End) {
	r.over, r.requests = true, nil
	r.endCompaction()
	r.thinking.close()
	r.progress.close()
	r.thinking, r.progress = nil, nil
	if ev.Reason == event.Cancelled {
		r.forgotten = true
	}
	if strings.TrimSpace(ev.Text) == "" { // the platform would wait on
		ev.Text = "(no text)"
	}
	r.push(&item{reply: r, body: ev, size: len(ev.Text) + len(ev.Error), droppable: r.ours})
}

// lose makes the turn's end say that something did not arrive.
func (r *reply) lose(what, why string) {
	r.lost = fmt.Sprintf("Could not send %s: %s.", what, why)
}
