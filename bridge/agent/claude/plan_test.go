//go:build unix

package claude

import (
	"context"
	"regexp"
	"testing"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
)

// The model may start planning unasked, and Claude Code would then let its own classifier answer for the person.
func TestPlanningApprovesNothing(t *testing.T) {
	r := conformance.NewRig(t, realClaude)
	for _, trusted := range []bool{true, false} {
		opts := r.Options(t)
		opts.Trusted = trusted
		conformance.WriteFile(t, opts.Dir+"/.claude/settings.json", `{"permissions":{"deny":["Bash(mkdir:*)"]}}`)
		c := r.Open(t, opts)
		c.Play(model.Tool("EnterPlanMode", object{}), model.Shell("mkdir denied"), model.Shell("touch guarded"))
		if only(t, c).Command != "touch guarded" || c.Has("guarded") || c.Has("denied") {
			t.Errorf("asked %+v", c.Asked())
		}
	}
}

func TestAcceptingAPlanDoesNotBringYoloBack(t *testing.T) {
	r := conformance.NewRig(t, unprivileged)
	opts := r.Options(t)
	opts.Mode = approval.Yolo
	c := r.Open(t, opts)
	request := c.Play(model.Tool("EnterPlanMode", object{}), model.Say("Planning."))
	path := regexp.MustCompile(regexp.QuoteMeta(r.Home) + `/\.claude/plans/[\w-]+\.md`).FindString(request.Body)
	c.Answer(func(ctx context.Context, r approval.Request) approval.Answer {
		if r.Kind != approval.Plan {
			return conformance.Deny(ctx, r)
		}
		if err := c.Session.Configure(ctx, agent.Settings{Mode: approval.Manual}); err != nil {
			t.Error(err)
		}
		return conformance.Allow(ctx, r)
	})
	c.Play(model.Write(path, "# Plan\n"), model.Tool("ExitPlanMode", object{}), model.Shell("touch guarded"))
	if asked := c.Asked(); len(asked) != 2 || c.Has("guarded") {
		t.Errorf("asked %+v", asked)
	}
}
