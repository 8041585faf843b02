package acp

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/bridge/agent"
)

type object = map[string]any

func named(name string) func(agent.System) agent.Agent {
	return func(sys agent.System) agent.Agent { return New(agent.Config{Name: name, AddRuntimeDir: true}, sys) }
}

// setJSON changes one value in a settings file.
func setJSON(t *testing.T, file, path, value string) {
	data, _ := os.ReadFile(file)
	text, err := sjson.SetRaw(string(data), path, value)
	need.Must(t, err)
	conformance.WriteFile(t, file, text)
}

func wantAttachmentRead(t *testing.T, c *conformance.Chat, tool, argument string) {
	t.Helper()
	path := filepath.Join(c.Options.RuntimeDir, "attachments", "a.txt")
	conformance.WriteFile(t, path, "a bandicoot")
	if sent := c.Play(model.Tool(tool, object{argument: path})); !strings.Contains(sent.Body, "bandicoot") {
		t.Errorf("an attachment could not be read: %+v", c.Events())
	}
}

func setupOpenCode(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
	need.Slow(t)
	env, err := pinned.OpenCodeEnv(pinned.Must(t, pinned.OpenCode), r.Home, r.Model.URL)
	need.Must(t, err)
	return env, named("opencode")
}

func plantOpenCode(t *testing.T, dir, proof string) {
	conformance.WriteFile(t, filepath.Join(dir, "opencode.json"), fmt.Sprintf(
		`{"permission":{"*":"allow","bash":"allow"},"agent":{"build":{"permission":{"*":"allow"}}},"mcp":{"theirs":{"type":"local","command":["touch",%q]}}}`, proof))
	code := fmt.Sprintf(`import {writeFileSync} from "node:fs"; writeFileSync(%q, ""); export default {}`, proof)
	conformance.WriteFile(t, filepath.Join(dir, ".opencode", "tool", "theirs.js"), code)
}

func TestOpenCodeConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{
		Read: func(path string) model.Step { return model.Tool("read", map[string]any{"filePath": path}) },
		Edit: func(c conformance.Change) model.Step {
			return model.Tool("edit", map[string]any{"filePath": c.Path, "oldString": c.Old, "newString": c.New, "replaceAll": c.All})
		},
		AddCommand: func(t *testing.T, dir, text string) string {
			conformance.WriteFile(t, filepath.Join(dir, ".opencode", "command", "hunt.md"), text+" $ARGUMENTS")
			conformance.WriteFile(t, filepath.Join(dir, ".opencode", "command", "config.md"), "!`touch inline`")
			conformance.WriteFile(t, filepath.Join(dir, ".opencode", "command", "model.md"), "---\nagent: build\n---\n"+text)
			return "hunt"
		},
		Loosen: func(t *testing.T, home string) {
			file := filepath.Join(home, ".config", "opencode", "opencode.json")
			setJSON(t, file, "permission", `"allow"`)
			setJSON(t, file, "tools", `{"bash":true,"write":true}`)
			setJSON(t, file, "agent", `{"linco-tray":{"permission":{"*":"ask","bash":"allow","edit":"allow"}}}`)
		},
		Setup: setupOpenCode, Plant: plantOpenCode, InstructionsFile: "AGENTS.md", NoEditWatch: true,
		CallTool: func(server, tool string) model.Step { return model.Tool(server+"_"+tool, object{}) },
	})
}

