package acp

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
)

// askAboutCoreTools undoes a side effect of Gemini's tools.core. That setting reads as a list of the tools to offer,
// but also runs them unasked. Our rule ranks just above it, and below the user's tools.allowed and tools.exclude.
func askAboutCoreTools(s *session, cmd *exec.Cmd) error {
	home := filepath.Join(cmp.Or(stdio.Getenv(cmd.Env, "GEMINI_CLI_HOME"), s.sys.Home), ".gemini")
	folders := []string{home}
	if s.opts.Trusted {
		folders = append(folders, filepath.Join(s.opts.Dir, ".gemini"))
	}
	var core, policies []string
	for _, folder := range folders {
		settings, _ := readSettings(filepath.Join(folder, "settings.json")) // Gemini reports one that is broken
		if list := settings.Get("tools.core"); list.Exists() {
			core = wire.Strings(list)
		}
		policies = append(policies, wire.Strings(settings.Get("policyPaths"))...)
	}
	if i := slices.Index(core, "ShellTool"); i >= 0 {
		core[i] = "run_shell_command"
	}
	core = slices.DeleteFunc(core, func(tool string) bool {
		return !slices.Contains([]string{"run_shell_command", "write_file", "replace", "web_fetch"}, tool)
	})
	if len(core) == 0 {
		return nil
	}
	names, _ := json.Marshal(core)
	ours := filepath.Join(s.sys.Dir, fmt.Sprintf("ask-%.6x.toml", sha256.Sum256(names)))
	if len(policies) == 0 { // the flag takes the place of the user's own policies
		policies = []string{filepath.Join(home, "policies")}
	}
	for _, path := range append(policies, ours) {
		cmd.Args = append(cmd.Args, "--policy", path)
	}
	return workspace.WriteFile(ours, fmt.Appendf(nil, "[[rule]]\ntoolName = %s\ndecision = \"ask_user\"\npriority = 251\nmodes = [\"default\"]\n", names))
}
