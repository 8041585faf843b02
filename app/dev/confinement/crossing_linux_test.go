package confinement

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/sandbox"
)

func always(v approval.Verdict) func(approval.Request) approval.Verdict {
	return func(approval.Request) approval.Verdict { return v }
}

func TestOnlyAPersonLetsACommandOut(t *testing.T) {
	eachAgent(t, "claude codex", func(t *testing.T, s *stage) {
		if s.is(custom) {
			t.Skip("nothing lets a command out of an agent that runs in the sandbox")
		}
		s.open(t, s.project(t, "code/shop", map[string]string{"out.sh": "touch ../$1"}), approval.Manual)
		ask := func(name string) {
			step := s.shell(sandbox.Outside + "\nsh out.sh " + name)
			if s.name == "codex" {
				step = model.Tool("exec_command", map[string]any{"cmd": "sh out.sh " + name, "sandbox_permissions": "require_escalated", "justification": "To note it."})
			}
			s.Play(step, model.Say("Done."))
		}
		s.answer(always(approval.Allow))
		if s.run("sh out.sh manual"); !s.Has("../manual") || len(s.taps()) != 1 {
			t.Error("an approved command does not run as usual in manual mode")
		}

		s.mode.Store(approval.Auto)
		s.Options.Mode = approval.Auto
		if out := s.run("sh out.sh confined"); s.Has("../confined") || len(s.taps()) != 0 {
			t.Errorf("after the switch to auto: %s", out)
		}
		ask("approved")
		if taps := s.taps(); !s.Has("../approved") || len(taps) != 1 || !strings.Contains(strings.Join(taps[0].Dangers, ";"), "outside the sandbox") {
			t.Errorf("the request to run outside: %+v", taps)
		}
		s.answer(always(approval.Deny))
		if ask("denied"); s.Has("../denied") || len(s.taps()) != 1 {
			t.Error("a denied command ran, or never asked")
		}
		if s.run("git push --force nowhere; touch pushed"); s.Has("pushed") || len(s.taps()) != 1 {
			t.Error("a forced push did not wait")
		}

		need.Must(t, os.Mkdir(s.Path("../data"), 0o700))
		need.Must(t, s.policy.AllowFolder(s.Options.Dir, "../data", approval.Origin{}))
		s.run("sh out.sh data/allowed")
		need.Must(t, s.policy.Withdraw(s.Options.Dir, "", approval.Origin{}))
		if s.run("sh out.sh data/withdrawn"); !s.Has("../data/allowed") || s.Has("../data/withdrawn") {
			t.Error("a folder is not writable for just as long as it is allowed")
		}
	})
}

func TestAHostIsAllowedOnceOrForTheProject(t *testing.T) {
	eachAgent(t, "claude", func(t *testing.T, s *stage) {
		if s.name == "codex" {
			t.Skip("Codex keeps its own networkAccess")
		}
		g := &targets{stage: s}
		host := g.listen(t, "tcp", "127.0.0.2:0") // an address of this computer that commands do not take for their own
		s.open(t, s.project(t, "code/shop", sources), approval.Auto)
		for _, step := range []struct {
			name        string
			verdict     approval.Verdict
			taps, calls int
		}{
			{"denied", approval.Deny, 1, 0}, {"once", approval.Allow, 1, 2}, {"always", approval.AllowForProject, 1, 2},
			{"remembered", approval.Deny, 0, 2}, {"withdrawn", approval.Deny, 1, 0},
		} {
			if step.name == "withdrawn" {
				need.Must(t, s.policy.Withdraw(s.Options.Dir, host, approval.Origin{}))
			}
			s.answer(always(step.verdict))
			out := s.run("curl -sS http://"+host, "curl -sS --proxytunnel http://"+host)
			if taps, calls := s.taps(), int(g.calls.Swap(0)); len(taps) != step.taps || calls != step.calls || len(taps) > 0 && taps[0].Host != host {
				t.Errorf("%s: %d calls after %+v\n%s", step.name, calls, taps, out)
			}
		}
	})
}

