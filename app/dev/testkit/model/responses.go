package model

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// responses is OpenAI's Responses API, as Codex uses it. Its current models call most tools from JavaScript.
type responses struct{}

func (responses) serves(path string) bool { return path == "/v1/responses" }

func (responses) parse(r *Request) {
	body := gjson.Parse(r.Body)
	r.Model = body.Get("model").Str
	if gjson.Get(r.Header.Get("x-codex-turn-metadata"), "request_kind").Str == "compaction" {
		return
	}
	r.Tools = texts(body.Get("tools.#.name"))
	for _, item := range body.Get("input").Array() {
		switch kind := item.Get("type").Str; {
		case kind == "additional_tools":
			r.Tools = append(r.Tools, texts(item.Get("tools.#.tools.#.name|@flatten"))...)
		case kind == "message":
			r.Messages = append(r.Messages, Message{Role: item.Get("role").Str, Text: strings.Join(texts(item.Get("content.#.text")), "\n")})
		case kind == "agent_message": // a parent's task for its sub-agent
			r.Messages = append(r.Messages, Message{Role: "user", Text: item.Get("content").Raw})
		case strings.HasSuffix(kind, "_output"):
			r.Messages = append(r.Messages, Message{Role: "tool", Text: item.Get("output").String()})
		case kind == "reasoning" || strings.HasSuffix(kind, "_call"):
			r.Messages = append(r.Messages, Message{Role: "assistant"})
		}
	}
}

func texts(list gjson.Result) []string {
	var all []string
	for _, text := range list.Array() {
		all = append(all, text.Str)
	}
	return all
}

func (responses) reply(ctx context.Context, w http.ResponseWriter, r Request, s Step) {
	send := func(kind string, event object) {
		event["type"] = "response." + kind
		writeEvent(w, "response."+kind, marshal(event))
	}
	response := object{"id": fmt.Sprintf("resp_%d", r.serial)}
	send("created", object{"response": response})
	if len(s.Thinking) > 0 {
		item := object{"type": "reasoning", "id": fmt.Sprintf("rs_%d", r.serial), "summary": []object{}}
		send("output_item.added", object{"item": item})
		for _, text := range s.Thinking {
			send("reasoning_summary_text.delta", object{"item_id": item["id"], "summary_index": 0, "delta": text})
		}
		whole := strings.Join(s.Thinking, "")
		send("reasoning_summary_text.done", object{"item_id": item["id"], "summary_index": 0, "text": whole})
		item["summary"] = []object{{"type": "summary_text", "text": whole}}
		send("output_item.done", object{"item": item})
	}
	item := object{"type": "message", "role": "assistant", "id": fmt.Sprintf("msg_%d", r.serial), "content": []object{}}
	if len(s.Text) > 0 {
		send("output_item.added", object{"item": item})
	}
	s.stream(ctx, func(text string) { send("output_text.delta", object{"item_id": item["id"], "delta": text}) })
	if len(s.Text) > 0 {
		item["content"] = []object{{"type": "output_text", "text": strings.Join(s.Text, "")}}
		send("output_item.done", object{"item": item})
	}
	for _, call := range s.Calls {
		send("output_item.done", object{"item": codexCall(call)})
	}
	response["usage"] = object{"input_tokens": s.InputTokens, "output_tokens": OutputTokens, "total_tokens": s.InputTokens + OutputTokens}
	send("completed", object{"response": response})
}

// codexCall calls a Name such as "collaboration.spawn_agent" directly, and every other tool from JavaScript.
func codexCall(c Call) object {
	name, input := c.Name, c.Input
	switch {
	case c.Shell != "":
		name, input = "exec_command", object{"cmd": c.Shell}
	case c.Path != "":
		added := "+" + strings.ReplaceAll(strings.TrimSuffix(c.Content, "\n"), "\n", "\n+")
		name, input = "apply_patch", "*** Begin Patch\n*** Add File: "+c.Path+"\n"+added+"\n*** End Patch"
	}
	if namespace, name, direct := strings.Cut(name, "."); direct {
		return object{"type": "function_call", "call_id": c.ID, "namespace": namespace, "name": name, "arguments": marshal(input)}
	}
	return object{"type": "custom_tool_call", "call_id": c.ID, "name": "exec", "input": fmt.Sprintf("text(await tools.%s(%s))", name, marshal(input))}
}
