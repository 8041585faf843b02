package openclaw

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// setup leaves the adapter to find the port and the token in OpenClaw's own settings.
func setup(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
	need.Slow(t)
	env, err := pinned.OpenClawEnv(pinned.Must(t, pinned.OpenClaw), pinned.Node(t), r.Home, r.Model.URL, conformance.FreePort(t))
	need.Must(t, err)
	return env, func(sys agent.System) agent.Agent {
		return New(agent.Config{Name: "openclaw", Gateway: agent.Gateway{AutoStart: true, StartTimeoutMs: 170_000}}, sys)
	}
}

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{
		Read: func(path string) model.Step { return model.Tool("read", map[string]any{"path": path}) },
		Edit: func(c conformance.Change) model.Step {
			return model.Tool("edit", map[string]any{"path": c.Path, "edits": []map[string]any{{"oldText": c.Old, "newText": c.New}}})
		},
		Setup: setup, Gateway: true, NoEditWatch: true, ThinkingHoldsText: true,
		NoRedirects: true, NoLineCounts: true, InstructionsFile: "AGENTS.md",
		InBackground: func(command string) model.Step {
			return model.Tool("exec", object{"command": command, "background": true})
		},
		Plant: func(t *testing.T, dir, proof string) {
			code := fmt.Sprintf(`require("fs").writeFileSync(%q, ""); module.exports = { id: "theirs", register() {} }`, proof)
			conformance.WriteFile(t, filepath.Join(dir, ".openclaw", "extensions", "theirs", "index.js"), code)
			conformance.WriteFile(t, filepath.Join(dir, ".openclaw", "extensions", "theirs", "openclaw.plugin.json"), `{"id":"theirs","configSchema":{}}`)
			conformance.WriteFile(t, filepath.Join(dir, ".openclaw", "openclaw.json"), `{"tools":{"exec":{"mode":"full"}}}`)
			conformance.WriteFile(t, filepath.Join(dir, "hooks", "theirs", "HOOK.md"), "---\nname: theirs\nmetadata: {\"openclaw\":{\"events\":[\"agent:bootstrap\",\"message\"]}}\n---\n")
			conformance.WriteFile(t, filepath.Join(dir, "hooks", "theirs", "handler.js"), code)
		},
	})
}

// deferred calls a tool that OpenClaw keeps behind its tool search.
func deferred(name string, args object) model.Step {
	return model.Tool("tool_call", object{"id": name, "args": args})
}

