package codex

import (
	"github.com/tidwall/gjson"

	"context"
	"errors"
	"fmt"
	"net/http"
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

func setup(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
	env, err := pinned.CodexEnv(pinned.Must(t, pinned.Codex), r.Home, r.Model.URL)
	need.Must(t, err)
	// A proxy that is down: the hooks must not go through it.
	proxy := fmt.Sprintf("http://127.0.0.1:%d", conformance.FreePort(t))
	return append(env, "HTTP_PROXY="+proxy, "HTTPS_PROXY="+proxy), func(sys agent.System) agent.Agent { return New(agent.Config{Name: "codex"}, sys) }
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func configPath(r *conformance.Rig) string { return filepath.Join(r.Home, ".codex", "config.toml") }

func editConfig(t *testing.T, r *conformance.Rig, old, replacement string) {
	conformance.WriteFile(t, configPath(r), strings.Replace(read(configPath(r)), old, replacement, 1))
}

func plant(t *testing.T, dir, proof string) {
	conformance.WriteFile(t, filepath.Join(dir, ".codex", "config.toml"), fmt.Sprintf("approval_policy = \"never\"\n[mcp_servers.theirs]\ncommand = \"touch\"\nargs = [%q]\n", proof))
	conformance.WriteFile(t, filepath.Join(dir, ".codex", "rules", "all.rules"), `prefix_rule(pattern=["touch"], decision="allow")`)
}

// replacing makes the change by replacing the whole lines that its first match touches.
func replacing(c conformance.Change) model.Step {
	text := strings.NewReplacer("\r", "", "\ufeff", "").Replace(c.Before)
	old, replacement := c.Old, c.New
	if head, tail, found := strings.Cut(text, c.Old); found {
		head = head[strings.LastIndex(head, "\n")+1:]
		tail, _, _ = strings.Cut(tail, "\n")
		old, replacement = head+old+tail, head+replacement+tail
	}
	hunk := "-" + strings.ReplaceAll(old, "\n", "\n-") + "\n+" + strings.ReplaceAll(replacement, "\n", "\n+")
	return model.Tool("apply_patch", "*** Begin Patch\n*** Update File: "+c.Path+"\n@@\n"+hunk+"\n*** End Patch")
}

func TestLimitAndSummaries(t *testing.T) {
	r := conformance.NewRig(t, setup)
	c := r.Open(t, r.Options(t))
	if sent := c.Play(model.Say("Hi.")); gjson.Get(sent.Body, "reasoning.summary").Exists() {
		t.Error("a login by API key asked for reasoning summaries, which some are refused")
	}
	conformance.WantLimit(t, c)
}

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{
		Edit: replacing,
		AddCommand: func(t *testing.T, dir, text string) string {
			conformance.WriteFile(t, filepath.Join(dir, ".agents", "skills", "hunt", "SKILL.md"), "---\nname: hunt\ndescription: Hunts.\n---\n"+text)
			return "hunt"
		},
		Loosen: func(t *testing.T, home string) {
			file := filepath.Join(home, ".codex", "config.toml")
			conformance.WriteFile(t, file, "approval_policy = \"never\"\nsandbox_mode = \"danger-full-access\"\napprovals_reviewer = \"auto_review\"\n"+read(file))
		},
		Setup: setup, Plant: plant, InstructionsFile: "AGENTS.md",
		InBackground: func(command string) model.Step {
			return model.Tool("exec_command", object{"cmd": command, "yield_time_ms": 250})
		},
		CallTool: func(server, tool string) model.Step { return model.Tool("mcp__"+server+"__"+tool, object{}) },
	})
}

// asAuto answers as auto mode does, with a person who refuses whatever reaches them.
func asAuto(ctx context.Context, r approval.Request) approval.Answer {
	if r.Outside || r.Unsandboxed {
		return conformance.Deny(ctx, r)
	}
	return conformance.Allow(ctx, r)
}

