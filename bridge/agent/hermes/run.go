package hermes

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/toolstep"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

const pollEvery = time.Second

// run follows one turn.
type run struct {
	*session
	path     string
	requests inflight.Requests
	checks   inflight.Checks
	unnamed  atomic.Int32 // open requests that have no id

	reply        wire.Reply
	steps        []event.ToolCall // begun and not ended, oldest first
	count        int
	asked        []string
	ended        bool
	outcome      error
	lateSteering string // what was accepted after the model's last response, and so needs a run of its own
}

// follow reads the run's events. A stream that drops cannot be reopened, so then it asks for the run's state until it ends.
func (r *run) follow() error {
	ctx, cancel := context.WithCancel(r.life)
	defer cancel()
	watchdog := time.AfterFunc(silence, cancel)
	if stream, err := r.open(ctx, http.MethodGet, r.path+"/events", nil); err == nil {
		stdio.ReadLines(stream, stdio.Handler{Line: func(line []byte) {
			watchdog.Reset(silence)
			if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && !r.ended {
				if r.handle(gjson.ParseBytes(data)); r.ended {
					cancel()
				}
			}
		}})
		_ = stream.Close()
	}
	watchdog.Stop()
	for !r.ended {
		state, err := r.call(r.life, http.MethodGet, r.path, nil)
		if err != nil {
			return err
		}
		if request := state.Get("approval"); request.IsObject() {
			r.ask(request)
		}
		if r.finish(state.Get("status").Str, state); !r.ended {
			select {
			case <-time.After(pollEvery):
			case <-r.life.Done():
			}
		}
	}
	return nil
}

func (r *run) say(text string) {
	if text != "" {
		r.host.Emit(event.Text{Delta: text})
	}
}

func (r *run) handle(e gjson.Result) {
	switch name, text := e.Get("event").Str, e.Get("text").Str; name {
	case "message.delta":
		r.say(r.reply.Add(e.Get("delta").Str))
	case "message.interim":
		if !e.Get("already_streamed").Bool() {
			r.say(r.reply.Add(text + "\n\n"))
		}
	case "reasoning.available":
		if !r.reply.Has(text) {
			r.host.Emit(event.Thinking{Delta: text})
		}
	case "tool.started":
		r.count++
		call := event.ToolCall{ID: fmt.Sprint(filepath.Base(r.path), "-", r.count), Name: e.Get("tool").Str, Input: e.Get("preview").Str}
		if call.Kind = toolstep.Kind(call.Name); call.Kind == event.StepRead || call.Kind == event.StepEdit {
			toolstep.SetPaths(&call, r.opts.Dir, call.Input)
		} else if call.Kind != event.StepCommand {
			call.Subject = call.Input
		}
		r.steps = append(r.steps, call)
		r.host.Emit(call)
	case "tool.completed":
		r.completed(e)
	case "approval.request":
		r.ask(e)
	case "approval.responded":
		if id := e.Get("request_id").Str; id != "" {
			r.requests.Withdraw(id)
		}
	case "run.completed", "run.failed", "run.cancelled", "run.interrupted":
		r.finish(name[len("run."):], e)
	}
}

// completed pairs a result with its step by name and order, because steps have no id.
func (r *run) completed(e gjson.Result) {
	i := slices.IndexFunc(r.steps, func(call event.ToolCall) bool { return call.Name == e.Get("tool").Str })
	if i < 0 {
		return
	}
	call, failed := r.steps[i], e.Get("error").Bool()
	r.steps = slices.Delete(r.steps, i, i+1)
	if !failed && (call.Name == "write_file" || call.Name == "patch") && filepath.IsAbs(call.Input) {
		r.checks.After(r.opts.Edits, []string{call.Input})
	}
	// The result is left out. Hermes only summarises the call, so there is no telling whether it read credentials.
	r.host.Emit(event.ToolResult{ID: call.ID, Failed: failed})
}

func (r *run) finish(status string, end gjson.Result) {
	switch status {
	case "completed":
		r.say(r.reply.Rest(end.Get("output").Str))
		r.lateSteering = end.Get("pending_steer").Str
		if used := end.Get("usage"); used.IsObject() {
			read, written := used.Get("cache_read_tokens").Int(), used.Get("cache_write_tokens").Int()
			r.host.Emit(event.Usage{Input: max(0, used.Get("input_tokens").Int()-read-written), Output: used.Get("output_tokens").Int(), CacheRead: read, CacheWrite: written})
		}
	case "failed":
		r.outcome = wording.ModelError(label, end.Get("error").Str, signIn)
	case "cancelled", "interrupted":
		r.outcome = wording.CutShort(label)
	default:
		return
	}
	r.ended = true
}

// ask answers a request for this once: Hermes's "always" is written to its settings.
func (r *run) ask(request gjson.Result) {
	id := request.Get("request_id").Str
	identity := cmp.Or(id, request.Get("timestamp").Raw+request.Get("command").Str) // a poll repeats the open request
	if slices.Contains(r.asked, identity) {
		return
	}
	r.asked = append(r.asked, identity)
	// An answer without an id goes to whichever request is oldest, so with two open, none can be approved safely.
	if id == "" && r.unnamed.Add(1) > 1 {
		r.requests.Withdraw("unnamed")
		r.unnamed.Add(-1)
		r.host.Emit(event.Notice{Text: "Hermes made two requests that cannot be told apart, so both were denied. A newer Hermes names its requests."})
		_, _ = r.call(r.life, http.MethodPost, r.path+"/approval", object{"choice": "deny", "all": true})
		return
	}
	r.requests.Go(cmp.Or(id, "unnamed"), func(ctx context.Context) {
		asked := approval.Request{
			Kind: approval.Permission, Tool: "terminal", Command: request.Get("command").Str, Detail: request.Get("description").Str,
			Once: true, // Hermes masks secrets in the command, so two that read alike may differ
		}
		answer := object{"choice": "deny"}
		if r.host.Ask(ctx, asked).Allowed() {
			answer["choice"] = "once"
		}
		if id == "" {
			r.unnamed.Add(-1)
		} else {
			answer["request_id"] = id
		}
		if ctx.Err() != nil {
			return
		}
		if _, err := r.call(r.life, http.MethodPost, r.path+"/approval", answer); status(err) == http.StatusConflict {
			r.host.Emit(event.Notice{Text: "Hermes had stopped waiting for that answer, and denied the request."})
		}
	})
}
