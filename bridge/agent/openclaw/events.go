package openclaw

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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

func (s *session) conversation() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.key
}

// handle takes the gateway's events. An admin connection gets those of every conversation.
func (s *session) handle(name string, payload gjson.Result) {
	key := s.conversation()
	switch {
	case key == "":
	case name == "tick" && s.queued != "" && len(s.runs) == 0:
		if s.quiet++; s.quiet > 1 { // it was not queued, but taken without a reply
			s.turns.End(s.queued, nil)
			s.queued = ""
		}
	case strings.HasSuffix(name, ".requested"):
		s.requested(name, payload)
	case strings.HasSuffix(name, ".resolved") && payload.Get("id").Str != "":
		s.requests.Withdraw(payload.Get("id").Str)
	case (name == "chat" || name == "agent") && payload.Get("sessionKey").Str == key:
		id := payload.Get("runId").Str
		if slices.Contains(s.ended, id) {
			return
		}
		if s.runs[id] == nil {
			s.runs[id] = &run{message: id, edits: map[string][]string{}}
		}
		if name == "chat" {
			s.chat(id, payload)
		} else {
			s.activity(s.runs[id], payload.Get("stream").Str, payload.Get("data"))
		}
	}
}

func (s *session) say(text string) {
	if text != "" {
		s.host.Emit(event.Text{Delta: text})
	}
}

func (s *session) chat(id string, payload gjson.Result) {
	var err error
	switch state := payload.Get("state").Str; state {
	case "delta", "final":
		// The whole text, because the gateway drops deltas for a slow reader.
		if s.say(s.runs[id].reply.Rest(wire.Text(payload.Get("message.content")))); state == "delta" {
			return
		}
	case "aborted":
		err = wording.CutShort(label)
	case "error":
		reason := payload.Get("errorMessage").Str
		if words := s.runs[id].failure; words != "" {
			reason = wording.Reason(reason) + " (" + wording.Reason(words) + ")"
		}
		err = wording.ModelError(label, reason, signIn)
	default:
		if payload.Get("retry.attempt").Int() == 1 {
			s.host.Emit(event.Notice{Passing: true, Text: "OpenClaw's model is busy, so it is trying again."})
		}
		return
	}
	r := s.runs[id]
	delete(s.runs, id)
	s.ended = append(s.ended[max(0, len(s.ended)-15):], id)
	if strings.HasPrefix(id, steeringPrefix) && !r.active { // the run that it joined has the answer
		return
	}
	// A queued message gets an empty end at once, and its answer later from a run with a new id.
	if s.quiet = 0; err == nil && !r.active && !payload.Get("message").Exists() && s.turns.Awaited() {
		s.queued = id
	} else if !s.turns.End(r.message, err) {
		s.host.Emit(event.Idle{Err: err})
	}
}

func (s *session) activity(r *run, stream string, data gjson.Result) {
	phase, id := data.Get("phase").Str, data.Get("toolCallId").Str
	r.active = true
	switch {
	case stream == "lifecycle" && phase == "start" && data.Get("completionSource").Str == "reply-dispatch" && s.queued != "":
		r.message, s.queued = s.queued, ""
	case stream == "lifecycle" && data.Get("fallbackStepFinalOutcome").Str == "chain_exhausted":
		r.failure = data.Get("fallbackStepFromFailureDetail").Str
	case stream == "thinking" && data.Get("delta").Str != "":
		s.host.Emit(event.Thinking{Delta: data.Get("delta").Str})
	case stream == "item" && data.Get("kind").Str == "preamble" && phase == "end": // what the model says before a tool step
		if text := data.Get("progressText").Str; !r.reply.Has(text) {
			s.say(text + "\n\n")
		}
	case stream == "tool" && phase == "start":
		r.edits[id] = s.edited(data.Get("name").Str, data.Get("args"))
		call := toolstep.New(id, data.Get("name").Str, data.Get("args"), s.opts.Dir)
		toolstep.SetPaths(&call, s.opts.Dir, r.edits[id]...)
		s.host.Emit(call)
	case stream == "tool" && phase == "result":
		failed := data.Get("isError").Bool()
		if !failed {
			s.checks.After(s.opts.Edits, r.edits[id])
		}
		delete(r.edits, id)
		s.host.Emit(event.ToolResult{ID: id, Output: wire.Text(data.Get("result.content")), Failed: failed})
	case stream == "compaction" && phase == "start":
		s.host.Emit(event.Compaction{Phase: event.CompactionStarted})
	case stream == "compaction" && phase == "end" && data.Get("completed").Type == gjson.False:
		s.host.Emit(event.Compaction{Phase: event.CompactionFailed, Error: wording.Reason(data.Get("reason").Str)})
	case stream == "compaction" && phase == "end":
		s.host.Emit(event.Compaction{Phase: event.CompactionCompleted})
	}
}

func (s *session) edited(tool string, args gjson.Result) []string {
	switch path := cmp.Or(args.Get("path").Str, args.Get("file_path").Str); {
	case tool == "apply_patch":
		return workspace.PatchPaths(args.Get("input").Str, s.opts.Dir)
	case (tool == "write" || tool == "edit") && path != "":
		return []string{workspace.Abs(s.opts.Dir, path)}
	}
	return nil
}