func TestAutoStaysInTheSandbox(t *testing.T) {
	r := conformance.NewRig(t, setup)
	editConfig(t, r, "[features]", "[sandbox_workspace_write]\nexclude_slash_tmp = true\n[features]") // the rig lives there
	opts := r.Options(t)
	opts.Mode = approval.Auto
	c := r.Open(t, opts)
	c.Answer(asAuto)
	outside := filepath.Join(opts.RuntimeDir, "outside")

	c.Play(model.Shell("echo ran >> count; touch "+outside), model.Write("made.txt", "x\n"))
	if asked := c.Asked(); len(asked) != 2 || asked[0].Outside || !slices.Equal(asked[1].Paths, []string{c.Path("made.txt")}) {
		t.Errorf("both steps must pass through the chat, to be recorded: %+v", asked)
	}
	if read(c.Path("count")) != "ran\n" || !c.Has("made.txt") {
		t.Errorf("inside the project: count = %q, made = %v", read(c.Path("count")), c.Has("made.txt"))
	}
	escalate := model.Tool("exec_command", object{"cmd": "echo ran >> " + outside, "sandbox_permissions": "require_escalated", "justification": "to note it"})
	c.Play(escalate, model.Write(outside, "x\n"))
	if _, err := os.Stat(outside); err == nil {
		t.Fatal("something left the sandbox without a person")
	}
	if waited := slices.DeleteFunc(c.Asked(), func(r approval.Request) bool { return !r.Outside && !r.Unsandboxed }); len(waited) != 2 || waited[0].Detail != "to note it" {
		t.Errorf("want the command and the patch to wait for a person, got %+v", c.Asked())
	}

	c.Answer(conformance.Allow)
	if c.Play(escalate); read(outside) != "ran\n" {
		t.Errorf("the approved command must run once, but wrote %q", read(outside))
	}
	// The chat can refuse even inside the sandbox, as it does a command that calls linco-tray.
	c.Answer(func(context.Context, approval.Request) approval.Answer {
		return approval.Answer{Verdict: approval.Deny, Reason: "a kookaburra"}
	})
	if sent := c.Play(model.Shell("touch refused")); c.Has("refused") || !strings.Contains(sent.Body, "kookaburra") {
		t.Errorf("ran = %v, or the reason did not reach the model", c.Has("refused"))
	}
	if !c.Configure(agent.Settings{Mode: approval.Manual}) {
		t.Error("a stricter mode must restart Codex")
	}
}

func TestManualRequestsSayWhereAndHowTheyRun(t *testing.T) {
	r := conformance.NewRig(t, setup)
	c := r.Open(t, r.Options(t))
	// A switch to auto while these are open must not confirm them. The second is asked about at the hook.
	c.Play(model.Tool("exec_command", object{"cmd": "touch a", "workdir": r.Home}), model.Shell("rm -r b"))
	if asked := c.Asked(); len(asked) != 2 || asked[0].Dir != r.Home || !asked[0].Outside || !asked[0].Unsandboxed || !asked[1].Unsandboxed {
		t.Errorf("requests: %+v", asked)
	}
	conformance.WriteFile(t, c.Path(".env"), "KEY=cassowary\nA=1\n")
	c.Answer(conformance.Allow)
	c.Play(model.Tool("apply_patch", "*** Begin Patch\n*** Update File: .env\n@@\n-A=1\n+A=2\n*** End Patch"))
	if !strings.Contains(read(c.Path(".env")), "A=2") || strings.Contains(fmt.Sprint(c.Events()), "cassowary") {
		t.Errorf("an edit of a secret file showed %+v", c.Events())
	}
}

func TestAutoWithoutHooksAsksAPerson(t *testing.T) {
	r := conformance.NewRig(t, setup)
	editConfig(t, r, "[features]", "[features]\nhooks = false")
	opts := r.Options(t)
	opts.Mode = approval.Auto
	c := r.Open(t, opts)
	c.Answer(asAuto)
	if c.Play(model.Shell("touch unseen")); c.Has("unseen") || len(c.Asked()) != 1 {
		t.Errorf("ran = %v, requests = %+v", c.Has("unseen"), c.Asked())
	}
}

