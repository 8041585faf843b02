package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/event"
	"linco-tray/bridge/sandbox"
)

// session is one agent with one conversation, and joins the parts that deal with it.
type session struct {
	connection
	opts    agent.Options
	host    agent.Host
	sandbox *sandbox.Sandbox
	cleanUp func()

	instructions string // to go before the next prompt, because the protocol has no system prompt that agents take

	output   output
	approver approver
	choices  choices
	commands commandList
}

// update hands one of the agent's updates to the part that it concerns.
func (s *session) update(u gjson.Result) {
	switch kind := u.Get("sessionUpdate").Str; kind {
	case "available_commands_update":
		s.commands.note(u.Get("availableCommands"))
	case "config_option_update":
		s.choices.setOptions(u.Get("configOptions"))
	default:
		s.output.update(kind, u)
	}
}

// Configure tells the agent nothing of the mode: it always asks, and the chat answers by its mode.
func (s *session) Configure(ctx context.Context, settings agent.Settings) error {
	if err := s.configureSandbox(settings.Mode); err != nil {
		return err
	}
	return s.choices.apply(ctx, settings)
}

func (s *session) Turn(ctx context.Context, p agent.Prompt) error {
	if p.Command == "" {
		p.Text = s.plainPrompt(p.Text)
	} else if line, err := s.commands.line(ctx, p, s.program.Label); err != nil {
		return err
	} else {
		p.Text = line
	}
	blocks := []sdk.ContentBlock{sdk.TextBlock(p.Text)}
	for _, image := range p.Images {
		if !s.can("promptCapabilities.image") {
			blocks = append(blocks, sdk.TextBlock("\nAn image is attached as the file "+image.Path))
			continue
		}
		data, err := wire.Base64(image)
		if err != nil {
			return err
		}
		blocks = append(blocks, sdk.ImageBlock(data, image.MIME))
	}
	var conversation string
	if _, report := s.preset.reports[p.Command]; !report && s.resumable() { // a report begins none
		conversation = string(s.id)
	}
	err := s.prompt(ctx, blocks, false, conversation)
	if err == nil && p.Command == "" {
		s.instructions = ""
	}
	return err
}

// plainPrompt keeps text from running as a command, and adds the instructions that are still to be sent.
func (s *session) plainPrompt(text string) string {
	// Agents trim a prompt and run it if it then starts like a command. A zero-width space is not trimmed.
	if start := strings.TrimLeft(strings.TrimSpace(text), "\ufeff"); strings.HasPrefix(start, "/") || strings.HasPrefix(start, "$") {
		text = "\u200b" + text
	}
	if s.instructions != "" {
		text = "<instructions>\n" + s.instructions + "\n</instructions>\n\n" + text
	}
	return text
}

func (s *session) Usage(context.Context) (agent.Usage, error) { return s.output.usage(), nil }

func (s *session) prompt(ctx context.Context, blocks []sdk.ContentBlock, muted bool, conversation string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer s.sandbox.WatchTurn()()
	s.output.beginTurn(ctx, muted, conversation)
	// Ending the call's own context would return at once, while the old turn's updates still come.
	firm := context.WithoutCancel(ctx)
	interrupted := make(chan bool, 1)
	keep := context.AfterFunc(ctx, func() {
		running := s.output.commandRunning()
		_ = s.rpc.SendNotification(firm, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: s.id})
		s.approver.requests.Withdraw("") // some agents wait for their answers before they stop
		interrupted <- running
	})
	reply, err := s.call(firm, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: s.id, Prompt: blocks})
	mayRunOn := !keep() && <-interrupted && !s.preset.endsCommands
	s.output.endTurn(s.approver.endTurn)
	s.output.checks.Wait(ctx)
	if used := reply.Get("usage"); used.IsObject() {
		s.host.Emit(event.Usage{
			Input: used.Get("inputTokens").Int(), Output: used.Get("outputTokens").Int(),
			CacheRead: used.Get("cachedReadTokens").Int(), CacheWrite: used.Get("cachedWriteTokens").Int(),
		})
	}
	if mayRunOn {
		s.Close()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if r, ok := errors.AsType[refusal](err); ok && r.code != authRequired {
		if r.code >= 400 && r.code < 600 { // the model's HTTP status
			r.reason = fmt.Sprint(r.code, " ", r.reason)
		}
		return wording.ModelError(r.label, r.reason, r.signIn)
	}
	if err != nil {
		return err
	}
	return s.earlyEnd(reply.Get("stopReason").Str)
}

// earlyEnd explains a turn that ended without an error, but early.
func (s *session) earlyEnd(reason string) error {
	switch sdk.StopReason(reason) {
	case sdk.StopReasonMaxTokens, sdk.StopReasonMaxTurnRequests:
		return fmt.Errorf("%s reached its limit for one turn. Send a message to go on.", s.program.Label)
	case sdk.StopReasonRefusal:
		return fmt.Errorf("%s's model refused to answer. Try other words.", s.program.Label)
	case sdk.StopReasonCancelled:
		return wording.CutShort(s.program.Label)
	}
	return nil
}

// compactor is a session whose agent may have a command for compaction.
type compactor struct{ *session }

func (s compactor) Compact(ctx context.Context) error {
	command := cmp.Or(s.commands.firstOf("compact", "compress"), s.preset.compact)
	if command == "" {
		return fmt.Errorf("%s has no command for compaction.", s.program.Label)
	}
	s.host.Emit(event.Compaction{Phase: event.CompactionStarted, Manual: true})
	err := s.prompt(ctx, []sdk.ContentBlock{sdk.TextBlock("/" + command)}, true, "") // the summary streams like an answer
	s.host.Emit(wording.Compacted(err))
	return err
}
