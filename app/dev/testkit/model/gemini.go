package model

import (
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

// gemini is Google's API, as Gemini CLI uses it.
type gemini struct{}

func (gemini) serves(path string) bool { return strings.HasPrefix(path, "/v1beta/models/") }

func (gemini) parse(r *Request) {
	body := gjson.Parse(r.Body)
	r.Model, _, _ = strings.Cut(path.Base(r.Path), ":")
	r.Tools = texts(body.Get("tools.#.functionDeclarations.#.name|@flatten"))
	for _, m := range body.Get("contents").Array() {
		role := strings.Replace(m.Get("role").Str, "model", "assistant", 1)
		r.Messages = append(r.Messages, Message{Role: role, Text: strings.Join(texts(m.Get("parts.#.text")), "\n")})
	}
}

func (gemini) reply(ctx context.Context, w http.ResponseWriter, r Request, s Step) {
	chunk := func(parts ...object) object {
		return object{"candidates": []object{{"content": object{"role": "model", "parts": parts}}}}
	}
	last := func(parts ...object) object {
		return object{
			"candidates":    []object{{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}},
			"usageMetadata": object{"promptTokenCount": s.InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": s.InputTokens + OutputTokens},
		}
	}
	switch {
	case strings.HasSuffix(r.Path, ":countTokens"):
		writeJSON(w, http.StatusOK, object{"totalTokens": s.InputTokens})
		return
	case strings.HasSuffix(r.Path, ":generateContent"):
		writeJSON(w, http.StatusOK, last(object{"text": strings.Join(s.Text, "")}))
		return
	}
	if len(s.Thinking) > 0 { // a thought is one part, not deltas
		writeEvent(w, "", marshal(chunk(object{"text": strings.Join(s.Thinking, ""), "thought": true})))
	}
	s.stream(ctx, func(text string) { writeEvent(w, "", marshal(chunk(object{"text": text}))) })
	parts := []object{{"text": ""}}
	for _, c := range s.Calls {
		switch {
		case c.Shell != "":
			c.Name, c.Input = "run_shell_command", object{"command": c.Shell}
		case c.Path != "":
			c.Name, c.Input = "write_file", object{"file_path": c.Path, "content": c.Content}
		}
		parts = append(parts, object{"functionCall": object{"id": c.ID, "name": c.Name, "args": c.Input}})
	}
	writeEvent(w, "", marshal(last(parts...)))
}
