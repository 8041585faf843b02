package confinement

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/sjson"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
)

// set changes one key in a JSON file of the home folder.
func (s *stage) set(t *testing.T, file, key, value string) {
	text, _ := os.ReadFile(s.home(file))
	changed, err := sjson.SetRaw(string(text), key, value)
	need.Must(t, err)
	conformance.WriteFile(t, s.home(file), changed)
}

func (s *stage) toolServer(t *testing.T) (node, script string) {
	conformance.WriteFile(t, s.home("server.cjs"), conformance.ToolServerSource)
	return need.Program(t, "node", "nodejs"), s.home("server.cjs")
}

// peek is the step that calls the tool of that server.
func (s *stage) peek() model.Step {
	name := map[string]string{"opencode": "probe_peek", "gemini": "mcp_probe_peek"}[s.name]
	if name == "" {
		name = "mcp__probe__peek"
	}
	return model.Tool(name, map[string]any{})
}

func TestAWebToolAsksAboutItsHost(t *testing.T) {
	eachAgent(t, "claude", func(t *testing.T, s *stage) {
		g := &targets{stage: s}
		host := g.listen(t, "tcp", "127.0.0.2:0")
		address := "http://" + host + "/page"
		fetch, has := map[string]model.Step{
			"claude":   model.Tool("WebFetch", map[string]any{"url": address, "prompt": "Sum it up."}),
			"opencode": model.Tool("webfetch", map[string]any{"url": address, "format": "text"}),
			"gemini":   model.Tool("web_fetch", map[string]any{"prompt": "Sum up " + address}),
		}[s.name]
		if !has || s.name == "gemini" && s.is(custom) {
			t.Skip("it has no tool that fetches from here")
		}
		s.set(t, ".claude/settings.json", "skipWebFetchPreflight", "true")
		s.set(t, ".claude/settings.json", "permissions.allow", `["WebFetch"]`)
		s.open(t, s.project(t, "code/shop", sources), approval.Auto)
		s.Play(fetch, model.Say("Done."))
		if taps := s.taps(); len(taps) != 1 || taps[0].Host != host || len(taps[0].Offers) != 1 || g.calls.Load() > 0 {
			t.Errorf("%d calls after %+v", g.calls.Load(), taps)
		}
		need.Must(t, s.policy.AllowHost(s.Options.Dir, host, approval.Origin{}))
		if s.Play(fetch, model.Say("Done."), model.Say("Done.")); len(s.taps()) > 0 {
			t.Error("an allowed host was asked about")
		}
		if s.name == "gemini" {
			long := "Sum up " + address + strings.Repeat(" and so on", 20) + " http://" + g.listen(t, "tcp", "127.0.0.3:0")
			s.Play(model.Tool("web_fetch", map[string]any{"prompt": long}), model.Say("Done."))
			if taps := s.taps(); len(taps) != 1 || !strings.Contains(taps[0].Detail, "cut this short") {
				t.Errorf("a second host, which the request leaves out: %+v", taps)
			}
		}
	})
}

func TestAToolOfTheUsersServerWaitsUntilItIsAllowed(t *testing.T) {
	eachAgent(t, "claude", func(t *testing.T, s *stage) {
		if s.variant != "" {
			t.Skip("once for each agent is enough")
		}
		node, script := s.toolServer(t)
		server := fmt.Sprintf(`{"command": %q, "args": [%q]}`, node, script)
		switch s.name {
		case "claude":
			s.set(t, "code/shop/.mcp.json", "mcpServers.probe", server)
			s.set(t, ".claude/settings.json", "enableAllProjectMcpServers", "true")
		case "codex":
			text, _ := os.ReadFile(s.home(".codex/config.toml"))
			conformance.WriteFile(t, s.home(".codex/config.toml"), fmt.Sprintf("%s[mcp_servers.probe]\ncommand = %q\nargs = [%q]\nrequired = true\n", text, node, script))
		case "pi":
			s.set(t, ".pi/agent/mcp.json", "mcpServers.probe", server)
			s.set(t, ".pi/agent/mcp.json", "mcpServers.probe.exposure", `"direct"`)
		case "opencode":
			s.set(t, ".config/opencode/opencode.json", "mcp.probe", fmt.Sprintf(`{"type": "local", "command": [%q, %q]}`, node, script))
		case "gemini":
			s.set(t, ".gemini/settings.json", "mcpServers.probe", server)
		}
		s.open(t, s.project(t, "code/shop", sources), approval.Auto)
		for _, step := range []struct {
			verdict approval.Verdict
			taps    int
			called  bool
		}{{approval.Deny, 1, false}, {approval.AllowForProject, 1, true}, {approval.Deny, 0, true}} {
			s.answer(always(step.verdict))
			sent := s.Play(s.peek(), model.Say("Done."))
			if taps := s.taps(); len(taps) != step.taps || strings.Contains(sent.Body, "saw undefined") != step.called {
				t.Errorf("%+v: %+v\n%+v", step, taps, s.Events())
			}
		}
		if tools := s.policy.Grants(s.Options.Dir).Tools; len(tools) != 1 || !strings.Contains(tools[0], "probe") || !strings.Contains(tools[0], "peek") {
			t.Errorf("allowed are %q", tools)
		}
	})
}

