package pi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/inflight"
	"linco-tray/bridge/agent/modelchoice"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/toolstep"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/event"
	"linco-tray/bridge/sandbox"
)

type session struct {
	*pi
	*stdio.Conn
	opts     agent.Options
	host     agent.Host
	id       string
	sandbox  *sandbox.Sandbox
	shell    string // its stand-in for bash
	calls    inflight.Calls
	turns    inflight.Turns
	requests inflight.Requests

	applied  modelchoice.Applied
	answered atomic.Bool // the turn has had a whole answer, so more text answers a message that steered it

	// These belong to the reading goroutine.
	failure error // of the model's last response
	named   bool  // the conversation's id has been given
}

// refusal is the error text of a command that failed.
type refusal string

func (r refusal) Error() string { return "Pi refused: " + wording.Reason(string(r)) + "." }

func (s *session) call(ctx context.Context, kind string, command object) (gjson.Result, error) {
	reply, err := s.calls.Do(ctx, s, func(id string) error {
		command["id"], command["type"] = id, kind
		return s.Send(ctx, command)
	})
	if err == nil && !reply.Get("success").Bool() {
		err = refusal(reply.Get("error").Str)
	}
	return reply.Get("data"), err
}

// Configure has little to do for the mode: the gate always asks, and the chat answers by its mode.
func (s *session) Configure(ctx context.Context, settings agent.Settings) error {
	s.sandbox.Configure(settings.Mode)
	return s.applied.Apply(settings, func(wanted modelchoice.Choice) error { return s.switchTo(ctx, wanted) })
}

func (s *session) switchTo(ctx context.Context, wanted modelchoice.Choice) error {
	state, err := s.call(ctx, "get_state", object{})
	if err != nil {
		return err
	}
	current := modelchoice.Choice{Model: modelID(state.Get("model")), Effort: state.Get("thinkingLevel").Str}
	target, err := modelchoice.Resolve(s.sys.Dir, s.id, current, wanted)
	if err == nil && target.Model != current.Model {
		err = s.setModel(ctx, target.Model)
	}
	if err == nil && target != current { // a change of model may change the level too
		_, err = s.call(ctx, "set_thinking_level", object{"level": target.Effort})
	}
	return err
}