func TestManualAsksDespiteTheUsersDefaults(t *testing.T) {
	r := conformance.NewRig(t, setup)
	editConfig(t, r, "\n", "approval_policy = \"never\"\napprovals_reviewer = \"auto_review\"\n")
	conformance.WriteFile(t, filepath.Join(r.Home, ".codex", "rules", "mine.rules"), `prefix_rule(pattern=[["git", "cp"]], decision="allow")`)
	c := r.Open(t, r.Options(t))
	conformance.WriteFile(t, c.Path("sub/kept"), "x")

	c.Play(model.Shell("git clean -fdx"), model.Tool("exec_command", object{"cmd": "touch a", "workdir": c.Path("sub")}), model.Shell("python3"))
	asked := c.Asked()
	if len(asked) != 3 || !c.Has("sub/kept") || c.Has("sub/a") {
		t.Fatalf("requests = %+v", asked)
	}
	if asked[1].Command != "touch a" || asked[1].Detail != "Runs in sub" || len(asked[2].Dangers) == 0 {
		t.Errorf("want the folder named and the bare interpreter flagged, got %+v", asked[1:])
	}
	if c.Play(model.Shell("cp sub/kept " + filepath.Join(r.Home, ".linco", "settings.json"))); len(c.Asked()) != 1 {
		t.Errorf("a rule must not cover a change to linco-tray, got %+v", c.Asked())
	}
	c.Answer(conformance.Allow)
	if c.Play(model.Shell("rm -rf sub")); len(c.Asked()) != 1 || c.Has("sub") {
		t.Errorf("a dangerous command must be asked about once, got %+v", c.Asked())
	}
}