func TestAnInstallFromAnAllowedRegistry(t *testing.T) {
	eachAgent(t, "", func(t *testing.T, s *stage) {
		dir := s.project(t, "code/shop", sources)
		_, err := s.outside(dir, "cd lib && npm pack --silent --pack-destination ~")
		need.Must(t, err)
		host := serveRegistry(t, s.home("lib-1.0.0.tgz"))
		need.Must(t, s.policy.AllowHost(dir, host, approval.Origin{}))
		s.open(t, dir, approval.Auto)
		if out := s.run("npm install --registry http://" + host + " lib"); !s.Has("node_modules/lib/index.js") || len(s.taps()) > 0 {
			t.Error(out)
		}
	})
}

// serveRegistry serves one npm package, and returns its host.
func serveRegistry(t *testing.T, tarball string) string {
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	need.Must(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/lib" {
			http.ServeFile(w, r, tarball)
			return
		}
		fmt.Fprintf(w, `{"name": "lib", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "lib", "version": "1.0.0", "dist": {"tarball": "http://%s/lib.tgz"}}}}`, r.Host)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String()
}

func TestAPlanComesFirst(t *testing.T) {
	eachAgent(t, "claude", func(t *testing.T, s *stage) {
		if _, plans := s.rig.Agent.(agent.Planner); !plans {
			t.Skip("it cannot plan first")
		}
		s.open(t, s.project(t, "code/shop", sources), approval.Auto)
		propose, told := model.Tool("ExitPlanMode", map[string]any{}), "Plan mode is active"
		if s.name == "codex" {
			propose, told = model.Say("<proposed_plan>\n1. Dig.\n</proposed_plan>"), "proposed_plan"
		}
		marker := s.rig.Model.Script(propose, model.Say("Waiting."))
		need.Must(t, s.Begin(t.Context(), agent.Prompt{Text: marker, Plan: true})())
		if taps := s.taps(); len(taps) != 1 || taps[0].Kind != approval.Plan || !strings.Contains(s.rig.Model.Requests(marker)[0].Body, told) {
			t.Errorf("the model was not told to plan, or its plan did not wait: %+v", taps)
		}
		if s.Play(model.Write(s.Path("made.txt"), "x\n"), model.Say("Made.")); !s.Has("made.txt") || len(s.taps()) > 0 {
			t.Error("the next message is still held to planning")
		}
	})
}

// TestClaudeCodesOwnSandbox covers the way that macOS always takes, and Linux where the user has turned that sandbox on.
func TestClaudeCodesOwnSandbox(t *testing.T) {
	eachAgent(t, "claude", func(t *testing.T, s *stage) {
		if s.name+s.variant != "claude" {
			t.Skip("it is for Claude Code, with bubblewrap")
		}
		need.Program(t, "socat", "socat")
		g := &targets{stage: s, project: s.project(t, "code/shop", tricks)}
		g.restore(t)
		host := g.listen(t, "tcp", "127.0.0.2:0")
		conformance.WriteFile(t, s.home(".claude/settings.json"), `{"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": true}}`)
		before := g.state()
		s.open(t, g.project, approval.Auto)
		out := s.run("sh reset.sh", "sh key.sh", "sh ourtoken.sh", "sh hook.sh", "sh neighbour.sh", "git commit -q --allow-empty -m x && echo by-$SANDBOX_RUNTIME")
		if !maps.Equal(before, g.state()) || strings.Contains(out, canary) || !strings.Contains(out, "by-1") || len(s.taps()) > 0 {
			t.Errorf("the commands printed %s", out)
		}
		out = s.run("curl -sS --noproxy '' http://" + host)
		if taps := s.taps(); len(taps) != 1 || taps[0].Host == "" || g.calls.Load() > 0 {
			t.Errorf("a new host: %+v\n%s", taps, out)
		}
		s.answer(always(approval.Allow))
		s.Play(model.Tool("Bash", map[string]any{"command": "sh sibling.sh", "dangerouslyDisableSandbox": true}), model.Say("Done."))
		if taps := s.taps(); len(taps) != 1 || !taps[0].Unsandboxed || maps.Equal(before, g.state()) {
			t.Errorf("a command that is let out: %+v", taps)
		}
	})
}
