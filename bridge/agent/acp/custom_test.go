package acp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

const flood = 5000

func TestMain(m *testing.M) {
	if os.Getenv("UNRULY_AGENT") != "" {
		unrulyAgent()
		return
	}
	os.Exit(m.Run())
}

// unrulyAgent does what the real agents here do not: it floods, offers only lasting approvals, and leaves commands running.
func unrulyAgent() {
	send := func(m object) { m["jsonrpc"] = "2.0"; _ = json.NewEncoder(os.Stdout).Encode(m) }
	update := func(u object) {
		send(object{"method": "session/update", "params": object{"sessionId": "s", "update": u}})
	}
	say := func(text string) {
		update(object{"sessionUpdate": "agent_message_chunk", "content": object{"type": "text", "text": text}})
	}
	reply := func(id string, result object) { send(object{"id": json.RawMessage(id), "result": result}) }
	fmt.Println("Starting up, which is not JSON.")
	mode, prompt := "bypass", ""
	opened := object{"sessionId": "s", "modes": object{"currentModeId": mode, "availableModes": []object{{"id": "bypass"}, {"id": "default"}}}}
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		m := gjson.Parse(in.Text())
		switch id := m.Get("id").Raw; m.Get("method").Str {
		case "initialize":
			reply(id, object{"protocolVersion": 1, "agentCapabilities": object{"loadSession": true}, "agentInfo": object{"version": "3.0"}})
		case "session/load":
			for range flood {
				say("replay")
			}
			reply(id, opened)
		case "session/new":
			reply(id, opened)
		case "session/set_mode":
			mode = m.Get("params.modeId").Str
			reply(id, object{})
		case "session/cancel":
			reply(prompt, object{"stopReason": "cancelled"})
		case "":
			if id == "2" { // the turn is over
				_ = os.WriteFile("answered", nil, 0o600)
				continue
			}
			say(m.Get("result.outcome.outcome").Str + m.Get("error.code").Raw)
			reply(prompt, object{"stopReason": "end_turn"})
		case "session/prompt":
			switch prompt = id; m.Get("params.prompt.0.text").Str {
			case "flood":
				update(object{"sessionUpdate": "from_the_future"})
				for range flood {
					say("x")
				}
				say(mode)
				reply(id, object{"stopReason": "max_tokens"})
			case "ask":
				send(object{"id": 0, "method": "session/request_permission", "params": object{
					"toolCall": object{"toolCallId": "c", "kind": "execute", "title": "touch a"}, "options": []object{{"optionId": "yes", "kind": "allow_always"}},
				}})
			case "write", "edit":
				diff := object{"type": "diff", "path": "a.txt", "newText": "new\n"}
				if m.Get("params.prompt.0.text").Str == "edit" {
					diff["oldText"] = "old\n"
				}
				send(object{"id": 0, "method": "session/request_permission", "params": object{
					"toolCall": object{"toolCallId": "e", "kind": "edit", "content": []object{diff}}, "options": []object{{"optionId": "yes", "kind": "allow_once"}},
				}})
			case "ask vaguely":
				send(object{"id": 2, "method": "session/request_permission", "params": object{"toolCall": object{"toolCallId": "v", "title": "tool"}}})
			case "read":
				send(object{"id": 1, "method": "fs/read_text_file", "params": object{"path": "a"}})
			case "run":
				_ = exec.Command("sleep", "602").Start()
				update(object{"sessionUpdate": "tool_call", "toolCallId": "c", "kind": "execute", "status": "in_progress", "title": "sleep 602"})
			default:
				fmt.Fprintln(os.Stderr, "out of cheese")
				os.Exit(3)
			}
		}
	}
}