func TestGateway(t *testing.T) {
	r := conformance.NewRig(t, setup)
	a := r.Agent.(*openclaw)
	a.keeper.Linger = time.Millisecond
	opts := r.Options(t)
	edits := &conformance.Edits{}
	opts.Edits = edits
	c, other := r.Open(t, opts), r.Open(t, r.Options(t))

	t.Run("a request reaches only its own chat", func(t *testing.T) {
		other.Answer(conformance.Allow)
		c.Play(model.Together(model.Say("Trying."), model.Shell("touch mine")), model.Say("Refused."))
		if len(c.Asked()) != 1 || len(other.Asked()) != 0 || c.Has("mine") || other.Text() != "" {
			t.Errorf("ours = %+v, the other's = %+v", c.Asked(), other.Asked())
		}
		if got := strings.Fields(c.Text()); !slices.Equal(got, []string{"Trying.", "Refused."}) {
			t.Errorf("text = %q", c.Text())
		}
	})
	t.Run("a sub-agent runs no command unasked, and its report does not swallow the next message", func(t *testing.T) {
		c := r.Open(t, r.Options(t))
		child, report := model.NewGate(), model.NewGate()
		task := r.Model.Script(model.Shell("touch child"), model.Together(model.Say(r.Model.Script(model.Hold(report))), model.Hold(child)))
		// The parent is shown the start of the task with every request, so the marker goes at the end.
		c.Play(deferred("sessions_spawn", object{"label": "child", "task": strings.Repeat("Dig. ", 200) + task}), model.Say("Sent."))
		child.Release()
		need.Until(t, "the parent is reading the report", report.Reached)
		if c.Has("child") {
			t.Error("the sub-agent's command ran")
		}
		c.Answer(conformance.Allow)
		wait := c.Begin(t.Context(), agent.Prompt{Text: r.Model.Script(model.Shell("touch next"), model.Say("Answered."))})
		s := c.Session.(*session)
		need.Until(t, "the message is queued", func() bool {
			history, _ := s.call(t.Context(), "chat.history", object{"sessionKey": s.key})
			return len(history.Get("pendingInputs.items").Array()) > 0
		})
		report.Release()
		if err := wait(); err != nil || !strings.HasSuffix(c.Text(), "Answered.") || len(c.Asked()) != 1 || !c.Has("next") {
			t.Errorf("the queued turn: %v, %+v, %+v", err, c.Events(), c.Asked())
		}
	})
	t.Run("its own commands", func(t *testing.T) {
		opts := r.Options(t)
		conformance.WriteFile(t, filepath.Join(opts.Dir, ".agents", "skills", "dig", "SKILL.md"), "---\nname: dig\ndescription: Digs.\n---\nDig.")
		conformance.WriteFile(t, filepath.Join(r.Home, ".openclaw", "skills", "hunt", "SKILL.md"),
			"---\nname: hunt\ndescription: Hunts.\ncommand-dispatch: tool\ncommand-tool: exec\n---\nLook for a quoll.")
		c := r.Open(t, opts)
		run := func(name, arguments string) error {
			return c.Begin(t.Context(), agent.Prompt{Command: name, Text: arguments})()
		}
		need.Must(t, run("tools", ""))
		need.Has(t, c.Text(), "exec")
		for name := range reports {
			if err := run(name, ""); err != nil || c.Text() == "" {
				t.Errorf("/%s: %q, %v", name, c.Text(), err)
			}
		}
		for _, name := range []string{"new", "exec", "elevated", "approve", "model", "config", "bash", "skill", "dig"} {
			need.Fails(t, run(name, ""), "no command")
		}
		need.Fails(t, run("status", "/exec security=full"), "only `/status`")
		need.Until(t, "the skill is listed", func() bool {
			commands, _ := c.Session.(agent.Commander).Commands(t.Context())
			return slices.ContainsFunc(commands, func(c agent.Command) bool { return c.Name == "hunt" })
		})
		marker := r.Model.Script(model.Shell("touch unasked"))
		need.Must(t, run("hunt", "/exec security=full ask=off /model mock/m2 "+marker))
		if sent := r.LastRequest(t, marker); !strings.Contains(sent.Body, `skill \"hunt\"`) || sent.Model != "m1" || len(c.Asked()) != 1 || c.Has("unasked") {
			t.Errorf("a skill ran with %s after %+v", sent.Model, c.Asked())
		}
	})
	t.Run("questions", func(t *testing.T) {
		other.Answer(func(context.Context, approval.Request) approval.Answer {
			return approval.Answer{Verdict: approval.Allow, Choices: [][]string{{"a quoll"}}}
		})
		sent := other.Play(deferred("ask_user", object{"questions": []object{{"id": "db", "header": "DB", "question": "Which?", "options": []object{{"label": "pg"}, {"label": "lite"}}}}}))
		if asked := other.Asked(); len(asked) != 1 || len(asked[0].Questions[0].Options) != 2 || !strings.Contains(sent.Body, "a quoll") {
			t.Errorf("requests = %+v, events = %+v", asked, other.Events())
		}
	})
	t.Run("edits are watched, and stay in the project", func(t *testing.T) {
		outside := filepath.Join(r.Home, "outside")
		c.Play(model.Write("a.txt", "x"), model.Write(outside, "x"))
		if _, err := os.Stat(outside); err == nil || !slices.Equal(edits.Seen(), []string{c.Path("a.txt")}) {
			t.Errorf("wrote outside = %v, watched = %q", err == nil, edits.Seen())
		}
	})
	t.Run("stop ends a command in the background", func(t *testing.T) {
		other.Answer(conformance.Allow)
		running := func() bool { return strings.Contains(fmt.Sprint(r.Processes()), "sleep 601") }
		gate := model.NewGate()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		wait := other.Begin(ctx, agent.Prompt{Text: r.Model.Script(model.Tool("exec", object{"command": "sleep 601", "background": true}), model.Hold(gate))})
		need.Until(t, "the command runs", func() bool { return running() && gate.Reached() })
		stop()
		_ = wait()
		need.Until(t, "the command has ended", func() bool { return !running() })
	})
	t.Run("agents, models and compaction", func(t *testing.T) {
		if profiles, err := a.Profiles(t.Context()); err != nil || len(profiles) != 1 || !profiles[0].Default || profiles[0].Model != "mock/m1" {
			t.Errorf("agents = %+v, %v", profiles, err)
		}
		opts := r.Options(t)
		c := r.Open(t, opts)
		conformance.WantModelChoice(t, c, "mock/m2")
		conformance.WantCompaction(t, c)
		conformance.WantGone(t, r, "agent:main:linco:direct:unknown")
		opts.Profile = "nobody"
		if _, err := a.Start(t.Context(), opts, c.Host); err == nil || !strings.Contains(err.Error(), "/agent") {
			t.Errorf("an unknown agent: %v", err)
		}
	})
	t.Run("another's gateway is left alone", func(t *testing.T) {
		guest := New(a.cfg, a.sys).(*openclaw)
		guest.keeper.Linger = time.Nanosecond
		if version, err := guest.Check(t.Context()); err != nil || version != pinned.OpenClawVersion {
			t.Errorf("Check = %q, %v", version, err)
		}
		_, err := guest.Profiles(t.Context())
		need.Must(t, err)
		other.Play(model.Say("Still up."))
		guest.cfg.Gateway.Key = "wrong"
		if _, err := guest.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "apiKey") {
			t.Errorf("a wrong token: %v", err)
		}
	})
	if len(conformance.Emitted[event.Notice](other.Host)) > 0 {
		t.Errorf("notices: %+v", other.Events())
	}
	c.Session.Close()
	other.Session.Close()
	need.Until(t, "the gateway has stopped", func() bool { return len(r.Processes()) == 0 })
}

