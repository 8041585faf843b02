package linco

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// The open-source platform locks its input while a reply is open, erases a reply after 120 s, and lets us start no
// message. So there a reply may end early while its turn goes on, and the reply to the person's next message carries
// the rest. account.mu guards all that is in this file.

const (
	// replyLife is when a reply ends at the latest, counted from its message.
	replyLife = 110 * time.Second
	// answerGrace is how long a command's reply stays open for a request: the command may just have answered it.
	answerGrace = time.Second
	// maxHeldSteps bounds the tool events that wait for a reply. Past it the oldest are dropped.
	maxHeldSteps = 1000
)

// typedTurn is the turn of a message that a person typed. It writes to whichever reply carries it now.
type typedTurn struct {
	*account
	turn     channel.Turn
	route    route
	carrier  *carrier // nil while the turn waits for the next message
	requests []approval.Request
	outcome  *event.End

	// What has happened while it waited.
	held []event.Event
	text strings.Builder // since the latest tool step
}

// carrier is an open reply, with the turns that it shows, oldest first.
type carrier struct {
	reply *reply
	turns []*typedTurn
	timer *time.Timer // ends the reply early
	limit time.Time   // the latest time for that
}

// isTyped tells a message whose reply shows in the chat from the commands that the platform sends by itself.
// It waits for those in other ways, and hides their replies.
func isTyped(to route, text string) bool {
	hidden := []string{"/get ", "/bind ", "/project --select ", "/agent --bind ", "/profile --bind "}
	return strings.HasPrefix(cmp.Or(to.Stream, chatPrefix), chatPrefix) &&
		!slices.ContainsFunc(hidden, func(start string) bool { return strings.HasPrefix(text, start) })
}

// carry gives a typed message's reply its own turn, and those of the chat that wait.
func (a *account) carry(r *reply) *typedTurn {
	t, key := &typedTurn{account: a, turn: r.turn, route: r.route}, r.turn.Chat.Key
	c := &carrier{reply: r, turns: []*typedTurn{t}, limit: time.Unix(0, r.route.Received).Add(replyLife)}
	if waiting := a.waiting[key]; len(waiting) > 0 {
		c.turns, r.turn.Command = append(waiting, t), false
		delete(a.waiting, key)
	}
	r.carrier, c.timer = c, time.AfterFunc(time.Until(c.limit), c.endEarly)
	for _, t := range c.turns {
		t.carrier = c
		for _, ev := range t.held {
			r.apply(ev)
		}
		r.addText(t.text.String())
		for _, request := range t.requests {
			r.ask(request)
		}
		t.held, t.text = nil, strings.Builder{}
	}
	if len(c.turns) > 1 {
		c.showOutcomes()
		c.endWithin(a.cfg.EarlyReply)
	}
	return t
}

// wait keeps a turn for the chat's next message.
func (a *account) wait(t *typedTurn) {
	t.carrier = nil
	a.waiting[t.turn.Chat.Key] = append(a.waiting[t.turn.Chat.Key], t)
}

func (t *typedTurn) Send(ev event.Event) {
	ev = t.encoded(t.turn.Chat, ev)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outcome != nil || t.ended {
		(&item{body: ev}).release()
		return
	}
	c, asked := t.carrier, t.carrier != nil && len(t.carrier.reply.requests) > 0
	switch ev := ev.(type) {
	case event.End:
		if t.outcome = &ev; c != nil {
			c.turnEnded(t)
		}
		return
	case event.Asked:
		t.requests = append(t.requests, ev.Request)
	case event.Settled:
		t.requests = withoutRequest(t.requests, ev.Request.ID)
	}
	if c == nil {
		t.hold(ev)
		return
	}
	if c.reply.apply(ev); asked != (len(c.reply.requests) > 0) {
		c.endWithin(t.cfg.EarlyReply)
	}
}

func (t *typedTurn) hold(ev event.Event) {
	switch ev := ev.(type) {
	case event.Text:
		if t.text.Len() < maxStream {
			t.text.WriteString(ev.Delta)
		}
	case event.Thinking, event.Asked, event.Settled: // old news by then, or kept in t.requests
	case event.ToolCall, event.ToolResult:
		t.text.Reset()
		if t.held = append(t.held, ev); len(t.held) > maxHeldSteps {
			oldest := slices.IndexFunc(t.held, isStep)
			t.held = slices.Delete(t.held, oldest, oldest+1)
		}
	default:
		t.held = append(t.held, ev)
	}
}

