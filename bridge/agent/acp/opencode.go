package acp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/titanous/json5"

	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/jsonedit"
	"linco-tray/bridge/paths"
)

// openCodeAgent is the agent that we define in OpenCode. An agent's rules come last, and the last match wins,
// so no setting of the user's or the project's can undo them.
const openCodeAgent = "linco-tray"

const maxSettings = 256 << 10

func prepareOpenCode(ctx context.Context, s *session, cmd *exec.Cmd) (string, error) {
	// It also serves HTTP on loopback, open to anyone without this.
	cmd.Env = append(cmd.Env, "OPENCODE_SERVER_PASSWORD="+rand.Text())
	instructions := s.opts.Instructions
	if !s.opts.Trusted {
		if source := openCodePlugins(s.opts.Dir, s.sys.Home); source != "" {
			return "", fmt.Errorf("OpenCode would run the plugins of %s, and nothing can turn them off. To use it here, trust the folder on the computer: in the tray, or with `linco-tray trust`.", source)
		}
		cmd.Env = append(cmd.Env, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
		instructions = workspace.Instructions(instructions, s.opts.Dir, "AGENTS.md", "CLAUDE.md")
	}
	current, err := readOpenCodeConfig(ctx, s.program, cmd)
	if err != nil {
		return "", err
	}
	s.commands.prompts = safeOpenCodeCommands(current.Get("command"))
	usualName := "agent." + gjson.Escape(cmp.Or(current.Get("default_agent").Str, "build"))
	usual := current.Get(usualName)
	var servers []string
	for _, tool := range s.opts.Tools {
		// A rule matches the start of a tool's name, so ours would also allow a server of the user's such as linco_x.
		if !slices.ContainsFunc(wire.Strings(current.Get("mcp.@keys")), func(theirs string) bool { return theirs != tool.Name && strings.HasPrefix(theirs, tool.Name) }) {
			servers = append(servers, tool.Name)
		}
	}

	config, err := jsonedit.ParseLoose(cmp.Or(stdio.Getenv(cmd.Env, "OPENCODE_CONFIG_CONTENT"), "{}"))
	if err != nil {
		return "", fmt.Errorf("OPENCODE_CONFIG_CONTENT cannot be read (%w). Correct that variable, or unset it.", err)
	}
	if s.sandbox != nil {
		shell, err := s.sandbox.Shell(current.Get("shell").Str, stdio.Getenv(cmd.Env, "SHELL"))
		if err != nil {
			return "", err
		}
		config.Set("shell", shell)
	}
	ours := config.Make("agent", openCodeAgent)
	ours.Set("mode", "primary")
	for _, key := range []string{"model", "variant", "prompt", "temperature", "top_p", "steps", "options"} {
		if value := usual.Get(key); value.Exists() {
			ours.Set(key, json.RawMessage(value.Raw))
		}
	}
	rules := openCodeRules(servers, s.opts.RuntimeDir, current.Get("permission"), usual.Get("permission"))
	if !s.opts.Trusted {
		rules.keepDenials(s.opts.Dir, s.sys.Home, usualName)
	}
	ours.Set("permission", json.RawMessage(rules.json()))
	config.Set("default_agent", openCodeAgent)
	config.Make("experimental").Set("continue_loop_on_deny", true) // or a refusal ends the turn without a word
	config.Set("formatter", false)                                 // it would rewrite a file after its diff was approved
	if !s.opts.Trusted {                                           // it would run programs from the project's node_modules
		config.Set("lsp", false)
	}
	if instructions != "" {
		path := filepath.Join(s.sys.Dir, "instructions-"+rand.Text()+".md")
		if err := workspace.WriteFile(path, []byte(instructions)); err != nil {
			return "", err
		}
		s.cleanUp = func() { _ = os.Remove(path) }
		config.Set("instructions", append(wire.Strings(config.Member("instructions").JSON()), path))
	}
	cmd.Env = append(cmd.Env, "OPENCODE_CONFIG_CONTENT="+config.String())
	return "", nil
}

// openCodePlugins returns a file or folder, in dir or above it, from which OpenCode would load plugins.
// It has a second loader for them, which heeds neither OPENCODE_DISABLE_PROJECT_CONFIG nor --pure.
func openCodePlugins(dir, home string) string {
	for _, dir := range projectFolders(dir, home) {
		for _, name := range []string{"plugin", "plugins"} {
			if files, _ := os.ReadDir(filepath.Join(dir, ".opencode", name)); len(files) > 0 {
				return filepath.Join(dir, ".opencode", name)
			}
		}
		for _, file := range settingsFiles(dir) {
			if settings, ok := readSettings(file); !ok || settings.Get("plugin.0").Exists() || settings.Get("plugins.0").Exists() {
				return file
			}
		}
	}
	return ""
}

// projectFolders lists dir and the folders above it, but for the home, whose settings are the user's own.
func projectFolders(dir, home string) (folders []string) {
	dir = paths.Real(dir)
	for below := ""; dir != below; below, dir = dir, filepath.Dir(dir) {
		if !paths.SameFile(dir, home) {
			folders = append(folders, dir)
		}
	}
	return folders
}

func settingsFiles(dir string) []string {
	plain, own := filepath.Join(dir, "opencode"), filepath.Join(dir, ".opencode", "opencode")
	return []string{plain + ".json", plain + ".jsonc", own + ".json", own + ".jsonc"}
}

// readSettings loses the order of the keys. A missing file is an empty one.
func readSettings(file string) (settings gjson.Result, ok bool) {
	info, err := os.Stat(file)
	if err != nil || info.Size() == 0 && info.Mode().IsRegular() {
		return settings, true
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettings {
		return settings, false
	}
	data, _ := os.ReadFile(file)
	var members map[string]any
	if json5.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &members) != nil {
		return settings, false
	}
	data, err = json.Marshal(members)
	return gjson.ParseBytes(data), err == nil
}

// readOpenCodeConfig asks OpenCode for the settings that it would have under cmd.
func readOpenCodeConfig(ctx context.Context, program stdio.Program, like *exec.Cmd) (gjson.Result, error) {
	cmd, err := program.Command(ctx, "debug", "config")
	if err != nil {
		return gjson.Result{}, err
	}
	cmd.Dir, cmd.Env = like.Dir, like.Env
	var out strings.Builder
	conn, err := program.Start(cmd, stdio.Handler{Line: func(line []byte) {
		if out.Len() > 0 || line[0] == '{' { // a plugin may print first
			out.Write(line)
		}
	}})
	if err != nil {
		return gjson.Result{}, err
	}
	defer conn.Close()
	select {
	case <-conn.Done():
	case <-ctx.Done():
		return gjson.Result{}, ctx.Err()
	}
	if !gjson.Valid(out.String()) {
		return gjson.Result{}, errors.Join(errors.New("OpenCode could not read its settings. Run `opencode debug config` on the computer to see why."), conn.Err())
	}
	return gjson.Parse(out.String()), nil
}

// openCodeRules makes OpenCode ask about everything but reading. What the given rules deny stays denied,
// and what they allow is asked about. Order matters, so the JSON is written by hand.
func openCodeRules(servers []string, runtimeDir string, theirs ...gjson.Result) ruleList {
	reading := []string{"read", "grep", "glob", "list", "lsp", "skill", "todoread", "todowrite", "invalid"}
	var rules ruleList
	rules.add("*", "*", "ask")
	for _, tool := range reading {
		rules.add(tool, "*", "allow")
	}
	rules.add("read", "*.env", "ask")
	rules.add("read", "*.env.*", "ask")
	for _, set := range theirs {
		each(set, func(tool string, patterns gjson.Result) {
			each(patterns, func(pattern string, action gjson.Result) {
				switch {
				case action.Str != "allow" || slices.Contains(reading, tool):
					rules.add(tool, pattern, action.Str)
				case tool != "*":
					rules.add(tool, pattern, "ask")
				}
			})
		})
	}
	for _, server := range servers {
		rules.add(server+"_*", "*", "allow")
	}
	if runtimeDir != "" {
		rules.add("external_directory", filepath.ToSlash(runtimeDir)+"/*", "allow")
	}
	rules.add("task", "*", "deny") // a sub-agent's requests never reach us, so it would hang
	return rules
}

// keepDenials adds what the settings of a folder that is not trusted deny, and nothing else of them.
func (l *ruleList) keepDenials(dir, home, usualAgent string) {
	for _, dir := range projectFolders(dir, home) {
		for _, file := range settingsFiles(dir) {
			settings, _ := readSettings(file)
			for _, set := range []gjson.Result{settings.Get("permission"), settings.Get(usualAgent + ".permission")} {
				each(set, func(tool string, patterns gjson.Result) {
					each(patterns, func(pattern string, action gjson.Result) {
						if action.Str == "deny" {
							// To OpenCode this is the same tool. Under its usual name, rules that allow would move along.
							l.add(tool+" *", pattern, "deny")
						}
					})
				})
			}
		}
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return
		}
	}
}