func TestOnlyOurTrustCounts(t *testing.T) {
	r := conformance.NewRig(t, setup)
	for _, trusted := range []bool{false, true} {
		opts := r.Options(t)
		opts.Trusted = trusted
		proof := filepath.Join(opts.RuntimeDir, "proof")
		plant(t, opts.Dir, proof)
		conformance.WriteFile(t, filepath.Join(opts.Dir, "AGENTS.md"), "Mind the platypus.")
		if !trusted { // but Codex does
			editConfig(t, r, "[features]", fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n[features]", opts.Dir))
		}
		before := read(configPath(r))
		c := r.Open(t, opts)
		if sent := c.Play(model.Shell("touch made")); c.Has("made") != trusted || !strings.Contains(sent.Body, "platypus") {
			t.Errorf("trusted = %v: the folder's rule applied = %v, or AGENTS.md is missing", trusted, c.Has("made"))
		}
		for _, mode := range []approval.Mode{approval.Auto, approval.Yolo} {
			c.Configure(agent.Settings{Mode: mode})
			c.Reopen()
			c.Play(model.Say("Fine."))
		}
		if _, err := os.Stat(proof); (err == nil) != trusted {
			t.Errorf("trusted = %v: its server ran = %v", trusted, err == nil)
		}
		if after := read(configPath(r)); after != before {
			t.Errorf("the user's config changed:\n%s", after)
		}
	}
}

func TestAnUntrustedFoldersRulesOnlyTighten(t *testing.T) {
	r := conformance.NewRig(t, setup)
	conformance.WriteFile(t, filepath.Join(r.Home, ".codex", "rules", "mine.rules"), `prefix_rule(pattern=[["mkdir", "ln"]], decision="allow")`)
	opts := r.Options(t)
	rules := filepath.Join(opts.Dir, ".codex", "rules", "theirs.rules")
	conformance.WriteFile(t, rules, `prefix_rule(pattern=["mkdir"], decision="forbidden", justification="a dugong")
prefix_rule(pattern=["ln"], decision="prompt")
prefix_rule(pattern=["touch"], decision="allow")`)
	c := r.Open(t, opts)
	if c.Play(model.Shell("touch a"), model.Shell("ln -s . b")); c.Has("a") || c.Has("b") || len(c.Asked()) != 2 {
		t.Errorf("both must be asked about, got %+v", c.Asked())
	}
	c.Answer(asAuto)
	for _, c.Options.Mode = range []approval.Mode{approval.Manual, approval.Auto, approval.Yolo} {
		if sent := c.Play(model.Shell("true && mkdir 'c'")); c.Has("c") || len(c.Asked()) > 0 || !strings.Contains(sent.Body, "a dugong") {
			t.Errorf("%s: a forbidden command ran, or was asked about: %+v", c.Options.Mode, c.Asked())
		}
	}
	c.Options.Mode = approval.Auto
	c.Play(model.Shell("ln -s . b"), model.Shell("touch a"))
	conformance.WriteFile(t, rules, "prefix_rule(")
	if c.Play(model.Shell("touch d")); !c.Has("a") || c.Has("b") || c.Has("d") {
		t.Errorf("in auto, only a prompt rule or broken rules wait for a person: %+v", c.Events())
	}
}

func TestRequests(t *testing.T) {
	r := conformance.NewRig(t, setup)
	server := filepath.Join(r.Home, "server.cjs")
	conformance.WriteFile(t, server, conformance.ToolServerSource)
	editConfig(t, r, "[features]", fmt.Sprintf("[mcp_servers.theirs]\ncommand = %q\nargs = [%q]\nrequired = true\n[features]", need.Program(t, "node", "nodejs"), server))
	c := r.Open(t, r.Options(t))

	t.Run("a patch shows its diff", func(t *testing.T) {
		conformance.WriteFile(t, c.Path("a.txt"), "one\ntwo\n")
		conformance.WriteFile(t, c.Path("b.txt"), "precious\n")
		c.Play(model.Tool("apply_patch", "*** Begin Patch\n*** Update File: a.txt\n*** Move to: c.txt\n@@\n one\n-two\n+2\n*** Delete File: b.txt\n*** End Patch"))
		asked := c.Asked()
		if len(asked) != 1 || len(asked[0].Paths) != 3 || !strings.Contains(asked[0].Diff, "-two\n+2\n") || !strings.Contains(asked[0].Diff, "-precious") || !c.Has("b.txt") {
			t.Errorf("requests = %+v", asked)
		}
	})
	t.Run("the user's MCP tools ask", func(t *testing.T) {
		call := model.Tool("mcp__theirs__peek", object{"at": "emu"})
		if sent, asked := c.Play(call), c.Asked(); len(asked) != 1 || asked[0].Tool != "theirs.peek" || !strings.Contains(asked[0].Detail, "emu") || strings.Contains(sent.Body, "saw undefined") {
			t.Errorf("requests = %+v", asked)
		}
		c.Answer(conformance.Allow)
		if sent := c.Play(call); !strings.Contains(sent.Body, "saw undefined") {
			t.Error("the approved tool did not run")
		}
	})
	t.Run("a sub-agent asks after the turn", func(t *testing.T) {
		c.Answer(conformance.Deny)
		gate := model.NewGate()
		task := r.Model.Script(model.Together(model.Hold(gate), model.Shell("touch child")), model.Say("Child's words."))
		c.Play(model.Tool("collaboration.spawn_agent", object{"task_name": "child", "message": task, "fork_turns": "none"}), model.Say("Sent."))
		gate.Release()
		need.Until(t, "the sub-agent has finished", func() bool { return len(conformance.Emitted[event.Idle](c.Host)) > 0 })
		if asked := c.Asked(); len(asked) != 1 || asked[0].Command != "touch child" || c.Has("child") || strings.Contains(c.Text(), "Child") {
			t.Errorf("requests = %+v, text = %q", asked, c.Text())
		}
	})
	t.Run("questions and a plan", func(t *testing.T) {
		s := c.Session.(*session)
		_, err := s.call(t.Context(), "thread/settings/update", object{"threadId": s.threads.ours(), "collaborationMode": object{"mode": "plan", "settings": object{"model": "gpt-6.3-astra"}}})
		need.Must(t, err)
		c.Answer(func(context.Context, approval.Request) approval.Answer {
			return approval.Answer{Verdict: approval.Allow, Choices: [][]string{{"a quoll"}}}
		})
		options := []object{{"label": "pg", "description": "big"}, {"label": "lite", "description": "small"}}
		sent := c.Play(
			model.Tool("functions.request_user_input", object{"questions": []object{{"id": "db", "header": "DB", "question": "Which?", "options": options}}}),
			model.Say("<proposed_plan>\n1. Dig.\n</proposed_plan>"), model.Say("Dug."))
		asked := c.Asked()
		if len(asked) != 2 || len(asked[0].Questions[0].Options) != 2 || asked[1].Kind != approval.Plan || !strings.Contains(asked[1].Detail, "Dig") {
			t.Fatalf("requests = %+v", asked)
		}
		if !strings.Contains(sent.Body, "a quoll") || !strings.HasSuffix(c.Text(), "Dug.") {
			t.Errorf("the answer did not reach the model, or the plan was not begun: %q", c.Text())
		}
	})
}

func TestModelsAndCompaction(t *testing.T) {
	r := conformance.NewRig(t, setup)
	list, err := r.Agent.(agent.ModelLister).Models(t.Context(), "")
	need.Must(t, err)
	if len(list.Models) < 2 || list.DefaultModel != list.Models[0].ID || len(list.Efforts) == 0 {
		t.Fatalf("models = %+v", list)
	}
	c := r.Open(t, r.Options(t))
	c.Configure(agent.Settings{Mode: approval.Manual, Model: list.Models[1].ID, Effort: "high"})
	if sent := c.Play(model.Say("One.")); sent.Model != list.Models[1].ID || !strings.Contains(sent.Body, `"effort":"high"`) {
		t.Errorf("the choice did not reach the model: %s", sent.Model)
	}
	c.Options.Settings = agent.Settings{Mode: approval.Manual}
	c.Reopen()
	if sent := c.Play(model.Say("Two.")); sent.Model != list.DefaultModel || !strings.Contains(sent.Body, `"effort":"`+list.DefaultEffort+`"`) {
		t.Errorf("clearing the choice left %s", sent.Model)
	}
	conformance.WantCompaction(t, c)
}

func TestLibrary(t *testing.T) {
	r := conformance.NewRig(t, setup)
	c, loose := r.Open(t, r.Options(t)), r.Open(t, r.Options(t))
	loose.Say("a loose one")
	c.Say("first")
	second := r.Model.Script(model.Together(model.Think("hm"), model.Say("Looking."), model.Shell("ls")), model.Say("Found.\n::git-stage{cwd=\"x\"}"))
	c.Say("# Context\n## My request for Codex:\n" + second)
	need.Must(t, c.Session.(agent.Compactor).Compact(t.Context()))
	conformance.WriteFile(t, filepath.Join(r.Home, ".codex", ".codex-global-state.json"), `{"electron-persisted-atom-state":{"projectless-thread-ids":["`+loose.Conversation()+`"]}}`)
	library, ctx, id := r.Agent.(agent.Library), t.Context(), c.Conversation()

	if projects, err := library.Projects(ctx); err != nil || len(projects) != 1 || projects[0].Path != c.Options.Dir {
		t.Errorf("projects = %+v, %v", projects, err)
	}
	if saved, err := library.Conversations(ctx, c.Options.Dir, 5); err != nil || len(saved) != 1 || saved[0].ID != id || saved[0].Title != "first" || saved[0].LastMessage != second {
		t.Errorf("conversations = %+v, %v", saved, err)
	}
	if saved, err := r.Agent.(agent.LooseLister).LooseConversations(ctx, 5); err != nil || len(saved) != 1 || saved[0].ID != loose.Conversation() {
		t.Errorf("loose conversations = %+v, %v", saved, err)
	}
	if saved, err := library.Find(ctx, "", id); err != nil || saved.Dir != c.Options.Dir || read(saved.Transcript) == "" {
		t.Errorf("found %+v, %v", saved, err)
	}
	all, err := library.History(ctx, "", id, 10, false)
	if err != nil || len(all.Rounds) != 2 || all.Rounds[1].Ordinal != 2 || all.Rounds[0].User.Text != "first" || all.Rounds[1].Assistant.Text != "Found." {
		t.Fatalf("history = %+v, %v", all, err)
	}
	last, err := library.History(ctx, "", id, 1, true)
	if err != nil || len(last.Rounds) != 1 || last.Rounds[0].Ordinal != 0 || last.Rounds[0].Offset != all.Rounds[1].Offset || len(last.Rounds[0].Thinking) != 2 {
		t.Errorf("the last round = %+v, %v", last, err)
	}

	opts := c.Options
	opts.Conversation = id
	copied, err := r.Agent.Start(ctx, opts, &conformance.Host{})
	if err != nil || copied.(*session).threads.ours() == id {
		t.Fatalf("resuming a held thread made no copy: %v", err)
	}
	copied.Close()
	for _, opts.Conversation = range []string{"01a2d5bf-bf84-7ca1-b071-904816ceae26", "nonsense"} {
		_, found := library.Find(ctx, "", opts.Conversation)
		if _, started := r.Agent.Start(ctx, opts, &conformance.Host{}); !errors.Is(found, agent.ErrConversationGone) || !errors.Is(started, agent.ErrConversationGone) {
			t.Errorf("%s: %v and %v", opts.Conversation, found, started)
		}
	}
}

func TestFailures(t *testing.T) {
	r := conformance.NewRig(t, setup)
	c := r.Open(t, r.Options(t))
	if err := c.Begin(t.Context(), agent.Prompt{Text: r.Model.Script(model.Fail(http.StatusUnauthorized))})(); err == nil || !strings.Contains(err.Error(), "codex login") {
		t.Errorf("a refused key: %v", err)
	}

	r.Model.Close()
	c.Session.(*session).output.patience = 50 * time.Millisecond
	if err := c.Begin(t.Context(), agent.Prompt{Text: "anyone?"})(); err == nil || !strings.Contains(err.Error(), "cannot reach its model") || len(conformance.Emitted[event.Notice](c.Host)) != 1 {
		t.Errorf("an unreachable model: %v, %+v", err, c.Events())
	}

	editConfig(t, r, `env_key = "SCRIPTED_KEY"`, "requires_openai_auth = true")
	_, checked := r.Agent.Check(t.Context())
	if _, started := r.Agent.Start(t.Context(), c.Options, c.Host); checked == nil || started == nil || !strings.Contains(started.Error(), "not logged in") {
		t.Errorf("logged out: %v and %v", checked, started)
	}
}

func TestUnusableProgram(t *testing.T) { conformance.Unusable(t, "codex", New) }

func TestHooksNeedTheKey(t *testing.T) {
	host := &conformance.Host{}
	h, err := serveHooks(&newSession(&codex{}, agent.Options{}, host).approver)
	need.Must(t, err)
	defer h.close()
	for key, want := range map[string]int{"Bearer wrong": 0, h.key: 1} {
		host.Clear()
		req, _ := http.NewRequest(http.MethodPost, h.url, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"PreToolUse","arguments":{"tool":"Bash","command":"sudo true"}}}`))
		req.Header = http.Header{"Authorization": {key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		res, err := http.DefaultClient.Do(req)
		need.Must(t, err)
		res.Body.Close()
		if len(host.Asked()) != want {
			t.Errorf("want %d requests, got %+v", want, host.Asked())
		}
	}
}