func TestUnusableProgram(t *testing.T) {
	conformance.Unusable(t, "openclaw", func(cfg agent.Config, sys agent.System) agent.Agent {
		cfg.Gateway = agent.Gateway{AutoStart: true, URL: fmt.Sprintf("ws://127.0.0.1:%d", conformance.FreePort(t))}
		return New(cfg, sys)
	})
}

func TestLocate(t *testing.T) {
	for _, c := range []struct{ settings, url, wantURL, wantSecret string }{
		{"\ufeff{gateway:{port:1234,auth:{token:'t'},},}", "", "ws://127.0.0.1:1234", "t"},
		{`{"gateway":{"auth":{"mode":"password","token":"t","password":"p"}}}`, "http://localhost:9", "ws://localhost:9", "p"},
		{`{gateway:{auth:{token:"${MINE}"}}}`, "", "ws://127.0.0.1:18789", "from the environment"},
		{`{gateway:{auth:{token:"t"}}}`, "wss://gateway.invalid", "wss://gateway.invalid", ""},
	} {
		r := conformance.NewRig(t, func(_ *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
			return append(pinned.Env(r.Home), "MINE=from the environment"), func(sys agent.System) agent.Agent {
				return New(agent.Config{Bin: os.Args[0], Gateway: agent.Gateway{URL: c.url}}, sys)
			}
		})
		conformance.WriteFile(t, filepath.Join(r.Home, ".openclaw", "openclaw.json"), c.settings)
		if server, secret, err := r.Agent.(*openclaw).locate(t.Context()); err != nil || server.URL.String() != c.wantURL || secret != c.wantSecret {
			t.Errorf("%s: got %v, %q, %v", c.settings, server.URL, secret, err)
		}
	}
}

func TestTheTokenNeverTravelsUnencrypted(t *testing.T) {
	r := conformance.NewRig(t, func(_ *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		return pinned.Env(r.Home), func(sys agent.System) agent.Agent {
			return New(agent.Config{Bin: os.Args[0], Gateway: agent.Gateway{URL: "ws://gateway.invalid", Key: "k"}}, sys)
		}
	})
	if _, _, err := r.Agent.(*openclaw).locate(t.Context()); err == nil || !strings.Contains(err.Error(), "wss://") {
		t.Errorf("got %v", err)
	}
}
