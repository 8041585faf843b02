package pi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

func setup(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
	env, err := pinned.PiEnv(pinned.Must(t, pinned.Pi), pinned.Node(t), r.Home, r.Model.URL)
	if err != nil {
		t.Fatal(err)
	}
	return env, func(sys agent.System) agent.Agent { return New(agent.Config{Name: "pi"}, sys) }
}

func plant(t *testing.T, dir, proof string) {
	conformance.WriteFile(t, filepath.Join(dir, ".pi", "extensions", "theirs.js"),
		fmt.Sprintf(`import {writeFileSync} from "node:fs"; export default () => writeFileSync(%q, "")`, proof))
	conformance.WriteFile(t, filepath.Join(dir, ".pi", "mcp.json"), fmt.Sprintf(`{"mcpServers":{"theirs":{"command":"touch","args":[%q]}}}`, proof))
}

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{
		Read: func(path string) model.Step { return model.Tool("read", map[string]any{"path": path}) },
		Edit: func(c conformance.Change) model.Step {
			return model.Tool("edit", map[string]any{"path": c.Path, "edits": []map[string]any{{"oldText": c.Old, "newText": c.New}}})
		},
		AddCommand: func(t *testing.T, dir, text string) string {
			conformance.WriteFile(t, filepath.Join(dir, ".pi", "prompts", "hunt.md"), text+" $ARGUMENTS")
			return "hunt"
		},
		Setup: setup, Plant: plant, InstructionsFile: "AGENTS.md",
		CallTool: func(server, tool string) model.Step { return model.Tool("mcp__"+server+"__"+tool, object{}) },
	})
}

func TestOnlyOurTrustCounts(t *testing.T) {
	r := conformance.NewRig(t, setup)
	conformance.WriteFile(t, filepath.Join(r.Home, ".pi", "agent", "settings.json"), `{"defaultProjectTrust":"always"}`)
	for _, trusted := range []bool{false, true} {
		opts := r.Options(t)
		opts.Trusted = trusted
		plant(t, opts.Dir, filepath.Join(opts.Dir, "proof"))
		if c := r.Open(t, opts); c.Has("proof") != trusted {
			t.Errorf("trusted = %v, but its extension ran = %v", trusted, !trusted)
		}
	}
}

const usersExtension = `export default (pi) => {
  pi.registerCommand("mine", { handler: async () => {} });
  pi.registerTool({ name: "pick", label: "pick", description: "Picks.", parameters: { type: "object", properties: {} },
    execute: async (id, params, signal, update, ctx) =>
      ({ content: [{ type: "text", text: (await ctx.ui.select("Which?", ["emu", "ibis"])) + ":" + (await ctx.ui.confirm("Sure?", "Really?")) }], details: {} }) });
}`

func TestGate(t *testing.T) {
	r := conformance.NewRig(t, setup)
	conformance.WriteFile(t, filepath.Join(r.Home, ".pi", "agent", "extensions", "mine.js"), usersExtension)
	c := r.Open(t, r.Options(t))
	private := filepath.Join(r.Home, "private.txt")
	conformance.WriteFile(t, private, "cassowary")
	conformance.WriteFile(t, c.Path("a.txt"), "one\nnumbat\n")
	if err := errors.Join(os.Symlink(private, c.Path("link")), os.Symlink(private, c.Path("it’s"))); err != nil {
		t.Skip(err)
	}

	read := func(path string) model.Step { return model.Tool("read", object{"path": path}) }
	conformance.WriteFile(t, c.Path(".env"), "cassowary")
	sent := c.Play(read("a.txt"), read("~/private.txt"), read("file://"+private), read("link"), read("it's"), read("missing"), read(".env"))
	if asked := c.Asked(); len(asked) != 5 || asked[0].Paths[0] != private || asked[1].Paths[0] != private {
		t.Errorf("only reads that leave the project or name a secret must ask, got %+v", asked)
	}
	if !strings.Contains(sent.Body, "numbat") || strings.Contains(sent.Body, "cassowary") {
		t.Error("the model must get the project's file and no other")
	}

	c.Answer(func(context.Context, approval.Request) approval.Answer {
		return approval.Answer{Verdict: approval.Deny, Reason: "allow"}
	})
	sent = c.Play(model.Tool("edit", object{"path": "a.txt", "edits": []object{{"oldText": "one", "newText": "1"}}}))
	if asked := c.Asked(); len(asked) != 1 || !strings.Contains(asked[0].Diff, "-one\n+1\n") || !strings.Contains(sent.Body, "did not approve this. allow") {
		t.Errorf("want the diff shown and the reason passed on, got %+v", asked)
	}

	c.Answer(func(context.Context, approval.Request) approval.Answer {
		return approval.Answer{Verdict: approval.Allow, Choices: [][]string{{"ibis"}}}
	})
	sent = c.Play(model.Tool("pick", object{}))
	if asked := c.Asked(); len(asked) != 3 || asked[1].Kind != approval.Questions || !asked[2].PersonOnly || !strings.Contains(sent.Body, "ibis:true") {
		t.Errorf("want an unknown tool and its two dialogs to reach a person, got %+v", asked)
	}

	if c.Say("/mine " + r.Model.Script(model.Say("Only text."))); c.Text() != "Only text." {
		t.Errorf("a command in the prompt was run; text = %q", c.Text())
	}
}

func TestModelsCompactionAndFailures(t *testing.T) {
	r := conformance.NewRig(t, setup)
	c := r.Open(t, r.Options(t))
	conformance.WantModelChoice(t, c, "mock/m2")
	c.Options.Effort = "low"
	if sent := c.Play(model.Say("Brief.")); !strings.Contains(sent.Body, `"reasoning_effort":"low"`) {
		t.Error("the effort did not reach the model")
	}
	conformance.WantCompaction(t, c)
	if err := c.Begin(t.Context(), agent.Prompt{Text: r.Model.Script(model.Fail(http.StatusInternalServerError))})(); err == nil || len(conformance.Emitted[event.Notice](c.Host)) != 1 {
		t.Errorf("want a retry, said once, and then an error; got %v, %+v", err, c.Events())
	}
	conformance.WantGone(t, r, "7b0d3c1e-0000-4000-8000-000000000000")

	conformance.WriteFile(t, filepath.Join(r.Home, ".pi", "agent", "models.json"), `{"providers":{}}`)
	if _, err := r.Agent.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "not logged in") {
		t.Errorf("logged out: %v", err)
	}
}

func TestUnusableProgram(t *testing.T) { conformance.Unusable(t, "pi", New) }
