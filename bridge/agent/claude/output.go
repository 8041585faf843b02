package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/toolstep"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/event"
)

// maxOvertaken bounds what is kept of unprompted text while a prompt waits behind it.
const maxOvertaken = 64 << 10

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

// line handles one line of output. It reads only the fields that it needs.
func (s *session) line(line []byte) {
	if !json.Valid(line) {
		return
	}
	m := gjson.ParseBytes(line)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch m.Get("type").Str {
	case "stream_event":
		s.streamEvent(m)
	case "assistant":
		s.assistant(m)
	case "user":
		s.toolResults(m)
	case "system":
		s.system(m)
	case "command_lifecycle":
		s.lifecycle(m)
	case "result":
		s.result(m)
	case "rate_limit_event":
		s.limits = m.Get("rate_limit_info")
	case "control_request":
		s.serve(m.Get("request_id").Str, m.Get("request"))
	case "control_cancel_request":
		if withdraw := s.asks[m.Get("request_id").Str]; withdraw != nil {
			withdraw()
		}
	case "control_response":
		s.calls.Reply(m.Get("response.request_id").Str, m.Get("response"))
	}
}

func (s *session) skipped(start []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.host.Emit(event.Notice{Text: fmt.Sprintf("%s printed a line of over %d MiB, which is left out.", label, stdio.MaxLine>>20)})
	if m := gjson.ParseBytes(start); m.Get("type").Str == "control_request" {
		s.serve(m.Get("request_id").Str, gjson.Result{}) // refused, so that it does not wait for ever
	}
}

// speaking returns the prompt that the output belongs to. It is nil while Claude Code works unprompted.
func (s *session) speaking() *turn {
	if t := s.turn; t != nil && (t.started || !t.queued && s.own == nil) {
		return t
	}
	if s.own == nil {
		s.own = &ownWork{overtaken: s.turn != nil}
	}
	return nil
}

// emit passes on the main thread's text, thinking and steps.
func (s *session) emit(e event.Event) {
	text, isText := e.(event.Text)
	switch t := s.speaking(); {
	case t != nil && t.compact:
	case t != nil:
		t.said = t.said || isText
		s.host.Emit(e)
	case !s.own.overtaken || s.turn == nil:
		s.own.overtaken = false
		s.host.Emit(e)
	case isText && s.own.text.Len() < maxOvertaken:
		s.own.text.WriteString(text.Delta)
	}
}

// endOwnWork closes the unprompted turn, if there is one.
func (s *session) endOwnWork(err error) {
	own := s.own
	s.own = nil
	switch {
	case own == nil:
	case !own.overtaken:
		s.host.Emit(event.Idle{Err: err})
	case err != nil:
		s.host.Emit(event.Notice{Text: "Earlier background work failed. " + err.Error()})
	case own.text.Len() > 0:
		s.host.Emit(event.Notice{Text: "About earlier background work: " + own.text.String()})
	}
}

func (s *session) streamEvent(m gjson.Result) {
	if m.Get("parent_tool_use_id").Str != "" {
		return
	}
	switch e := m.Get("event"); e.Get("type").Str {
	case "content_block_delta":
		delta := e.Get("delta")
		if text := delta.Get("text").Str; text != "" {
			s.stream.streamed = true
			s.emit(event.Text{Delta: text})
		} else if text := delta.Get("thinking").Str; text != "" {
			s.stream.streamed = true
			s.emit(event.Thinking{Delta: text})
		}
	case "message_start":
		s.stream.id, s.stream.streamed = e.Get("message.id").Str, false
		s.remember(m)
	}
}

// remember announces the conversation's id. By the model's first response the transcript is on disk.
func (s *session) remember(m gjson.Result) {
	if id := m.Get("session_id").Str; id != "" && id != s.conversation {
		s.conversation, s.forking = strings.Clone(id), false
		s.host.Emit(event.Conversation{ID: s.conversation})
	}
}

