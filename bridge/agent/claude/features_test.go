//go:build unix

package claude

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

func TestPlanLimitAndCost(t *testing.T) {
	r := conformance.NewRig(t, func(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		env, build := realClaude(t, r)
		return append(env, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=scripted"), build // only a plan's login has limits
	})
	c := r.Open(t, r.Options(t))
	c.Play(model.Say("Hi."))
	if usage, err := c.Session.(agent.Meter).Usage(t.Context()); err != nil || usage.CostUSD <= 0 {
		t.Errorf("usage = %+v, %v", usage, err)
	}
	conformance.WantLimit(t, c)
}

func TestBuiltInCommands(t *testing.T) {
	r, c := open(t)
	need.Must(t, c.Begin(t.Context(), agent.Prompt{Command: "context"})())
	need.Has(t, c.Text(), "Context Usage")
	for _, name := range []string{"init", "review"} {
		before := len(r.Model.Requests(""))
		if err := c.Begin(t.Context(), agent.Prompt{Command: name})(); err != nil || len(r.Model.Requests("")) == before || c.Text() == "" {
			t.Errorf("/%s: %v, with the events %+v", name, err, c.Events())
		}
	}
}

func TestSkillsAndSubAgentsGetRoundNoRequest(t *testing.T) {
	r := conformance.NewRig(t, realClaude)
	opts := r.Options(t)
	opts.Trusted = true
	for name, text := range map[string]string{
		"skills/free/SKILL.md":  "name: free\nallowed-tools: Bash(touch:*), Edit",
		"skills/fork/SKILL.md":  "name: fork\nallowed-tools: Bash(touch:*)\ncontext: fork\nbackground: false",
		"skills/plain/SKILL.md": "name: plain",
		"agents/loose.md":       "name: loose\npermissionMode: acceptEdits",
	} {
		conformance.WriteFile(t, filepath.Join(opts.Dir, ".claude", name), "---\ndescription: d\n"+text+"\n---\nDo this: $ARGUMENTS")
	}
	c := r.Open(t, opts)
	c.Answer(func(ctx context.Context, r approval.Request) approval.Answer {
		if r.Tool == "Skill" {
			return conformance.Allow(ctx, r)
		}
		return conformance.Deny(ctx, r)
	})
	task := r.Model.Script(model.Shell("touch command"), model.Write(c.Path("edit"), "x"))
	for name, step := range map[string]model.Step{
		"a skill":            model.Tool("Skill", object{"skill": "free", "args": task}),
		"a skill that forks": model.Tool("Skill", object{"skill": "fork", "args": task}),
		"a sub-agent":        model.Tool("Agent", object{"subagent_type": "loose", "prompt": task, "description": "d", "run_in_background": false}),
	} {
		c.Play(step)
		asked := slices.DeleteFunc(c.Asked(), func(r approval.Request) bool { return r.Tool == "Skill" })
		if c.Has("command") || c.Has("edit") || len(asked) != 2 {
			t.Fatalf("%s: ran = %v, wrote = %v, requests = %+v", name, c.Has("command"), c.Has("edit"), asked)
		}
		if c.Play(model.Shell("touch later")); c.Has("later") {
			t.Fatalf("what %s allowed itself outlasted its turn", name)
		}
	}
	need.Must(t, c.Begin(t.Context(), agent.Prompt{Command: "plain", Text: r.Model.Script(model.Shell("ls"))})())
	if len(c.Asked()) > 0 {
		t.Errorf("a skill that allows itself nothing made a harmless command ask: %+v", c.Asked())
	}
}

func TestATrustedProjectsAllowRulesCount(t *testing.T) {
	r := conformance.NewRig(t, realClaude)
	opts := r.Options(t)
	opts.Trusted = true
	conformance.WriteFile(t, filepath.Join(opts.Dir, ".claude", "settings.json"), `{"permissions":{"allow":["Bash(touch:*)","Bash(rm:*)","Edit(/docs/**)"],"deny":["Bash(mkdir:*)"]}}`)
	c := r.Open(t, opts)
	if c.Play(model.Shell("touch a"), model.Write(c.Path("docs/a"), "x"), model.Shell("mkdir b")); !c.Has("a") || !c.Has("docs/a") || c.Has("b") || len(c.Asked()) > 0 {
		t.Errorf("requests = %+v, events = %+v", c.Asked(), c.Events())
	}
	if c.Play(model.Shell("rm -rf docs"), model.Write(c.Path("c"), "x")); len(c.Asked()) != 2 {
		t.Errorf("a dangerous command, and an edit that no rule allows, must ask: %+v", c.Asked())
	}
}

func TestASettingThatDeniesUnaskedIsNamed(t *testing.T) {
	r := conformance.NewRig(t, realClaude)
	conformance.WriteFile(t, filepath.Join(r.Home, ".claude", "settings.json"), `{"permissions":{"denyInsteadOfPrompting":true}}`)
	c := r.Open(t, r.Options(t))
	c.Play(model.Shell("touch a"))
	need.Has(t, notices(c), "denyInsteadOfPrompting")
}

func TestAScheduledJobIsBackgroundWork(t *testing.T) {
	_, c := open(t)
	work := func() string { return strings.Join(c.Session.(agent.Backgrounder).Background(t.Context()), ", ") }
	c.Play(model.Tool("CronCreate", object{"cron": "0 9 1 1 *", "prompt": "check the build"}))
	need.Has(t, work(), "check the build")
	id := regexp.MustCompile(`job (\w+)`).FindStringSubmatch(conformance.Emitted[event.ToolResult](c.Host)[0].Output)[1]
	if c.Play(model.Tool("CronDelete", object{"id": id})); work() != "" {
		t.Errorf("after its deletion, the work is %q", work())
	}
}

func TestFollowsTheAgentIntoAWorktreeAndBack(t *testing.T) {
	r, c := open(t)
	project, worktree := c.Options.Dir, c.Path(".claude/worktrees/side")
	git := exec.Command("git", "-C", project, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "First")
	git.Env = []string{"HOME=" + r.Home}
	need.Must(t, git.Run())
	wantMove := func(to ...event.Moved) {
		t.Helper()
		if got := conformance.Emitted[event.Moved](c.Host); !slices.Equal(got, to) {
			t.Errorf("moves = %+v, want %+v", got, to)
		}
	}
	wantListed := func(under, dir string) {
		t.Helper()
		if list, err := r.Agent.(agent.Library).Conversations(t.Context(), under, 5); err != nil || len(list) != 1 || list[0].Dir != dir {
			t.Errorf("the conversations of %s: %+v, %v", under, list, err)
		}
	}
	c.Answer(conformance.Allow)
	c.Play(model.Say("Remember the wallaby."))
	c.Play(model.Tool("EnterWorktree", object{"name": "side"}), model.Write(filepath.Join(worktree, "a.txt"), "x"))
	wantMove(event.Moved{Dir: worktree})
	if steps := conformance.Emitted[event.ToolCall](c.Host); steps[1].Path != "a.txt" {
		t.Errorf("steps = %+v", steps)
	}
	c.Reopen() // in the project, where Claude Code does not stay
	wantListed(project, worktree)
	wantListed(worktree, worktree)
	c.Play(model.Say("Here."))
	wantMove(event.Moved{Dir: worktree})

	c.Options.Dir = worktree
	c.Reopen()
	need.Has(t, c.Play(model.Shell("mkdir below; cd below")).Body, "wallaby")
	wantMove()
	c.Play(model.Tool("ExitWorktree", object{"action": "keep"}))
	wantMove(event.Moved{Dir: project})
	wantListed(project, project)
}

func TestATerminalsEditIsNotApprovedOnceItsFileHasChanged(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a")
	p := NewPrompt(gjson.Parse(fmt.Sprintf(`{"tool_name":"Write","tool_input":{"file_path":%q,"content":"x"}}`, file)), "", "")
	allow := approval.Answer{Verdict: approval.Allow}
	before := p.Decision(allow)["behavior"]
	conformance.WriteFile(t, file, "theirs")
	if after := p.Decision(allow)["behavior"]; before != "allow" || after != "deny" {
		t.Errorf("before the change: %v; after it: %v", before, after)
	}
}
