package model

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// completions is OpenAI's Chat Completions API, as Pi, OpenCode and OpenClaw use it.
type completions struct{}

func (completions) serves(path string) bool { return path == "/v1/chat/completions" }

func (completions) parse(r *Request) {
	body := gjson.Parse(r.Body)
	r.Model, r.Tools = body.Get("model").Str, texts(body.Get("tools.#.function.name"))
	for _, m := range body.Get("messages").Array() {
		text := m.Get("content").Str + strings.Join(texts(m.Get("content.#.text")), "\n")
		r.Messages = append(r.Messages, Message{Role: m.Get("role").Str, Text: text})
	}
}

func (completions) reply(ctx context.Context, w http.ResponseWriter, r Request, s Step) {
	chunk := object{"id": fmt.Sprintf("chat_%d", r.serial), "object": "chat.completion.chunk", "model": r.Model}
	send := func(delta object, finish any) {
		chunk["choices"] = []object{{"index": 0, "delta": delta, "finish_reason": finish}}
		writeEvent(w, "", marshal(chunk))
	}
	send(object{"role": "assistant"}, nil)
	for _, text := range s.Thinking {
		send(object{"reasoning_content": text}, nil)
	}
	s.stream(ctx, func(text string) { send(object{"content": text}, nil) })
	finish := "stop"
	for i, call := range s.Calls {
		name, input := completionsTool(r, call)
		function := object{"name": name, "arguments": marshal(input)}
		send(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": function}}}, nil)
		finish = "tool_calls"
	}
	chunk["usage"] = object{"prompt_tokens": s.InputTokens, "completion_tokens": OutputTokens, "total_tokens": s.InputTokens + OutputTokens}
	send(object{}, finish)
	writeEvent(w, "", "[DONE]")
}

func completionsTool(r Request, c Call) (name string, input any) {
	switch {
	case c.Shell != "" && slices.Contains(r.Tools, "exec"):
		return "exec", object{"command": c.Shell}
	case c.Shell != "":
		return "bash", object{"command": c.Shell}
	case c.Path != "" && gjson.Get(r.Body, `tools.#(function.name=="write").function.parameters.properties.filePath`).Exists():
		return "write", object{"filePath": c.Path, "content": c.Content}
	case c.Path != "":
		return "write", object{"path": c.Path, "content": c.Content}
	default:
		return c.Name, c.Input
	}
}