// shown reports whether a line's tool steps are passed on. A sub-agent's are only while the main thread waits for it:
// those of one in the background would land in the middle of any answer.
func (s *session) shown(parent string) bool {
	return parent == "" || slices.Contains(s.stream.tools, parent)
}

func (s *session) assistant(m gjson.Result) {
	parent := m.Get("parent_tool_use_id").Str
	if failure := m.Get("error").Str; failure != "" || !s.shown(parent) { // the result repeats an error's text
		s.stream.failure = failure
		return
	}
	repeat := s.stream.streamed && (s.stream.id == "" || s.stream.id == m.Get("message.id").Str)
	for _, block := range m.Get("message.content").Array() {
		switch kind := block.Get("type").Str; {
		case kind == "tool_use":
			call := toolstep.New(block.Get("id").Str, block.Get("name").Str, block.Get("input"), s.here().Dir)
			if call.Name == "Edit" {
				toolstep.CountLines(&call, s.place().editDiff(call.Name, block.Get("input")))
			}
			if parent == "" {
				s.stream.tools = append(s.stream.tools, call.ID)
			}
			s.emit(call)
		case repeat || parent != "":
		case kind == "text":
			s.emit(event.Text{Delta: block.Get("text").Str})
		case kind == "thinking":
			s.emit(event.Thinking{Delta: block.Get("thinking").Str})
		}
	}
}

