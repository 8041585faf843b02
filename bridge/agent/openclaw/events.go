package openclaw

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/toolstep"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/event"
)

// run is what has been seen of one of the conversation's runs.
type run struct {
	message string // the id under which a turn waits for it
	active  bool   // the agent has begun on it
	failure string // the provider's own words, which the final error replaces with OpenClaw's
	reply   wire.Reply
	edits   map[string][]string // the files of each edit that has begun
}

// output follows the conversation's runs, and passes on what they say and do.
type output struct {
	opts   agent.Options
	host   agent.Host
	turns  *inflight.Turns
	checks inflight.Checks

	// These belong to the reading goroutine.
	runs   map[string]*run
	ended  []string // the last few runs, whose end may come twice
	queued string   // the id of a message that waits behind another run
	quiet  int      // ticks since it last had one to wait for
}

// tick takes the gateway's heartbeat.
func (o *output) tick() {
	if o.queued == "" || len(o.runs) > 0 {
		return
	}
	if o.quiet++; o.quiet > 1 { // it was not queued, but taken without a reply
		o.turns.End(o.queued, nil)
		o.queued = ""
	}
}

func (o *output) handle(name string, payload gjson.Result) {
	id := payload.Get("runId").Str
	if slices.Contains(o.ended, id) {
		return
	}
	if o.runs[id] == nil {
		o.runs[id] = &run{message: id, edits: map[string][]string{}}
	}
	if name == "chat" {
		o.chat(id, payload)
	} else {
		o.activity(o.runs[id], payload.Get("stream").Str, payload.Get("data"))
	}
}

func (o *output) say(text string) {
	if text != "" {
		o.host.Emit(event.Text{Delta: text})
	}
}

func (o *output) chat(id string, payload gjson.Result) {
	var err error
	switch state := payload.Get("state").Str; state {
	case "delta", "final":
		// The whole text, because the gateway drops deltas for a slow reader.
		if o.say(o.runs[id].reply.Rest(wire.Text(payload.Get("message.content")))); state == "delta" {
			return
		}
	case "aborted":
		err = wording.CutShort(label)
	case "error":
		reason := payload.Get("errorMessage").Str
		if words := o.runs[id].failure; words != "" {
			reason = wording.Reason(reason) + " (" + wording.Reason(words) + ")"
		}
		err = wording.ModelError(label, reason, signIn)
	default:
		if payload.Get("retry.attempt").Int() == 1 {
			o.host.Emit(event.Notice{Passing: true, Text: "OpenClaw's model is busy, so it is trying again."})
		}
		return
	}
	r := o.runs[id]
	delete(o.runs, id)
	o.ended = append(o.ended[max(0, len(o.ended)-15):], id)
	if strings.HasPrefix(id, steeringPrefix) && !r.active { // the run that it joined has the answer
		return
	}
	// A queued message gets an empty end at once, and its answer later from a run with a new id.
	if o.quiet = 0; err == nil && !r.active && !payload.Get("message").Exists() && o.turns.Awaited() {
		o.queued = id
	} else if !o.turns.End(r.message, err) {
		o.host.Emit(event.Idle{Err: err})
	}
}

func (o *output) activity(r *run, stream string, data gjson.Result) {
	phase, id := data.Get("phase").Str, data.Get("toolCallId").Str
	r.active = true
	switch {
	case stream == "lifecycle" && phase == "start" && data.Get("completionSource").Str == "reply-dispatch" && o.queued != "":
		r.message, o.queued = o.queued, ""
	case stream == "lifecycle" && data.Get("fallbackStepFinalOutcome").Str == "chain_exhausted":
		r.failure = data.Get("fallbackStepFromFailureDetail").Str
	case stream == "thinking" && data.Get("delta").Str != "":
		o.host.Emit(event.Thinking{Delta: data.Get("delta").Str})
	case stream == "item" && data.Get("kind").Str == "preamble" && phase == "end": // what the model says before a tool step
		if text := data.Get("progressText").Str; !r.reply.Has(text) {
			o.say(text + "\n\n")
		}
	case stream == "tool" && phase == "start":
		r.edits[id] = o.edited(data.Get("name").Str, data.Get("args"))
		call := toolstep.New(id, data.Get("name").Str, data.Get("args"), o.opts.Dir)
		toolstep.SetPaths(&call, o.opts.Dir, r.edits[id]...)
		o.host.Emit(call)
	case stream == "tool" && phase == "result":
		failed := data.Get("isError").Bool()
		if !failed {
			o.checks.After(o.opts.Edits, r.edits[id])
		}
		delete(r.edits, id)
		o.host.Emit(event.ToolResult{ID: id, Output: wire.Text(data.Get("result.content")), Failed: failed})
	case stream == "compaction" && phase == "start":
		o.host.Emit(event.Compaction{Phase: event.CompactionStarted})
	case stream == "compaction" && phase == "end" && data.Get("completed").Type == gjson.False:
		o.host.Emit(event.Compaction{Phase: event.CompactionFailed, Error: wording.Reason(data.Get("reason").Str)})
	case stream == "compaction" && phase == "end":
		o.host.Emit(event.Compaction{Phase: event.CompactionCompleted})
	}
}

func (o *output) edited(tool string, args gjson.Result) []string {
	switch path := cmp.Or(args.Get("path").Str, args.Get("file_path").Str); {
	case tool == "apply_patch":
		return workspace.PatchPaths(args.Get("input").Str, o.opts.Dir)
	case (tool == "write" || tool == "edit") && path != "":
		return []string{workspace.Abs(o.opts.Dir, path)}
	}
	return nil
}
