package claude

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/event"
)

// turn is a prompt from its sending to its result.
type turn struct {
	id              string
	queued, started bool     // as Claude Code reports them
	joined          []string // the messages that steer it and have no result yet
	stopping        atomic.Bool
	command         bool // it runs a command or a skill
	compact         bool
	compaction      event.CompactionPhase
	said, retried   bool
	tasks           []string // the background work that it began
	done            chan error
}

// forget notes that a message which joined the turn needs no result of its own.
func (t *turn) forget(id string) {
	t.joined = slices.DeleteFunc(t.joined, func(joined string) bool { return joined == id })
}

// answeredBy reports whether a result ends this prompt, and not a turn that Claude Code began by itself.
func (t *turn) answeredBy(result gjson.Result) bool {
	if prompts := result.Get("user_message_uuids").Array(); len(prompts) > 0 {
		return slices.ContainsFunc(prompts, func(id gjson.Result) bool { return id.Str == t.id })
	}
	return t.started || !t.queued && !result.Get("origin").Exists()
}

func (o *output) begin(t *turn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.own != nil && !o.own.overtaken {
		o.own.overtaken = true
		o.host.Emit(event.Idle{})
	}
	if o.turn = t; t.command {
		o.notes.useSkill(nil)
	}
	for _, text := range o.notices {
		o.host.Emit(event.Notice{Text: text})
	}
	o.notices = nil
}

func (o *output) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.turn = nil
}

// join adds a message to the running turn. It reports false if there is none that can take it.
func (o *output) join(id string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := o.turn
	if t == nil || !t.queued || t.compact || t.stopping.Load() {
		return false
	}
	t.joined = append(t.joined, id)
	return true
}

// lifecycle follows our prompt through Claude Code's queue. It may start inside an unprompted turn and take that over.
func (o *output) lifecycle(m gjson.Result) {
	t := o.turn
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
		o.endOwnWork(nil)
	case state == "cancelled" && !t.started: // no result will come
		o.finish(errors.New(label + " dropped the message before it began. Send it again."))
	}
}

func (o *output) result(m gjson.Result) {
	err := failure(m, o.stream.failure, o.limits)
	o.stream, o.idleSince = stream{}, time.Now()
	o.notes.forgetDirs()
	if !o.jobs.anyRunning() && (o.turn == nil || o.turn.answeredBy(m) && len(o.turn.joined) == 0) {
		o.notes.forgetSkills()
	}
	if u := m.Get("usage"); u.Exists() {
		usage := event.Usage{
			Input: u.Get("input_tokens").Int(), Output: u.Get("output_tokens").Int(),
			CacheRead: u.Get("cache_read_input_tokens").Int(), CacheWrite: u.Get("cache_creation_input_tokens").Int(),
		}
		if usage != (event.Usage{}) {
			o.host.Emit(usage)
		}
	}
	t := o.turn
	if t == nil || !t.answeredBy(m) {
		o.refusal = err
		o.endOwnWork(err)
		return
	}
	o.endOwnWork(nil)
	o.remember(m)
	for _, id := range wire.Strings(m.Get("user_message_uuids")) {
		t.forget(id)
	}
	text := m.Get("result").Str
	switch {
	case t.compact && t.compaction != event.CompactionCompleted: // it reports a failed compaction as a success
		err = cmp.Or(err, fmt.Errorf("%s did not compact the conversation. %s", label, text))
		o.compaction(event.CompactionFailed, err.Error())
	case err == nil && !t.compact && !t.said && text != "":
		o.host.Emit(event.Text{Delta: text})
	}
	o.finish(err)
}

// finish ends the turn, unless a message that joined it is still to be answered. That one then takes it over.
func (o *output) finish(err error) {
	t := o.turn
	if len(t.joined) == 0 {
		t.done <- err
		o.turn = nil
		return
	}
	if err != nil && !t.stopping.Load() {
		o.host.Emit(event.Notice{Text: err.Error()})
	}
	if t.said {
		o.host.Emit(event.Text{Delta: "\n\n"})
	}
	t.id, t.joined, t.started, t.said = t.joined[0], t.joined[1:], false, false
}

// failure reads a result's error. A failed turn may well have the subtype "success".
// kind is that of the error that took the place of the model's response, if one did.
func failure(result gjson.Result, kind string, limits gjson.Result) error {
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
	if kind == "rate_limit" && limits.Get("status").Str == "rejected" {
		return &agent.LimitError{Text: label + ": " + why, Resets: wire.UnixTime(limits.Get("resetsAt"))}
	}
	if kind == "authentication_failed" {
		// Its own advice, /login, is for its terminal.
		why = strings.TrimRight(strings.ReplaceAll(why, "Please run /login", ""), " ·.")
		return fmt.Errorf("%s could not sign in: %s. %s", label, why, loginHint)
	}
	return fmt.Errorf("%s failed: %s", label, why)
}
