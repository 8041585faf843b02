package pinned

import (
	"os/exec"
	"path/filepath"
)

// ClaudeVersion is the Claude Code that the tests run.
const ClaudeVersion = "2.1.358"

// Claude returns the path of the Claude Code program. Its folder holds no other program, so it can go on PATH.
func Claude() (string, error) {
	modules, err := Package{"@anthropic-ai/claude-code", ClaudeVersion}.Install()
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(modules, "@anthropic-ai", "claude-code-"+Platform(), "claude"))
}

// ClaudeEnv is the whole environment in which `claude` is the given program and talks only to a scripted model.
// It suits Claude Code itself and an app that starts it.
func ClaudeEnv(program, home, modelURL string) []string {
	return append(Env(home, filepath.Dir(program)),
		"ANTHROPIC_BASE_URL="+modelURL,
		"ANTHROPIC_API_KEY=scripted",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_MAX_RETRIES=1",
	)
}
