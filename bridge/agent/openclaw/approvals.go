package openclaw

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// requested answers a request of ours. Those of other conversations are left to their own clients.
func (s *session) requested(name string, payload gjson.Result) {
	id, request := payload.Get("id").Str, payload.Get("request")
	if cmp.Or(request.Get("sessionKey").Str, payload.Get("sessionKey").Str) != s.conversation() {
		return
	}
	s.requests.Go(id, func(ctx context.Context) {
		if ms := payload.Get("expiresAtMs").Int(); ms > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, time.UnixMilli(ms))
			defer cancel()
		}
		reply := object{"id": id}
		switch name {
		case "exec.approval.requested":
			reply["decision"] = s.decide(ctx, s.command(request))
		case "plugin.approval.requested":
			reply["decision"] = s.decide(ctx, approval.Request{
				Kind: approval.Permission, Tool: cmp.Or(request.Get("toolName").Str, "Plugin"), Once: true,
				Detail: strings.TrimSpace(request.Get("title").Str + "\n" + request.Get("description").Str + "\n" + request.Get("detail").Str),
			})
		case "question.requested":
			s.question(ctx, payload.Get("questions"), reply)
		default:
			s.host.Emit(event.Notice{Text: "OpenClaw is waiting for an answer that only its own Control UI can give."})
			return
		}
		_, err := s.call(context.WithoutCancel(ctx), strings.TrimSuffix(name, "requested")+"resolve", reply)
		if err != nil && ctx.Err() == nil {
			s.host.Emit(event.Notice{Text: "The answer was not taken. " + err.Error()})
		}
	})
}

func (s *session) command(request gjson.Result) approval.Request {
	r := approval.Request{Kind: approval.Permission, Tool: "exec", Command: request.Get("command").Str}
	details := []string{request.Get("warningText").Str}
	if node := request.Get("nodeId").Str; node != "" {
		details, r.Outside = append(details, "Runs on the device "+node), true
	}
	if names := wire.Strings(request.Get("envKeys")); len(names) > 0 {
		details, r.Once = append(details, "Sets the variables "+strings.Join(names, ", ")), true
	}
	r.Detail = strings.TrimSpace(strings.Join(details, "\n"))
	r.Dir = request.Get("cwd").Str
	return r
}

func (s *session) decide(ctx context.Context, r approval.Request) string {
	if s.host.Ask(ctx, r).Allowed() {
		return "allow-once"
	}
	return "deny"
}

func (s *session) question(ctx context.Context, questions gjson.Result, reply object) {
	r := approval.Request{Kind: approval.Questions}
	for _, q := range questions.Array() {
		r.Questions = append(r.Questions, wire.Question(q))
	}
	var answer approval.Answer
	if questions.Get("#(isSecret==true)").Exists() {
		s.host.Emit(event.Notice{Text: "OpenClaw asked for a secret, which a chat is no place for. Give it to OpenClaw on the computer."})
	} else {
		answer = s.host.Ask(ctx, r)
	}
	if !answer.Allowed() {
		reply["cancel"] = true
		return
	}
	answers := object{}
	for i, q := range questions.Array() {
		answers[q.Get("questionId").Str] = wire.Chosen(answer, i)
	}
	reply["answers"] = object{"answers": answers}
}
