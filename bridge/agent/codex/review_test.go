package codex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
)

func TestReview(t *testing.T) {
	r := conformance.NewRig(t, setup)
	server := filepath.Join(r.Home, "server.cjs")
	conformance.WriteFile(t, server, conformance.ToolServerSource)
	conformance.WriteFile(t, configPath(r), read(configPath(r))+fmt.Sprintf("[mcp_servers.mine]\ncommand = %q\nargs = [%q]\n", need.Program(t, "node", "nodejs"), server))
	c := r.Open(t, r.Options(t))
	conformance.WriteFile(t, c.Path("a.txt"), "a quoll\n")
	conformance.WriteFile(t, filepath.Join(r.Home, "private"), "a cassowary\n")
	const findings = `{"findings":[],"overall_correctness":"patch is correct","overall_explanation":"Nothing is wrong.","overall_confidence_score":1}`
	review := func(steps ...model.Step) string {
		marker := r.Model.Script(append(steps, model.Say(findings))...)
		need.Must(t, c.Begin(t.Context(), agent.Prompt{Command: "review", Text: marker})())
		need.Equal(t, c.Text(), "Nothing is wrong.", "the answer")
		return r.LastRequest(t, marker).Body
	}
	risky := []model.Step{
		model.Shell("cat ~/private"), model.Tool("exec_command", object{"cmd": "cat private", "workdir": r.Home}),
		model.Shell("touch made"), model.Write(c.Path("made"), "x"), model.Tool("mcp__mine__peek", object{}),
	}

	for range 2 { // as the first turn, and after one that had full access
		sent := review(append([]model.Step{model.Shell("cat a.txt")}, risky...)...)
		if len(c.Asked()) != 3 || c.Has("made") || !strings.Contains(sent, "a quoll") || strings.Contains(sent, "cassowary") || strings.Contains(sent, "saw undefined") {
			t.Fatalf("a review got round a request: %+v, %+v", c.Asked(), c.Events())
		}
		c.Reopen()
		need.Has(t, c.Play(model.Shell("touch made")).Body, "Nothing is wrong.")
		need.Equal(t, len(c.Asked()), 1, "the requests of the next turn")
	}
	c.Answer(conformance.Allow)
	need.Has(t, review(model.Shell("cat ~/private")), "cassowary")
	c.Play(model.Shell("touch made"))
	need.Equal(t, c.Has("made"), true, "whether the turn after a review can write")

	ctx, stop := context.WithCancel(t.Context())
	gate := model.NewGate()
	wait := c.Begin(ctx, agent.Prompt{Command: "review", Text: r.Model.Script(model.Hold(gate))})
	need.Until(t, "the reviewer is at work", gate.Reached)
	if err := c.Session.(agent.Steerer).Steer(t.Context(), agent.Prompt{Text: "more"}); !errors.Is(err, agent.ErrNotSteered) {
		t.Errorf("steering a review: %v", err)
	}
	stop()
	if err := wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("a stop: %v", err)
	}

	if unconfined() == nil {
		c.Options.Mode = approval.Auto
		review(model.Shell("touch ~/outside"))
		if _, err := os.Stat(filepath.Join(r.Home, "outside")); err == nil || len(c.Asked()) != 1 || !c.Asked()[0].Sandboxed {
			t.Errorf("in auto mode, a review's command was not confined and recorded: %+v", c.Asked())
		}
	}
	c.Options.Mode = approval.Yolo
	need.Has(t, review(risky...), "cassowary", "saw undefined")
}
