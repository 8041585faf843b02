package model

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// anthropic is the Messages API, as Claude Code uses it.
type anthropic struct{}

func (anthropic) serves(path string) bool { return strings.HasPrefix(path, "/v1/messages") }

func (anthropic) parse(r *Request) {
	body := gjson.Parse(r.Body)
	r.Model = body.Get("model").Str
	if !body.Get("stream").Bool() && body.Get("max_tokens").Int() <= 1 {
		return // a token count or a probe
	}
	for _, name := range body.Get("tools.#.name").Array() {
		r.Tools = append(r.Tools, name.Str)
	}
	for _, m := range body.Get("messages").Array() {
		text := m.Get("content").Str
		for _, part := range m.Get(`content.#(type=="text")#.text`).Array() {
			text += part.Str + "\n"
		}
		r.Messages = append(r.Messages, Message{Role: m.Get("role").Str, Text: text})
	}
}

func (anthropic) reply(ctx context.Context, w http.ResponseWriter, r Request, s Step) {
	if strings.HasSuffix(r.Path, "/count_tokens") {
		writeJSON(w, http.StatusOK, object{"input_tokens": s.InputTokens})
		return
	}
	message := object{
		"id": fmt.Sprintf("msg_%d", r.serial), "type": "message", "role": "assistant", "model": r.Model,
		"content": []object{}, "usage": object{"input_tokens": s.InputTokens, "output_tokens": 1},
	}
	if !gjson.Get(r.Body, "stream").Bool() {
		message["content"], message["stop_reason"] = []object{{"type": "text", "text": strings.Join(s.Text, "")}}, "end_turn"
		writeJSON(w, http.StatusOK, message)
		return
	}

	send := func(kind string, event object) {
		event["type"] = kind
		writeEvent(w, kind, marshal(event))
	}
	index := 0
	block := func(start object, deltas func(send func(kind, field, value string))) {
		send("content_block_start", object{"index": index, "content_block": start})
		deltas(func(kind, field, value string) {
			send("content_block_delta", object{"index": index, "delta": object{"type": kind, field: value}})
		})
		send("content_block_stop", object{"index": index})
		index++
	}

	send("message_start", object{"message": message})
	if len(s.Thinking) > 0 {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, func(delta func(_, _, _ string)) {
			for _, text := range s.Thinking {
				delta("thinking_delta", "thinking", text)
			}
			delta("signature_delta", "signature", "scripted")
		})
	}
	if len(s.Text) > 0 {
		block(object{"type": "text", "text": ""}, func(delta func(_, _, _ string)) {
			s.stream(ctx, func(text string) { delta("text_delta", "text", text) })
		})
	} else {
		s.stream(ctx, nil)
	}
	stop := "end_turn"
	for _, call := range s.Calls {
		name, input := claudeTool(call)
		block(object{"type": "tool_use", "id": call.ID, "name": name, "input": object{}}, func(delta func(_, _, _ string)) {
			delta("input_json_delta", "partial_json", marshal(input))
		})
		stop = "tool_use"
	}
	send("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	send("message_stop", object{})
}

func claudeTool(c Call) (name string, input any) {
	switch {
	case c.Shell != "":
		return "Bash", object{"command": c.Shell}
	case c.Path != "":
		return "Write", object{"file_path": c.Path, "content": c.Content}
	default:
		return c.Name, c.Input
	}
}