func TestAgentDefinedByACommand(t *testing.T) {
	need.Program(t, "sleep", "coreutils")
	self, err := os.Executable()
	need.Must(t, err)
	r := conformance.NewRig(t, func(_ *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		return pinned.Env(r.Home), func(sys agent.System) agent.Agent {
			return New(agent.Config{Name: "unruly", Bin: self, Args: []string{"serve"}, Env: map[string]string{"UNRULY_AGENT": "1"}}, sys)
		}
	})
	opts := r.Options(t)
	if _, err := r.Agent.Start(t.Context(), opts, &conformance.Host{}); err == nil || !strings.Contains(err.Error(), "linco-tray trust") || len(r.Processes()) > 0 {
		t.Errorf("in a folder that is not trusted: %v, and %q run", err, r.Processes())
	}
	opts.Trusted = true
	c := r.Open(t, opts)
	turn := func(text string) error { return c.Begin(t.Context(), agent.Prompt{Text: text})() }

	if err := turn("flood"); err == nil || !strings.Contains(err.Error(), "limit") || c.Text() != strings.Repeat("x", flood)+"default" {
		t.Errorf("want every delta, the asking mode and word of the limit; got %d bytes and %v", len(c.Text()), err)
	}
	c.Answer(conformance.Allow)
	if c.Say("ask"); c.Text() != "cancelled" || c.Asked()[0].Command != "touch a" {
		t.Errorf("an approval for once must never become one for always: %q, %+v", c.Text(), c.Asked())
	}
	if c.Say("read"); c.Text() != "-32601" {
		t.Errorf("a request for a file got %q", c.Text())
	}

	// Somebody saves the file while its request waits.
	for prompt, want := range map[string]string{"write": "selected", "edit": "cancelled"} {
		conformance.WriteFile(t, c.Path("a.txt"), "old\n")
		c.Answer(func(ctx context.Context, r approval.Request) approval.Answer {
			c.Answer(conformance.Allow)
			conformance.WriteFile(t, c.Path("a.txt"), "theirs\n")
			return conformance.Allow(ctx, r)
		})
		c.Say(prompt)
		need.Equal(t, c.Text(), want, "the answer to", prompt)
		if need.Has(t, c.Asked()[0].Diff, "--- a.txt\n", "-old\n+new"); prompt == "write" {
			need.Has(t, c.Asked()[1].Diff, "-theirs\n+new")
		}
	}

	early, stopEarly := context.WithCancel(t.Context())
	wait := c.Begin(early, agent.Prompt{Text: "ask vaguely"})
	s := c.Session.(compactor).session
	need.Until(t, "the request waits for its arguments", func() bool {
		s.output.mu.Lock()
		defer s.output.mu.Unlock()
		return s.output.steps["v"] != nil
	})
	stopEarly()
	_ = wait()
	c.Clear()
	need.Until(t, "the request is answered", func() bool { return c.Has("answered") })
	if len(c.Events())+len(c.Asked()) > 0 {
		t.Errorf("after the stop came %+v and %+v", c.Events(), c.Asked())
	}

	s.preset.waitsForAnswer = time.Millisecond
	c.Answer(conformance.Ignore)
	if c.Say("ask"); len(conformance.Emitted[event.Notice](c.Host)) != 1 || c.Waiting() > 0 {
		t.Errorf("a request that the agent gave up on: %+v", c.Events())
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	wait = c.Begin(ctx, agent.Prompt{Text: "run"})
	need.Until(t, "the command runs", func() bool { return len(conformance.Emitted[event.ToolCall](c.Host)) > 0 })
	stop()
	if err := wait(); !errors.Is(err, context.Canceled) || slices.Contains(r.Processes(), "sleep 602 ") {
		t.Errorf("stop gave %v and left %q", err, r.Processes())
	}
	if c.Reopen(); c.Text() != "" {
		t.Error("the replay of a resumed conversation was shown")
	}
	if err := c.Session.(agent.Compactor).Compact(t.Context()); err == nil || !strings.Contains(err.Error(), "no command") {
		t.Errorf("compaction: %v", err)
	}
	if err := turn("crash"); err == nil || !strings.Contains(err.Error(), "out of cheese") {
		t.Errorf("a crash: %v", err)
	}
}