func (s *session) toolResults(m gjson.Result) {
	if !s.shown(m.Get("parent_tool_use_id").Str) {
		return
	}
	for _, block := range m.Get("message.content").Array() {
		if block.Get("type").Str == "tool_result" {
			id := block.Get("tool_use_id").Str
			s.stream.tools = slices.DeleteFunc(s.stream.tools, func(open string) bool { return open == id })
			s.emit(event.ToolResult{ID: id, Output: textOf(block.Get("content")), Failed: block.Get("is_error").Bool()})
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

func (s *session) system(m gjson.Result) {
	switch m.Get("subtype").Str {
	case "init":
		s.speaking()                               // every turn opens with this, so an unprompted one is noticed before it says anything
		if !s.begun && s.opts.Conversation != "" { // a conversation resumes in the worktree that it was in
			s.moveTo(m.Get("cwd").Str)
		}
		s.begun = true
	case "permission_denied":
		if strings.Contains(m.Get("message").Str, "denyInsteadOfPrompting") { // which no flag overrules
			s.host.Emit(event.Notice{Text: label + " denied a step without asking you. To be asked, take permissions.denyInsteadOfPrompting out of its settings."})
		}
	case "commands_changed":
		s.commands = usableCommands(m.Get("commands"))
	case "background_tasks_changed":
		s.background = wire.Strings(m.Get("tasks.#.description"))
	case "task_started":
		if t := s.turn; t != nil && t.started {
			t.tasks = append(t.tasks, m.Get("task_id").Str)
		}
	case "api_retry":
		if t := s.turn; t != nil && !t.retried {
			t.retried = true
			cause := strings.ReplaceAll(cmp.Or(m.Get("error").Str, "unknown"), "_", " ")
			if status := m.Get("error_status").Int(); status != 0 {
				cause = fmt.Sprintf("HTTP %d, %s", status, cause)
			}
			s.host.Emit(event.Notice{Passing: true, Text: fmt.Sprintf("The request to the model failed (%s). %s is trying again.", cause, label)})
		}
	case "status":
		if m.Get("status").Str == "compacting" {
			s.compaction(event.CompactionStarted, "")
		} else if m.Get("compact_result").Str == "failed" {
			s.compaction(event.CompactionFailed, m.Get("compact_error").Str)
		}
	case "compact_boundary":
		s.compaction(event.CompactionCompleted, "")
	}
}

func (s *session) compaction(phase event.CompactionPhase, why string) {
	t := s.turn
	if t == nil || t.compaction == phase { // a long compaction repeats its status
		return
	}
	t.compaction = phase
	s.host.Emit(event.Compaction{Phase: phase, Manual: t.compact, Error: why})
}

// lifecycle follows our prompt through Claude Code's queue. It may start inside an unprompted turn and take that over.
func (s *session) lifecycle(m gjson.Result) {
	t := s.turn
	if t == nil {
		return
	}
	switch id, state := m.Get("command_uuid").Str, m.Get("state").Str; {
	case id != t.id:
		if state == "cancelled" || state == "completed" {
			t.forget(id)
		}
	case state == "queued":
		t.queued = true
	case state == "started":
		t.started = true
		s.endOwnWork(nil)
	case state == "cancelled" && !t.started: // no result will come
		s.finish(errors.New(label + " dropped the message before it began. Send it again."))
	}
}

func (s *session) result(m gjson.Result) {
	err := s.failure(m)
	s.stream, s.idleSince = stream{}, time.Now()
	clear(s.dirs)
	if len(s.background) == 0 && (s.turn == nil || s.turn.answeredBy(m) && len(s.turn.joined) == 0) {
		s.skillInUse, s.granted = false, nil
	}
	if u := m.Get("usage"); u.Exists() {
		usage := event.Usage{
			Input: u.Get("input_tokens").Int(), Output: u.Get("output_tokens").Int(),
			CacheRead: u.Get("cache_read_input_tokens").Int(), CacheWrite: u.Get("cache_creation_input_tokens").Int(),
		}
		if usage != (event.Usage{}) {
			s.host.Emit(usage)
		}
	}
	t := s.turn
	if t == nil || !t.answeredBy(m) {
		s.refusal = err
		s.endOwnWork(err)
		return
	}
	s.endOwnWork(nil)
	s.remember(m)
	for _, id := range wire.Strings(m.Get("user_message_uuids")) {
		t.forget(id)
	}
	text := m.Get("result").Str
	switch {
	case t.compact && t.compaction != event.CompactionCompleted: // it reports a failed compaction as a success
		err = cmp.Or(err, fmt.Errorf("%s did not compact the conversation. %s", label, text))
		s.compaction(event.CompactionFailed, err.Error())
	case err == nil && !t.compact && !t.said && text != "":
		s.host.Emit(event.Text{Delta: text})
	}
	s.finish(err)
}

// answeredBy reports whether a result ends this prompt, and not a turn that Claude Code began by itself.
func (t *turn) answeredBy(result gjson.Result) bool {
	if prompts := result.Get("user_message_uuids").Array(); len(prompts) > 0 {
		return slices.ContainsFunc(prompts, func(id gjson.Result) bool { return id.Str == t.id })
	}
	return t.started || !t.queued && !result.Get("origin").Exists()
}

// failure reads a result's error. A failed turn may well have the subtype "success".
func (s *session) failure(result gjson.Result) error {
	subtype := result.Get("subtype").Str
	if !result.Get("is_error").Bool() && !strings.HasPrefix(subtype, "error") {
		return nil
	}
	var reasons []string
	for _, reason := range result.Get("errors").Array() {
		if !strings.HasPrefix(reason.Str, "[ede_diagnostic]") {
			reasons = append(reasons, reason.Str)
		}
	}
	why := cmp.Or(result.Get("result").Str, strings.Join(reasons, " "), result.Get("terminal_reason").Str, subtype)
	if s.stream.failure == "rate_limit" && s.limits.Get("status").Str == "rejected" {
		return &agent.LimitError{Text: label + ": " + why, Resets: wire.UnixTime(s.limits.Get("resetsAt"))}
	}
	if s.stream.failure == "authentication_failed" {
		// Its own advice, /login, is for its terminal.
		why = strings.TrimRight(strings.ReplaceAll(why, "Please run /login", ""), " ·.")
		return fmt.Errorf("%s could not sign in: %s. %s", label, why, loginHint)
	}
	return fmt.Errorf("%s failed: %s", label, why)
}