// each visits an object's members in order. A bare action stands for {"*": action}.
func each(value gjson.Result, visit func(key string, value gjson.Result)) {
	if value.Type == gjson.String {
		visit("*", value)
	} else if value.IsObject() {
		value.ForEach(func(key, value gjson.Result) bool {
			visit(key.Str, value)
			return true
		})
	}
}

type rule struct{ tool, pattern, action string }

type ruleList []rule

// add puts a rule last. A tool can have only one place in the JSON, so its earlier rules move along, unless this one covers them.
func (l *ruleList) add(tool, pattern, action string) {
	if tool == "*" && pattern == "*" {
		*l = nil
	}
	var others, same ruleList
	for _, r := range *l {
		if r.tool != tool {
			others = append(others, r)
		} else if pattern != "*" && r.pattern != pattern {
			same = append(same, r)
		}
	}
	*l = slices.Concat(others, same, ruleList{{tool, pattern, action}})
}

func (l ruleList) json() string {
	quote := func(s string) string {
		text, _ := json.Marshal(s)
		return strings.ReplaceAll(string(text), "{", `\u007b`) // or OpenCode would fill in {file:…} and {env:…}
	}
	var tools []string
	for len(l) > 0 {
		first, patterns := l[0], []string{}
		for ; len(l) > 0 && l[0].tool == first.tool; l = l[1:] {
			patterns = append(patterns, quote(l[0].pattern)+":"+quote(l[0].action))
		}
		value := "{" + strings.Join(patterns, ",") + "}"
		if len(patterns) == 1 && first.pattern == "*" { // some tools take no patterns
			value = quote(first.action)
		}
		tools = append(tools, quote(first.tool)+":"+value)
	}
	return "{" + strings.Join(tools, ",") + "}"
}
