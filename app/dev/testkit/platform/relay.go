package platform

import (
	"cmp"
	"slices"
	"strings"
)

// This file models how the open-source platform turns frames into a reply. It leaves out the Markdown repair,
// the Codex directive filter, and the list of linco-connect's notices that the platform hides.

func (s *Server) relay(f Frame) {
	for _, t := range s.turns[f.Str("streamId")] {
		t.frames = append(t.frames, f)
	}
	if f.Type() == "slash_command_result" {
		s.result(f)
	} else if t := s.owner(f); t != nil {
		t.apply(f)
	}
}

// sole returns the one waiting turn that matches.
func (s *Server) sole(match func(*Turn) bool) (found *Turn) {
	for _, t := range s.waits {
		if match(t) {
			if found != nil {
				return nil
			}
			found = t
		}
	}
	return found
}

// owner finds a frame's turn: by stream id, by message id, and failing those the chat's one open turn.
func (s *Server) owner(f Frame) *Turn {
	id := cmp.Or(f.Str("requestId"), f.Str("messageId"))
	return cmp.Or(
		s.sole(func(t *Turn) bool { return t.Expects == "" && t.Stream == f.Str("streamId") }),
		s.sole(func(t *Turn) bool { return t.Expects == "" && t.ID == id }),
		s.sole(func(t *Turn) bool {
			return t.Expects == "" && !t.TextCommand && f.Has("sessionKey") && t.Session == f.Str("sessionKey")
		}),
	)
}

func (s *Server) result(f Frame) {
	command := f.Str("command")
	t := cmp.Or(
		s.sole(func(t *Turn) bool { return t.Expects != "" && t.Stream == f.Str("streamId") }),
		s.sole(func(t *Turn) bool { return t.Expects != "" && t.Expects == command }),
	)
	if t != nil && (command == "" || command == t.Expects) {
		t.reply.Data, _ = f.Fields["data"].(map[string]any)
		t.finish("")
	}
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

func (t *Turn) apply(f Frame) {
	full, delta := f.Str("fullText"), f.Str("delta")
	if blank(full) {
		full = ""
	}
	switch f.Type() {
	case "thinking":
		if f.Str("mode") == "progress" {
			t.thinking = ""
		}
		t.thinking = cmp.Or(full, t.thinking+cmp.Or(delta, f.Str("text")))
	case "thinking_clear":
		t.thinking = ""
	case "tool_call":
		t.step(f, "running", f.Str("input"))
	case "tool_result":
		status := "success"
		if f.Fields["isError"] == true {
			status = "failed"
		}
		t.step(f, status, f.Str("output"))
	case "stream_chunk":
		if f.Str("phase") != "progress" && f.Fields["ephemeral"] != true {
			t.final += cmp.Or(full, delta)
		} else if full != "" {
			t.progress = full
		} else {
			t.progress += delta
		}
	case "outbound_message":
		if f.Str("mediaBase64") != "" {
			t.file = f
		}
		if t.TextCommand {
			t.end(f)
		} else {
			t.final += strings.TrimSpace(f.Str("text"))
		}
	case "turn_end":
		t.end(f)
	}
}

func (t *Turn) step(f Frame, status, detail string) {
	step := Step{ID: f.Str("id"), Name: cmp.Or(f.Str("name"), "tool"), Status: status, Detail: detail}
	if i := slices.IndexFunc(t.steps, func(s Step) bool { return s.ID == step.ID }); i >= 0 {
		t.steps[i] = step
	} else if step.ID != "" {
		t.steps = append(t.steps, step)
	}
}

func (t *Turn) shown() string { return cmp.Or(t.final, t.progress) }

func (t *Turn) end(f Frame) {
	text := cmp.Or(f.Str("text"), f.Str("fullText"))
	if blank(text) {
		text = t.shown()
	}
	if !blank(text) || t.TextCommand {
		t.finish(text)
	}
}

func (t *Turn) finish(text string) {
	if !t.done {
		t.done, t.reply.Text = true, strings.TrimSpace(text)
		t.s.waits = slices.DeleteFunc(t.s.waits, func(other *Turn) bool { return other == t })
	}
}