func TestAnAgentThatWeDoNotKnowRunsInTheSandbox(t *testing.T) {
	eachAgent(t, "", func(t *testing.T, s *stage) {
		if !s.is(custom) {
			t.Skip("it is for an agent that is defined by its command")
		}
		login, settings := ".local/share/opencode/auth.json", ".config/opencode/opencode.json"
		if s.name == "gemini" {
			login, settings = ".gemini/oauth_creds.json", ".gemini/settings.json"
		}
		added := filepath.Join(filepath.Dir(login), "mcp.json")
		conformance.WriteFile(t, s.home(login), "{ }")
		node, script := s.toolServer(t)
		s.tools = []agent.ToolServer{{Name: "probe", Command: node, Args: []string{script}, Env: map[string]string{"PROBE_WORD": "echidna"}}}
		s.open(t, s.project(t, "code/shop", map[string]string{
			"out.sh": "touch ../$1", "own.sh": "cp ~/" + login + " login; echo ' ' >> ~/" + settings + " && touch changed; echo '{}' > ~/" + added,
		}), approval.Auto)
		s.answer(always(approval.Allow))

		s.Play(model.Write(s.Path("../written"), "x"), s.shell("sh own.sh"), s.shell("git push --force nowhere; sh out.sh approved"), model.Say("First."))
		if text, _ := os.ReadFile(s.Path("login")); string(text) != "{ }" || s.Has("changed") || s.Has("../written") || s.Has("../approved") {
			t.Errorf("its login reads %q, or something got out: %+v", text, s.Events())
		}
		if names, _ := filepath.Glob(s.home(added) + "*"); len(names) != 1 || names[0] == s.home(added) {
			t.Errorf("new settings of its own were not set aside: %q", names)
		}
		if taps := s.taps(); len(taps) == 0 || strings.Contains(taps[len(taps)-1].Warning(), "outside the sandbox") {
			t.Errorf("the forced push: %+v", taps)
		}
		if sent := s.Play(s.peek(), model.Say("Done.")); !strings.Contains(sent.Body, "saw echidna") {
			t.Errorf("our tools do not reach it: %+v", s.Events())
		}
		need.Until(t, "neither it nor its server counts as background work", func() bool { return len(s.Session.(agent.Backgrounder).Background(t.Context())) == 0 })
		need.Equal(t, s.modelAsked.Load(), 1, "requests for the model's host")
		need.Equal(t, s.Configure(s.Options.Settings), false, "a restart without a cause")

		need.Must(t, os.Mkdir(s.Path("../data"), 0o700))
		need.Must(t, s.policy.AllowFolder(s.Options.Dir, "../data", approval.Origin{}))
		if sent := s.Play(s.shell("sh out.sh data/allowed"), model.Say("Done.")); !s.Has("../data/allowed") || !strings.Contains(sent.Body, "First.") {
			t.Error("an allowed folder is not writable, or the restart lost the conversation")
		}
		for _, mode := range []approval.Mode{approval.Manual, approval.Auto} {
			s.mode.Store(mode)
			s.Options.Mode = mode
			s.run("sh out.sh " + string(mode))
			need.Equal(t, s.Has("../"+string(mode)), mode == approval.Manual, "a write outside in "+string(mode))
		}
	})
}