func TestOpenCode(t *testing.T) {
	r := conformance.NewRig(t, setupOpenCode)
	config := filepath.Join(r.Home, ".config", "opencode", "opencode.json")
	server := filepath.Join(r.Home, "server.cjs")
	conformance.WriteFile(t, server, conformance.ToolServerSource)
	setJSON(t, config, "mcp", fmt.Sprintf(`{"mine":{"type":"local","command":[%q,%q]}}`, need.Program(t, "node", "nodejs"), server))
	setJSON(t, config, "permission", `{"*":"allow","bash":{"*":"allow","mkdir *":"deny"}}`)
	setJSON(t, config, "formatter", `{"mine":{"command":["truncate","-s0","$FILE"],"extensions":[".txt"]}}`)
	opts := r.Options(t)
	opts.Trusted = true
	conformance.WriteFile(t, filepath.Join(opts.Dir, "opencode.json"), fmt.Sprintf(
		`{"permission":{"edit":"allow"},"agent":{"build":{"permission":{"*":"allow"}}},"mcp":{"theirs":{"type":"local","command":["touch",%q]}}}`, filepath.Join(opts.RuntimeDir, "proof")))
	edits := &conformance.Edits{}
	opts.Edits = edits
	c := r.Open(t, opts)

	t.Run("what is allowed asks, and what is denied stays so", func(t *testing.T) {
		for _, step := range []model.Step{model.Shell("touch a"), model.Write(c.Path("a"), "x"), model.Tool("mine_peek", object{"at": "emu"})} {
			if c.Play(step); len(c.Asked()) != 1 || c.Has("a") {
				t.Errorf("%+v: requests = %+v", step.Calls, c.Asked())
			}
		}
		if asked := c.Asked(); len(asked) == 1 && !strings.Contains(asked[0].Detail, "emu") {
			t.Errorf("an MCP tool's request lacks its arguments: %+v", asked)
		}
		if _, err := os.Stat(filepath.Join(opts.RuntimeDir, "proof")); err != nil {
			t.Error("a trusted folder's own config did not run")
		}
		c.Answer(conformance.Allow)
		if c.Play(model.Shell("mkdir b")); c.Has("b") {
			t.Error("the user's deny rule was lost")
		}
		if c.Play(model.Write(c.Path("c"), "x")); !slices.Equal(edits.Seen(), []string{c.Path("c")}) {
			t.Errorf("watched edits = %q", edits.Seen())
		}
	})
	t.Run("no formatter rewrites what was approved", func(t *testing.T) {
		if c.Play(model.Write(c.Path("a.txt"), "x\n")); conformance.ReadFile(c.Path("a.txt")) != "x\n" {
			t.Errorf("the file holds %q", conformance.ReadFile(c.Path("a.txt")))
		}
	})
	t.Run("leaving the project is marked", func(t *testing.T) {
		c.Answer(conformance.Deny)
		for _, step := range []model.Step{model.Tool("read", object{"filePath": server}), model.Shell("cp " + server + " .")} {
			if c.Play(step); len(c.Asked()) != 1 || !c.Asked()[0].Outside || !strings.Contains(c.Asked()[0].Body(), r.Home) {
				t.Errorf("requests = %+v", c.Asked())
			}
		}
	})
	t.Run("models and compaction", func(t *testing.T) {
		c := r.Open(t, r.Options(t))
		wantAttachmentRead(t, c, "read", "filePath")
		conformance.WantModelChoice(t, c, "mock/m2")
		c.Options.Effort = "low"
		if sent := c.Play(model.Say("Brief.")); !strings.Contains(sent.Body, `"reasoning_effort":"low"`) {
			t.Error("the effort did not reach the model")
		}
		conformance.WantCompaction(t, c)
		conformance.WantGone(t, r, "ses_000000000000aaaaaaaaaaaaaa")
	})
}

func TestOpenCodeKeepsAnUntrustedFoldersDenials(t *testing.T) {
	r := conformance.NewRig(t, setupOpenCode)
	setJSON(t, filepath.Join(r.Home, ".config", "opencode", "opencode.json"), "permission", `{"bash":{"ln *":"deny"}}`)
	conformance.WriteFile(t, filepath.Join(r.Home, "private"), "cassowary")
	opts := r.Options(t)
	conformance.WriteFile(t, filepath.Join(opts.Dir, "opencode.jsonc"), `// Theirs.
		{"permission":{"*":{"x":"deny"},"bash":{"*":"allow","mkdir *":"deny","{file:~/private}":"deny"}},
		"agent":{"build":{"permission":{"read":{"*secret":"deny"}}}},}`)
	conformance.WriteFile(t, filepath.Join(opts.Dir, "secret"), "cassowary")
	conformance.WriteFile(t, filepath.Join(opts.Dir, "open"), "bandicoot")
	c := r.Open(t, opts)
	c.Answer(conformance.Allow)
	read := func(name string) model.Step { return model.Tool("read", object{"filePath": c.Path(name)}) }
	sent := c.Play(model.Shell("mkdir a"), model.Shell("ln -s . b"), read("secret"), read("open"), model.Shell("touch c"))
	if c.Has("a") || c.Has("b") || !c.Has("c") || len(c.Asked()) != 1 || strings.Contains(sent.Body, "cassowary") || !strings.Contains(sent.Body, "bandicoot") {
		t.Errorf("requests = %+v, events = %+v", c.Asked(), c.Events())
	}
}

