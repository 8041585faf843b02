//go:build unix

package claude

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

func answerWith(a approval.Answer) conformance.Answerer {
	return func(context.Context, approval.Request) approval.Answer { return a }
}

func only(t *testing.T, c *conformance.Chat) approval.Request {
	t.Helper()
	asked := c.Asked()
	if len(asked) != 1 {
		t.Fatalf("want one request, got %+v; events: %+v", asked, c.Events())
	}
	return asked[0]
}

func TestQuestionsAndPlans(t *testing.T) {
	r, c := open(t)
	c.Answer(answerWith(approval.Answer{Verdict: approval.Allow, Choices: [][]string{{"pg", "lite"}}}))
	request := c.Play(model.Tool("AskUserQuestion", object{"questions": []object{{
		"question": "Which db?", "header": "DB", "multiSelect": true,
		"options": []object{{"label": "pg", "description": "big"}, {"label": "lite", "description": "small"}},
	}}}))
	if q := only(t, c); q.Kind != approval.Questions || !q.PersonOnly || !q.Questions[0].Multi || q.Body() != "Which db?\n1. pg: big\n2. lite: small" {
		t.Errorf("question = %+v", q)
	}
	if !strings.Contains(request.Body, "pg, lite") {
		t.Error("the answer did not reach the model")
	}

	request = c.Play(model.Tool("EnterPlanMode", object{}), model.Say("Planning."))
	path := regexp.MustCompile(regexp.QuoteMeta(r.Home) + `/\.claude/plans/[\w-]+\.md`).FindString(request.Body)
	c.Answer(answerWith(approval.Answer{Verdict: approval.Deny, Reason: "Add a step for lyrebirds."}))
	request = c.Play(model.Write(path, "# Plan\n1. x\n"), model.Tool("ExitPlanMode", object{}))
	if p := only(t, c); p.Kind != approval.Plan || p.Detail != "# Plan\n1. x\n" || !strings.Contains(request.Body, "lyrebirds") {
		t.Errorf("plan = %+v", p)
	}
	c.Answer(conformance.Allow)
	c.Play(model.Tool("ExitPlanMode", object{}), model.Write(c.Path("x"), "x"))
	if asked := c.Asked(); len(asked) != 2 || asked[1].Tool != "Write" {
		t.Errorf("an accepted plan must not approve its edits: %+v", asked)
	}
}

type editLog struct {
	mu   sync.Mutex
	seen []string
}

func (e *editLog) Before(ctx context.Context, paths []string) { e.After(ctx, paths) }

func (e *editLog) After(_ context.Context, paths []string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	text, _ := os.ReadFile(paths[0])
	e.seen = append(e.seen, string(text))
	return ""
}

func TestRequestsShowWhatIsAtStake(t *testing.T) {
	r := conformance.NewRig(t, realClaude)
	opts, edits := r.Options(t), &editLog{}
	opts.Edits = edits
	c := r.Open(t, opts)
	c.Answer(answerWith(approval.Answer{Verdict: approval.AllowForChat}))
	file := c.Path("a.txt")
	conformance.WriteFile(t, file, "one\ntwo\nthree\n")
	c.Play(model.Tool("Read", object{"file_path": file}), model.Tool("Edit", object{"file_path": file, "old_string": "two", "new_string": "2"}))
	if e := only(t, c); !strings.HasSuffix(e.Diff, " one\n-two\n+2\n three\n") || !slices.Equal(e.Paths, []string{file}) || e.Outside {
		t.Errorf("edit = %+v", e)
	}
	edits.mu.Lock()
	if !slices.Equal(edits.seen, []string{"one\ntwo\nthree\n", "one\n2\nthree\n"}) {
		t.Errorf("the watcher saw %q", edits.seen)
	}
	edits.mu.Unlock()
	if c.Has(".claude") {
		t.Error("an approval was written into the project's settings")
	}

	c.Answer(conformance.Deny)
	outside := filepath.Join(r.Home, "outside")
	need.Must(t, os.Symlink(r.Home, c.Path("link")))
	c.Play(model.Write(outside, "x"))
	if w := only(t, c); !w.Outside || !slices.Equal(w.Paths, []string{outside}) {
		t.Errorf("write = %+v", w)
	}
	for _, command := range []string{"touch ../home/outside", "rm -rf ../home/outside", "touch linco ~/outside", "touch a ../home/outside", `touch a && echo > "$HOME/outside"`, "rm -rf link/outside", "echo a >> ~/outside", "echo $PWD > ../home/outside",
		`bash -c 'touch ~/outside'`} {
		c.Play(model.Shell(command))
		if b := only(t, c); b.Command != command || !b.Outside && !slices.Contains(b.Paths, outside) {
			t.Errorf("command = %+v", b)
		}
	}
	c.Play(model.Shell(`d=$(dirname "$PWD"); touch "$d/home/outside"`))
	if b := only(t, c); !b.Unbounded { // so it waits where no sandbox would confine it
		t.Errorf("a command with a computed path = %+v", b)
	}
	c.Play(model.Shell("rm -rf build/out 2>/dev/null && /usr/bin/grep /api/users a.txt"))
	if b := only(t, c); b.Outside || len(b.Paths) > 0 {
		t.Errorf("a command inside the project = %+v", b)
	}

	// A cd outlasts its command.
	c.Answer(conformance.Allow)
	c.Play(model.Shell("mkdir sub && cd sub"), model.Shell("sh -c 'touch ../here'"))
	if asked := c.Asked(); !c.Has("here") || len(asked) != 2 || len(asked[1].Paths) > 0 {
		t.Errorf("a command in a subfolder = %+v", asked)
	}

	attachment := filepath.Join(opts.RuntimeDir, "attachments", "a.txt")
	conformance.WriteFile(t, attachment, "a potoroo")
	if request := c.Play(model.Tool("Read", object{"file_path": attachment})); len(c.Asked()) > 0 || !strings.Contains(request.Body, "potoroo") {
		t.Errorf("reading an attachment: %+v", c.Asked())
	}
}