func (s *session) setModel(ctx context.Context, name string) error {
	known, err := s.models(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(known, func(m gjson.Result) bool { return modelID(m) == name })
	if i < 0 {
		i = slices.IndexFunc(known, func(m gjson.Result) bool { return m.Get("id").Str == name })
	}
	if i < 0 {
		return fmt.Errorf("Pi has no model called %s. Choose one with /model.", name)
	}
	_, err = s.call(ctx, "set_model", object{"provider": known[i].Get("provider").Str, "modelId": known[i].Get("id").Str})
	return err
}

// prompt writes the command that sends a message. The behaviour says what becomes of it if a run is under way.
func (s *session) prompt(ctx context.Context, p agent.Prompt, behaviour string) (object, error) {
	prompt := object{"message": p.Text, "streamingBehavior": behaviour}
	if p.Command != "" {
		known, err := s.Commands(ctx)
		if !slices.ContainsFunc(known, func(c agent.Command) bool { return c.Name == p.Command }) {
			return nil, cmp.Or(err, wording.NoCommand(label, p.Command))
		}
		prompt["message"] = "/" + p.Command + " " + p.Text
	} else if strings.HasPrefix(p.Text, "/") {
		prompt["message"] = " " + p.Text // or Pi would run it as a command
	}
	var images []object
	for _, image := range p.Images {
		data, err := wire.Base64(image)
		if err != nil {
			return nil, err
		}
		images = append(images, object{"type": "image", "data": data, "mimeType": image.MIME})
		prompt["images"] = images
	}
	return prompt, nil
}

// Commands lists templates and skills. An extension's command is code that no request would come before.
func (s *session) Commands(ctx context.Context) (commands []agent.Command, err error) {
	list, err := s.call(ctx, "get_commands", object{})
	taken := wire.Strings(list.Get(`commands.#(source=="extension")#.name`))
	for _, c := range list.Get("commands").Array() {
		if name := c.Get("name").Str; !slices.Contains(taken, name) {
			commands = append(commands, agent.Command{Name: name, Description: c.Get("description").Str})
		}
	}
	return commands, err
}

func (s *session) Usage(ctx context.Context) (agent.Usage, error) {
	stats, err := s.call(ctx, "get_session_stats", object{})
	return agent.Usage{
		CostUSD:       stats.Get("cost").Float(),
		ContextTokens: stats.Get("contextUsage.tokens").Int(), ContextWindow: stats.Get("contextUsage.contextWindow").Int(),
	}, err
}

func (s *session) Steer(ctx context.Context, p agent.Prompt) error {
	prompt, err := s.prompt(ctx, p, "steer")
	if err != nil {
		return err
	}
	return s.turns.Steer(func(string) (bool, error) {
		accepted, err := s.call(context.WithoutCancel(ctx), "prompt", prompt)
		if _, refused := errors.AsType[refusal](err); refused {
			err = agent.ErrNotSteered
		}
		return accepted.Get("disposition").Str == "started", err
	})
}

func (s *session) Turn(ctx context.Context, p agent.Prompt) error {
	// An extension may have begun a run of its own, which the message then follows.
	prompt, err := s.prompt(ctx, p, "followUp")
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.answered.Store(false)
	defer s.answered.Store(false)
	defer s.turns.Begin()()
	accepted, err := s.call(context.WithoutCancel(ctx), "prompt", prompt)
	if reason, ok := errors.AsType[refusal](err); ok {
		return wording.ModelError(label, string(reason), signIn)
	}
	if err != nil || accepted.Get("disposition").Str == "handled" { // an extension took it, and no run follows
		return err
	}
	return s.turns.Wait(ctx, s, "", s.abort)
}

func (s *session) abort() {
	// An abort alone would go on with a message that waits to steer. If these fail, Pi is gone and the turn says so.
	_ = s.Send(context.Background(), object{"type": "clear_queue"})
	_ = s.Send(context.Background(), object{"type": "abort"})
	s.requests.Withdraw("")
}

func (s *session) Compact(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, s.abort)()
	_, err := s.call(context.WithoutCancel(ctx), "compact", object{})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (s *session) handle(m gjson.Result) {
	switch m.Get("type").Str {
	case "response":
		s.calls.Reply(m.Get("id").Str, m)
	case "message_update":
		switch update := m.Get("assistantMessageEvent"); update.Get("type").Str {
		case "text_delta":
			if s.answered.Swap(false) {
				s.host.Emit(event.Text{Delta: "\n\n"})
			}
			s.host.Emit(event.Text{Delta: update.Get("delta").Str})
		case "thinking_delta":
			s.host.Emit(event.Thinking{Delta: update.Get("delta").Str})
		}
	case "message_end":
		if message := m.Get("message"); message.Get("role").Str == "assistant" {
			s.responded(message)
		}
	case "tool_execution_start":
		s.host.Emit(toolstep.New(m.Get("toolCallId").Str, m.Get("toolName").Str, m.Get("args"), s.opts.Dir))
	case "tool_execution_end":
		s.host.Emit(event.ToolResult{ID: m.Get("toolCallId").Str, Output: wire.Text(m.Get("result.content")), Failed: m.Get("isError").Bool()})
	case "auto_retry_start":
		if m.Get("attempt").Int() == 1 {
			s.host.Emit(event.Notice{Passing: true, Text: "Pi is trying its model again: " + wording.Reason(m.Get("errorMessage").Str) + "."})
		}
	case "compaction_start":
		s.host.Emit(event.Compaction{Phase: event.CompactionStarted, Manual: m.Get("reason").Str == "manual"})
	case "compaction_end":
		end := event.Compaction{Phase: event.CompactionCompleted, Manual: m.Get("reason").Str == "manual"}
		if !m.Get("result").IsObject() {
			end.Phase, end.Error = event.CompactionFailed, wording.Reason(m.Get("errorMessage").Str)
		}
		s.host.Emit(end)
	case "extension_ui_request":
		s.dialog(m)
	case "agent_settled": // not agent_end, which retries and compaction may follow
		s.requests.Withdraw("") // Pi drops its dialogs without a word
		err := s.failure
		if s.failure = nil; m.Get("aborted").Bool() {
			err = wording.CutShort(label)
		}
		if !s.turns.End("", err) {
			s.host.Emit(event.Idle{Err: err})
		}
	}
}

func (s *session) responded(message gjson.Result) {
	if !s.named { // only now is the session sure to be on disk
		s.named = true
		s.host.Emit(event.Conversation{ID: s.id})
	}
	s.answered.Store(message.Get("stopReason").Str == "stop")
	if s.failure = nil; message.Get("stopReason").Str == "error" {
		s.failure = wording.ModelError(label, message.Get("errorMessage").Str, signIn)
	}
	if used := message.Get("usage"); used.Get("totalTokens").Int() > 0 {
		s.host.Emit(event.Usage{
			Input: used.Get("input").Int(), Output: used.Get("output").Int(),
			CacheRead: used.Get("cacheRead").Int(), CacheWrite: used.Get("cacheWrite").Int(),
		})
	}
}
