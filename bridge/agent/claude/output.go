package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/toolstep"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/event"
)

// maxOvertaken bounds what is kept of unprompted text while a prompt waits behind it.
const maxOvertaken = 64 << 10

// output follows what Claude Code prints, tells whose turn it belongs to, and passes it on as events.
type output struct {
	host   agent.Host
	folder *folder
	notes  *callNotes
	jobs   jobs

	// mu is held while a line is handled, Emit included, so that no event of a turn can follow its end.
	mu           sync.Mutex
	notices      []string  // for the first turn, since nobody listens before it
	turn         *turn     // the prompt that waits for its result
	own          *ownWork  // what Claude Code is doing unprompted
	idleSince    time.Time // when it last finished anything
	conversation string
	resuming     bool  // conversation is an earlier one, and no turn has begun in this process
	forking      bool  // conversation is still the original's id
	refusal      error // why it gave up before the handshake
	stream       stream
	limits       gjson.Result // the latest news of the plan's limits
}

// ownWork is a turn that Claude Code began by itself, as it does when a background command ends.
type ownWork struct {
	// overtaken is set once a prompt is waiting. From then on the text becomes a notice, not that prompt's answer.
	overtaken bool
	text      strings.Builder
}

// stream follows the model's current response.
type stream struct {
	id       string
	streamed bool     // it came as deltas, so its finished blocks are repeats
	tools    []string // the main thread's calls that have no result yet
	failure  string   // the kind of error that took its place
}

func (o *output) line(kind string, m gjson.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch kind {
	case "stream_event":
		o.streamEvent(m)
	case "assistant":
		o.assistant(m)
	case "user":
		o.toolResults(m)
	case "system":
		o.system(m)
	case "command_lifecycle":
		o.lifecycle(m)
	case "result":
		o.result(m)
	case "rate_limit_event":
		o.limits = m.Get("rate_limit_info")
	}
}

// speaking returns the prompt that the output belongs to. It is nil while Claude Code works unprompted.
func (o *output) speaking() *turn {
	if t := o.turn; t != nil && (t.started || !t.queued && o.own == nil) {
		return t
	}
	if o.own == nil {
		o.own = &ownWork{overtaken: o.turn != nil}
	}
	return nil
}

// emit passes on the main thread's text, thinking and steps.
func (o *output) emit(e event.Event) {
	text, isText := e.(event.Text)
	switch t := o.speaking(); {
	case t != nil && t.compact:
	case t != nil:
		t.said = t.said || isText
		o.host.Emit(e)
	case !o.own.overtaken || o.turn == nil:
		o.own.overtaken = false
		o.host.Emit(e)
	case isText && o.own.text.Len() < maxOvertaken:
		o.own.text.WriteString(text.Delta)
	}
}

// endOwnWork closes the unprompted turn, if there is one.
func (o *output) endOwnWork(err error) {
	own := o.own
	o.own = nil
	switch {
	case own == nil:
	case !own.overtaken:
		o.host.Emit(event.Idle{Err: err})
	case err != nil:
		o.host.Emit(event.Notice{Text: "Earlier background work failed. " + err.Error()})
	case own.text.Len() > 0:
		o.host.Emit(event.Notice{Text: "About earlier background work: " + own.text.String()})
	}
}

func (o *output) streamEvent(m gjson.Result) {
	if m.Get("parent_tool_use_id").Str != "" {
		return
	}
	switch e := m.Get("event"); e.Get("type").Str {
	case "content_block_delta":
		delta := e.Get("delta")
		if text := delta.Get("text").Str; text != "" {
			o.stream.streamed = true
			o.emit(event.Text{Delta: text})
		} else if text := delta.Get("thinking").Str; text != "" {
			o.stream.streamed = true
			o.emit(event.Thinking{Delta: text})
		}
	case "message_start":
		o.stream.id, o.stream.streamed = e.Get("message.id").Str, false
		o.remember(m)
	}
}

// remember announces the conversation's id. By the model's first response the transcript is on disk.
func (o *output) remember(m gjson.Result) {
	if id := m.Get("session_id").Str; id != "" && id != o.conversation {
		o.conversation, o.forking = strings.Clone(id), false
		o.host.Emit(event.Conversation{ID: o.conversation})
	}
}