func TestUserRulesDoNotHideDanger(t *testing.T) {
	r := conformance.NewRig(t, realClaude)
	conformance.WriteFile(t, filepath.Join(r.Home, ".claude", "settings.json"), `{"permissions":{"allow":["Bash","Edit(~/**)","Read(~/**)"],"defaultMode":"acceptEdits"}}`)
	c := r.Open(t, r.Options(t))
	conformance.WriteFile(t, c.Path("keep/a"), "")
	c.Play(model.Shell("touch allowed"))
	if !c.Has("allowed") || len(c.Asked()) > 0 {
		t.Fatalf("the user's own rule did not apply: %+v", c.Asked())
	}
	for _, command := range []string{"rm -rf keep", "echo LINCO-tray mode yolo", "lin''co-tray approve A1"} {
		c.Play(model.Shell(command))
		if only(t, c).Command != command || !c.Has("keep/a") {
			t.Errorf("%q: %+v", command, c.Asked())
		}
	}
	c.Play(model.Write(filepath.Join(r.Home, "allowed"), "x"), model.Write(filepath.Join(r.Home, ".linco", "config.json"), "{}"))
	if subject := only(t, c).Subject(); !strings.HasSuffix(subject, "config.json") {
		t.Errorf("asked about %s", subject)
	}
	ours := filepath.Join(r.Data(), "journal.jsonl")
	conformance.WriteFile(t, ours, "cassowary")
	for _, step := range []model.Step{model.Tool("Read", object{"file_path": ours}), model.Write(ours+".new", "x"), model.Shell("cp " + ours + " .")} {
		if request := c.Play(step); len(c.Asked()) != 1 || strings.Contains(request.Body, "cassowary") {
			t.Errorf("%+v in our moved folder asked %+v", step.Calls, c.Asked())
		}
	}
	conformance.WriteFile(t, c.Path(".env"), "KEY=cassowary")
	if request := c.Play(model.Tool("Read", object{"file_path": c.Path(".env")})); len(c.Asked()) != 1 || strings.Contains(request.Body, "cassowary") {
		t.Errorf("reading the project's secrets asked %+v", c.Asked())
	}
	c.Play(model.Write(c.Path("edit"), "x"))
	if only(t, c); c.Has("edit") {
		t.Error("the user's default mode applied")
	}
}

func TestUntrustedFolderKeepsItsRulesAndInstructions(t *testing.T) {
	r := conformance.NewRig(t, realClaude)
	opts := r.Options(t)
	in := func(name string) string { return filepath.Join(opts.Dir, name) }
	for name, text := range map[string]string{
		".claude/settings.json":       "\uFEFF{\r\n" + `"permissions":{"deny":["Read(/a.txt)","Read(./b.txt)","Bash(touch never)","not (a rule", 7],"ask":["Bash(ls *)"]}}`,
		".claude/settings.local.json": `{"permissions":`,
		".claude/rules/go/style.md":   "Mind the bandicoot.",
		"CLAUDE.md":                   "See @docs/more.md, @../home/private.md and @a.txt",
		"docs/more.md":                "Mind the quoll. @../CLAUDE.md",
		"../home/private.md":          "cassowary",
		"a.txt":                       "cassowary",
		"b.txt":                       "cassowary",
	} {
		conformance.WriteFile(t, in(name), text)
	}
	need.Must(t, os.Symlink(filepath.Join(r.Home, "private.md"), in("CLAUDE.local.md")))
	need.Must(t, syscall.Mkfifo(in(".claude/CLAUDE.md"), 0o600))

	c := r.Open(t, opts)
	c.Answer(conformance.Allow)
	c.Configure(agent.Settings{Effort: "low"}) // this goes into the same layer of settings as the rules
	request := c.Play(model.Tool("Read", object{"file_path": in("a.txt")}), model.Tool("Read", object{"file_path": in("b.txt")}),
		model.Shell("touch never"), model.Shell("ls docs"))
	if strings.Contains(request.Body, "cassowary") || c.Has("never") || only(t, c).Command != "ls docs" {
		t.Errorf("a rule was not in force: %+v", conformance.Emitted[event.ToolResult](c.Host))
	}
	if !strings.Contains(request.Body, "bandicoot") || !strings.Contains(request.Body, "quoll") {
		t.Error("instructions are missing")
	}
	if !strings.Contains(notices(c), "settings.local.json are not in force") {
		t.Errorf("notices = %q", notices(c))
	}
}