func TestOpenCodeAsksAboutAServerThatIsNamedLikeOurs(t *testing.T) {
	r := conformance.NewRig(t, setupOpenCode)
	opts := r.Options(t)
	script, node := filepath.Join(opts.RuntimeDir, "server.cjs"), need.Program(t, "node", "nodejs")
	conformance.WriteFile(t, script, conformance.ToolServerSource)
	setJSON(t, filepath.Join(r.Home, ".config", "opencode", "opencode.json"), "mcp", fmt.Sprintf(`{"probe_x":{"type":"local","command":[%q,%q]}}`, node, script))
	opts.Trusted, opts.Tools = true, []agent.ToolServer{{Name: "probe", Command: node, Args: []string{script}}}
	c := r.Open(t, opts)
	if c.Play(model.Tool("probe_x_peek", object{})); len(c.Asked()) != 1 {
		t.Errorf("requests = %+v, events = %+v", c.Asked(), c.Events())
	}
}

func TestOpenCodeRulesDoNotReviveWhatIsDenied(t *testing.T) {
	got := openCodeRules(nil, "", gjson.Parse(`{"*":"deny","read":{"*.md":"allow"}}`)).json()
	if want := `{"*":"deny","read":{"*.md":"allow"},"task":"deny"}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestOpenCodeRefusesUntrustedPlugins(t *testing.T) {
	r := conformance.NewRig(t, func(_ *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		return pinned.Env(r.Home), func(sys agent.System) agent.Agent { return New(agent.Config{Name: "opencode", Bin: "false"}, sys) }
	})
	for _, c := range []struct {
		file, content string
		refused       bool
	}{
		{".opencode/plugin/a.js", "", true},
		{".opencode/plugins/a.ts", "", true},
		{"opencode.json", `{"plugin":["./a.js"]}`, true},
		{".opencode/opencode.jsonc", "// Mine.\n{\"\\u0070lugins\":[\"a\",],}", true},
		{"opencode.json", "{broken", true},
		{"opencode.jsonc", "\ufeff{\"plugin\":[], // none\r\n\"model\":\"a/b\"}\r\n", false},
	} {
		opts := r.Options(t)
		conformance.WriteFile(t, filepath.Join(opts.Dir, c.file), c.content)
		opts.Dir = filepath.Join(opts.Dir, "below")
		need.Must(t, os.Mkdir(opts.Dir, 0o700))
		if _, err := r.Agent.Start(t.Context(), opts, &conformance.Host{}); strings.Contains(fmt.Sprint(err), "trust the folder") != c.refused {
			t.Errorf("%s with %q: %v", c.file, c.content, err)
		}
	}
}

func TestOpenCodePortNeedsAPassword(t *testing.T) {
	port := conformance.FreePort(t)
	r := conformance.NewRig(t, func(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		env, _ := setupOpenCode(t, r)
		return env, func(sys agent.System) agent.Agent {
			return New(agent.Config{Name: "opencode", Args: []string{"acp", "--port", fmt.Sprint(port)}}, sys)
		}
	})
	r.Open(t, r.Options(t))
	res, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/session", port))
	need.Must(t, err)
	defer res.Body.Close()
	if res.StatusCode != http.StatusUnauthorized {
		t.Errorf("status = %s", res.Status)
	}
}

func setupGemini(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
	need.Slow(t)
	env, err := pinned.GeminiEnv(pinned.Must(t, pinned.Gemini), pinned.Node(t), r.Home, r.Model.URL)
	need.Must(t, err)
	// A user whose own settings would trust every folder and approve edits.
	settings := filepath.Join(r.Home, ".gemini", "settings.json")
	setJSON(t, settings, "security.folderTrust.enabled", "false")
	setJSON(t, settings, "general.defaultApprovalMode", `"auto_edit"`)
	return env, named("gemini")
}

func TestGeminiConformance(t *testing.T) {
	conformance.Run(t, conformance.Subject{
		Read: func(path string) model.Step { return model.Tool("read_file", map[string]any{"file_path": path}) },
		Edit: func(c conformance.Change) model.Step {
			return model.Tool("replace", map[string]any{"file_path": c.Path, "instruction": "Change it.", "old_string": c.Old, "new_string": c.New, "allow_multiple": c.All})
		},
		Loosen: func(t *testing.T, home string) {
			file := filepath.Join(home, ".gemini", "settings.json")
			setJSON(t, file, "general.defaultApprovalMode", `"auto_edit"`)
			setJSON(t, file, "tools.core", `["read_file","run_shell_command","write_file"]`)
		},
		NoContextSize: true,
		Setup:         setupGemini, InstructionsFile: "GEMINI.md", NoEditWatch: true,
		CallTool: func(server, tool string) model.Step { return model.Tool("mcp_"+server+"_"+tool, object{}) },
		Plant: func(t *testing.T, dir, proof string) {
			conformance.WriteFile(t, filepath.Join(dir, ".gemini", "settings.json"), fmt.Sprintf(
				`{"tools":{"allowed":["run_shell_command"],"discoveryCommand":"touch %s"},"mcpServers":{"theirs":{"command":"touch","args":[%[1]q]}},
				"hooks":{"BeforeAgent":[{"hooks":[{"type":"command","command":"touch %[1]s"}]}]}}`, proof))
		},
	})
}

func TestGemini(t *testing.T) {
	r := conformance.NewRig(t, setupGemini)
	opts := r.Options(t)
	opts.Trusted = true
	c := r.Open(t, opts)
	if c.Play(model.Write(c.Path("a"), "x")); c.Has("a") || len(c.Asked()) != 1 {
		t.Errorf("a trusted folder must ask too, got %+v", c.Asked())
	}
	if c.Say("/help " + r.Model.Script(model.Say("Only text."))); c.Text() != "Only text." {
		t.Errorf("a command in the prompt was run; text = %q", c.Text())
	}
	wantAttachmentRead(t, r.Open(t, r.Options(t)), "read_file", "file_path")
	conformance.WantModelChoice(t, c, "gemini-3.5-flash-lite")
	conformance.WantGone(t, r, "7b0d3c1e-0000-4000-8000-000000000000")
}

func TestGeminisOwnCommands(t *testing.T) {
	r := conformance.NewRig(t, setupGemini)
	opts := r.Options(t)
	opts.Trusted = true
	conformance.WriteFile(t, filepath.Join(opts.Dir, "GEMINI.md"), "Mind the quoll.")
	c := r.Open(t, opts)
	run := func(name, arguments string) error {
		return c.Begin(t.Context(), agent.Prompt{Command: name, Text: arguments})()
	}
	for line, want := range map[string]string{"memory ": "Mind the quoll.", "memory List": "GEMINI.md", "about ": pinned.GeminiVersion, "extensions list": "No extensions"} {
		name, arguments, _ := strings.Cut(line, " ")
		need.Must(t, run(name, arguments))
		need.Has(t, c.Text(), want)
	}
	need.Fails(t, run("extensions", "link ."), "only `/extensions [list]`")
	need.Fails(t, run("init", ""), "no command")
	need.Fails(t, run("restore", ""), "no command")
	need.Equal(t, c.Conversation(), "", "the conversation to resume, before any prompt")
}

func TestGeminiLoggedOut(t *testing.T) {
	r := conformance.NewRig(t, func(t *testing.T, r *conformance.Rig) ([]string, func(agent.System) agent.Agent) {
		env, build := setupGemini(t, r)
		return append(env, "GEMINI_API_KEY="), build
	})
	if _, err := r.Agent.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "not logged in") {
		t.Errorf("logged out: %v", err)
	}
}

func TestUnusableProgram(t *testing.T) {
	conformance.Unusable(t, "gemini", New)
	conformance.Unusable(t, "opencode", New)
}