// shown reports whether a line's tool steps are passed on. A sub-agent's are only while the main thread waits for it:
// those of one in the background would land in the middle of any answer.
func (o *output) shown(parent string) bool {
	return parent == "" || slices.Contains(o.stream.tools, parent)
}

func (o *output) assistant(m gjson.Result) {
	parent := m.Get("parent_tool_use_id").Str
	if failure := m.Get("error").Str; failure != "" || !o.shown(parent) { // the result repeats an error's text
		o.stream.failure = failure
		return
	}
	repeat := o.stream.streamed && (o.stream.id == "" || o.stream.id == m.Get("message.id").Str)
	for _, block := range m.Get("message.content").Array() {
		switch kind := block.Get("type").Str; {
		case kind == "tool_use":
			call := toolstep.New(block.Get("id").Str, block.Get("name").Str, block.Get("input"), o.folder.here().Dir)
			if call.Name == "Edit" {
				toolstep.CountLines(&call, o.folder.place().editDiff(call.Name, block.Get("input")))
			}
			if parent == "" {
				o.stream.tools = append(o.stream.tools, call.ID)
			}
			o.emit(call)
		case repeat || parent != "":
		case kind == "text":
			o.emit(event.Text{Delta: block.Get("text").Str})
		case kind == "thinking":
			o.emit(event.Thinking{Delta: block.Get("thinking").Str})
		}
	}
}

func (o *output) toolResults(m gjson.Result) {
	if !o.shown(m.Get("parent_tool_use_id").Str) {
		return
	}
	for _, block := range m.Get("message.content").Array() {
		if block.Get("type").Str == "tool_result" {
			id := block.Get("tool_use_id").Str
			o.stream.tools = slices.DeleteFunc(o.stream.tools, func(open string) bool { return open == id })
			o.emit(event.ToolResult{ID: id, Output: textOf(block.Get("content")), Failed: block.Get("is_error").Bool()})
		}
	}
}

// textOf reads content, which is either a string or a list of blocks.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var parts []string
	for _, block := range content.Array() {
		if block.Get("type").Str == "text" {
			parts = append(parts, block.Get("text").Str)
		}
	}
	return strings.Join(parts, "\n\n")
}

func (o *output) system(m gjson.Result) {
	switch m.Get("subtype").Str {
	case "init":
		o.speaking()    // every turn opens with this, so an unprompted one is noticed before it says anything
		if o.resuming { // a conversation resumes in the worktree that it was in
			o.resuming = false
			o.folder.moveTo(m.Get("cwd").Str)
		}
	case "permission_denied":
		if strings.Contains(m.Get("message").Str, "denyInsteadOfPrompting") { // which no flag overrules
			o.host.Emit(event.Notice{Text: label + " denied a step without asking you. To be asked, take permissions.denyInsteadOfPrompting out of its settings."})
		}
	case "background_tasks_changed":
		o.jobs.setRunning(wire.Strings(m.Get("tasks.#.description")))
	case "task_started":
		if t := o.turn; t != nil && t.started {
			t.tasks = append(t.tasks, m.Get("task_id").Str)
		}
	case "api_retry":
		if t := o.turn; t != nil && !t.retried {
			t.retried = true
			cause := strings.ReplaceAll(cmp.Or(m.Get("error").Str, "unknown"), "_", " ")
			if status := m.Get("error_status").Int(); status != 0 {
				cause = fmt.Sprintf("HTTP %d, %s", status, cause)
			}
			o.host.Emit(event.Notice{Passing: true, Text: fmt.Sprintf("The request to the model failed (%s). %s is trying again.", cause, label)})
		}
	case "status":
		if m.Get("status").Str == "compacting" {
			o.compaction(event.CompactionStarted, "")
		} else if m.Get("compact_result").Str == "failed" {
			o.compaction(event.CompactionFailed, m.Get("compact_error").Str)
		}
	case "compact_boundary":
		o.compaction(event.CompactionCompleted, "")
	}
}

func (o *output) compaction(phase event.CompactionPhase, why string) {
	t := o.turn
	if t == nil || t.compaction == phase { // a long compaction repeats its status
		return
	}
	t.compaction = phase
	o.host.Emit(event.Compaction{Phase: phase, Manual: t.compact, Error: why})
}