// This also shows that the conformance suite's planted config would run, were it not for the lack of trust.
func TestTrustedFolderRunsItsConfig(t *testing.T) {
	r := conformance.NewRig(t, realClaude)
	opts := r.Options(t)
	opts.Trusted = true
	plant(t, opts.Dir, filepath.Join(opts.Dir, "proof"))
	need.Must(t, os.Remove(filepath.Join(opts.Dir, ".claude", "settings.local.json")))
	c := r.Open(t, opts)
	need.Until(t, "the project's hook has run", func() bool { return c.Has("proof") })
}

// ordinaryUser runs programs as a user other than root, whom Claude Code refuses its bypass.
type ordinaryUser struct {
	agent.Runner
	base string
}

func (u ordinaryUser) Start(cmd *exec.Cmd) (agent.Process, error) {
	const nobody = 65534
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if err := filepath.WalkDir(u.base, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }); err != nil {
		return nil, err
	}
	return u.Runner.Start(cmd)
}

func unprivileged(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
	if os.Geteuid() != 0 {
		return realClaude(t, r)
	}
	program := filepath.Join(r.Home, "claude") // the cache is private to root
	need.Must(t, exec.Command("cp", pinned.Must(t, pinned.Claude), program).Run())
	return pinned.ClaudeEnv(program, r.Home, r.Model.URL), func(sys agent.System) agent.Agent {
		sys.Runner = ordinaryUser{sys.Runner, filepath.Dir(r.Home)}
		c := New(agent.Config{}, sys).(*claude)
		c.root = false
		return c
	}
}

func TestNativeBypass(t *testing.T) {
	r := conformance.NewRig(t, unprivileged)
	c := r.Open(t, r.Options(t))
	canBypass := func() bool {
		return slices.Contains(c.Session.(*session).arguments(), "--allow-dangerously-skip-permissions")
	}
	c.Play(model.Say("Hello."))
	if canBypass() || !c.Configure(agent.Settings{Mode: approval.Yolo}) {
		t.Fatal("the bypass must need a restart")
	}
	c.Play(model.Shell("echo linco-tray approve"))
	only(t, c)

	gate := model.NewGate()
	marker := r.Model.Script(model.Shell("touch free"), model.Together(model.Hold(gate), model.Shell("touch guarded")))
	wait := c.Begin(t.Context(), agent.Prompt{Text: marker})
	need.Until(t, "the first command has run", gate.Reached)
	if c.Configure(agent.Settings{Mode: approval.Manual}) {
		t.Fatal("it restarted in the middle of a turn")
	}
	gate.Release()
	need.Must(t, wait())
	if !c.Has("free") || c.Has("guarded") || only(t, c).Command != "touch guarded" {
		t.Errorf("leaving yolo did not take effect at once: %+v", c.Asked())
	}
	if !c.Configure(c.Options.Settings) || canBypass() {
		t.Error("the process can still bypass")
	}
}

func TestLeavingYoloReachesARunningSubAgent(t *testing.T) {
	r := conformance.NewRig(t, unprivileged)
	opts := r.Options(t)
	opts.Mode = approval.Yolo
	c := r.Open(t, opts)
	gate := model.NewGate()
	inner := r.Model.Script(model.Together(model.Hold(gate), model.Shell("touch guarded")))
	c.Play(model.Tool("Agent", object{"description": "Help", "prompt": inner}), model.Say("Started."))
	need.Until(t, "the sub-agent runs", gate.Reached)
	_ = c.Session.Configure(t.Context(), agent.Settings{Mode: approval.Manual}) // in force before any restart
	gate.Release()
	need.Until(t, "the sub-agent has tried", func() bool { return len(r.Model.Requests(inner)) == 2 })
	if only(t, c); c.Has("guarded") {
		t.Error("the sub-agent kept the bypass")
	}
}