func isStep(ev event.Event) bool {
	_, call := ev.(event.ToolCall)
	_, result := ev.(event.ToolResult)
	return call || result
}

// endWithin sets the timer: to wait if a request is open, and otherwise to the reply's limit.
func (c *carrier) endWithin(wait time.Duration) {
	left := time.Until(c.limit)
	if len(c.reply.requests) > 0 {
		left = min(left, wait)
	}
	c.timer.Reset(left)
}

func (c *carrier) turnEnded(t *typedTurn) {
	if !slices.ContainsFunc(c.turns, func(t *typedTurn) bool { return t.outcome == nil }) {
		c.end(c.outcome())
		return
	}
	for _, request := range t.requests {
		c.reply.requests = withoutRequest(c.reply.requests, request.ID)
	}
	if !t.turn.Command { // its outcome takes the place of its running text
		c.reply.progress.close()
		c.reply.progress = nil
	}
	c.showOutcomes()
	c.endWithin(answerGrace)
}

func (c *carrier) showOutcomes() {
	if c.reply.earlier = c.outcome().Text; c.reply.earlier != "" {
		c.reply.redraw().now()
	}
}

// outcome joins those of the turns that have ended. A command's comes first, as it answers what was just typed.
func (c *carrier) outcome() (all event.End) {
	var commands, answers []string
	for _, t := range c.turns {
		if t.outcome == nil {
			continue
		}
		if t.turn.Command {
			commands = append(commands, t.outcome.Text)
		} else {
			answers = append(answers, t.outcome.Text)
		}
		all.Reason, all.Error = t.outcome.Reason, t.outcome.Error
		all.Conversation = cmp.Or(t.outcome.Conversation, all.Conversation)
		all.References = append(all.References, t.outcome.References...)
	}
	all.Text = strings.Join(slices.Compact(append(commands, answers...)), "\n\n") // /last repeats the answer that waited
	return all
}

// end closes the reply. The turns that have ended count as delivered once it has arrived, and the others wait.
func (c *carrier) end(end event.End) {
	c.timer.Stop()
	c.reply.delivers = nil
	for _, t := range c.turns {
		if t.outcome == nil {
			c.reply.wait(t)
		} else {
			c.reply.delivers = append(c.reply.delivers, t.turn)
		}
	}
	c.reply.apply(end)
}

func (c *carrier) endEarly() {
	r := c.reply
	r.mu.Lock()
	if r.over || r.ended {
		r.mu.Unlock()
		return
	}
	end := c.outcome()
	parts := []string{end.Text}
	if r.progress != nil {
		parts = append(parts, closeFence(strings.TrimSpace(r.progress.text.String())))
	}
	next := "**Still working.** This chat cannot hold a reply open for longer. Send `/status`, or any message, and its reply will carry the rest."
	for _, request := range r.requests {
		parts = append(parts, requestText(request))
		next = "The agent is waiting. The reply to your next message will carry the rest of this turn."
	}
	end.Reason, end.Error = event.Completed, ""
	end.Text = strings.Join(append(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), next), "\n\n")
	c.end(end)

	// After a restart too, these turns' outcomes must wait for a message: the platform has forgotten their own ids.
	var moved []channel.Turn
	for _, t := range c.turns {
		if t.outcome == nil && !t.route.Waits {
			t.route.Waits = true
			t.turn.Route, _ = json.Marshal(t.route) // it holds only strings and checked JSON
			moved = append(moved, t.turn)
		}
	}
	host := r.host
	r.mu.Unlock()
	for _, turn := range moved {
		host.Reroute(turn)
	}
}

// closeFence ends a code block that a text was cut in, so that what follows is not taken for code.
func closeFence(text string) string {
	open := ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		fence := line[:len(line)-len(strings.TrimLeft(line, "`"))]
		if open == "" && len(fence) >= 3 {
			open = fence
		} else if line == fence && len(fence) >= len(open) {
			open = ""
		}
	}
	return strings.TrimSuffix(text+"\n"+open, "\n")
}

func withoutRequest(requests []approval.Request, id string) []approval.Request {
	return slices.DeleteFunc(requests, func(open approval.Request) bool { return open.ID == id })
}

// dropWaiting forgets the turns that wait, and returns those that have ended.
func (a *account) dropWaiting() (ended []channel.Turn) {
	for _, turns := range a.waiting {
		for _, t := range turns {
			for _, ev := range t.held {
				(&item{body: ev}).release()
			}
			if t.held = nil; t.outcome != nil {
				ended = append(ended, t.turn)
			}
		}
	}
	clear(a.waiting)
	return ended
}
