package page

import (
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/event"
)

// The bounds of a chat's record. Open turns and the latest turn are kept whatever their size.
const (
	maxTurns     = 100
	maxChatBytes = 4 << 20
	partOverhead = 200 // so that a flood of empty steps counts too
)

// TurnState is Waiting, Working, or the event.Reason that ended the turn.
type TurnState string

// The states of an open turn.
const (
	Waiting TurnState = "waiting"
	Working TurnState = "working"
)

// Open reports whether the turn has yet to end.
func (s TurnState) Open() bool { return s == Waiting || s == Working }

// Turn is a message and all that has come back.
type Turn struct {
	ID          string    `json:"id"`
	Time        time.Time `json:"time"`
	Prompt      string    `json:"prompt,omitempty"`
	Attachments []string  `json:"attachments,omitempty"`
	State       TurnState `json:"state"`
	News        string    `json:"news,omitempty"` // why it is Waiting
	Parts       []Part    `json:"parts,omitempty"`
	Links       []Link    `json:"links,omitempty"`
	Size        int       `json:"size"` // roughly its bytes

	revision uint64
}

// Link is a local file that the answer names.
type Link struct {
	Name     string `json:"name"`
	Path     string `json:"path"`
	Relative string `json:"relative,omitempty"` // from the project that the answer was given in
	Command  string `json:"command"`
}

// Kind says what a Part is.
type Kind string

// The kinds of part. Text and Thinking only ever grow at their end.
const (
	Text     Kind = "text" // Markdown
	Thinking Kind = "thinking"
	Tool     Kind = "tool"
	Notice   Kind = "notice"
	Request  Kind = "request"
	Choices  Kind = "choices"
	File     Kind = "file"
	Aside    Kind = "aside" // the place of a later turn, which was done while this one ran
)

// Part is one piece of a reply.
type Part struct {
	Index   int      `json:"index"`
	Kind    Kind     `json:"kind"`
	ID      string   `json:"id,omitempty"`    // of the tool step, request, held file or later turn
	Title   string   `json:"title,omitempty"` // the step, the request or the file's name
	Input   string   `json:"input,omitempty"` // a tool's input, or the command that fetches a file again
	Text    string   `json:"text,omitempty"`
	State   string   `json:"state,omitempty"` // empty until a step is "done" or "failed", or a request has its verdict
	Size    int64    `json:"size,omitempty"`
	Choices []Choice `json:"choices,omitempty"`

	grown    *strings.Builder // backs Text while it streams
	revision uint64
}

// Choice is a button that sends Command.
type Choice struct {
	Label   string `json:"label"`
	Command string `json:"command"`
	Current bool   `json:"current,omitempty"`
}

// Changes is what a reader of one chat has not seen.
type Changes struct {
	Revision uint64   // to pass next time
	Order    []string // the ids of all turns still on record
	Turns    []Turn   // those that changed, each with only the parts that changed
}

// Changes returns what has happened in a chat since a revision; 0 gives everything. Call it while watching.
func (c *Channel) Changes(key string, since uint64) Changes {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loadListLocked()
	ch := c.chats[key]
	if ch == nil {
		return Changes{Revision: since}
	}
	c.loadTurnsLocked(ch)
	changes := Changes{Revision: c.revision}
	for _, t := range ch.turns {
		changes.Order = append(changes.Order, t.ID)
		if t.revision <= since {
			continue
		}
		changed := *t
		changed.Parts = nil
		for _, p := range t.Parts {
			if p.revision > since {
				changed.Parts = append(changed.Parts, p)
			}
		}
		changes.Turns = append(changes.Turns, changed)
	}
	return changes
}

func (ch *chat) turn(id string) *Turn {
	if i := slices.IndexFunc(ch.turns, func(t *Turn) bool { return t.ID == id }); i >= 0 {
		return ch.turns[i]
	}
	return nil
}

// trim forgets the oldest ended turns until the record is within its bounds.
func (ch *chat) trim() {
	count, size := len(ch.turns), 0
	for _, t := range ch.turns {
		size += t.Size
	}
	latest := ch.turns[count-1]
	ch.turns = slices.DeleteFunc(ch.turns, func(t *Turn) bool {
		if t.State.Open() || t == latest || count <= maxTurns && size <= maxChatBytes {
			return false
		}
		count, size = count-1, size-t.Size
		return true
	})
}

// touchLocked marks a turn as changed, before its parts are.
func (c *Channel) touchLocked(t *Turn) {
	c.revision++
	t.revision = c.revision
	c.notifyLocked()
}

func (t *Turn) add(p Part) {
	p.Index, p.revision = len(t.Parts), t.revision
	t.Parts = append(t.Parts, p)
	t.Size += partOverhead + len(p.Input) + len(p.Text)
}

// stream extends the last part, or starts one. A notice or an aside does not cut a text in two.
func (t *Turn) stream(kind Kind, delta string) {
	i := len(t.Parts) - 1
	for i >= 0 && (t.Parts[i].Kind == Notice || t.Parts[i].Kind == Aside) {
		i--
	}
	if i < 0 || t.Parts[i].Kind != kind || t.Parts[i].grown == nil {
		i = len(t.Parts)
		t.add(Part{Kind: kind, grown: &strings.Builder{}})
	}
	p := &t.Parts[i]
	p.grown.WriteString(delta)
	p.Text, p.revision = p.grown.String(), t.revision
	t.Size += len(delta)
}

// notice adds a line of news. One with the id of an earlier line takes its place.
func (t *Turn) notice(id, text string) {
	switch {
	case t.State == Waiting:
		t.News = text
	case id == "" || !t.settle(Notice, id, "", text):
		t.add(Part{Kind: Notice, ID: id, Text: text})
	}
}

// settle ends the latest step or request with this id, and reports whether there is one.
func (t *Turn) settle(kind Kind, id, state, text string) bool {
	for i := len(t.Parts) - 1; i >= 0; i-- {
		if p := &t.Parts[i]; p.Kind == kind && p.ID == id {
			p.State, p.Text, p.revision = state, text, t.revision
			t.Size += len(text)
			return true
		}
	}
	return false
}

// end adds whatever the outcome says beyond the text that was streamed.
func (t *Turn) end(e event.End) {
	after := func(text, start string) string {
		return strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), strings.TrimSpace(start)))
	}
	// The outcome starts with all the streamed texts, with the last one, or with none.
	rest, afterLast := strings.TrimSpace(e.Text), e.Text
	for _, p := range t.Parts {
		if p.Kind == Text {
			rest, afterLast = after(rest, p.Text), after(e.Text, p.Text)
		}
	}
	if len(afterLast) < len(rest) {
		rest = afterLast
	}
	if rest != "" {
		t.add(Part{Kind: Text, Text: rest})
	}
	t.State, t.News, t.Links = TurnState(e.Reason), "", nil
	for _, r := range e.References {
		t.Links = append(t.Links, Link{Name: r.Name, Path: r.Path, Relative: r.Relative, Command: r.Command})
	}
}
