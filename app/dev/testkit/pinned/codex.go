package pinned

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// CodexVersion is the Codex that the tests run.
const CodexVersion = "0.177.4"

// Codex returns the path of the Codex program, without its Node launcher. Its folder can go on PATH.
func Codex() (string, error) {
	modules, err := Package{"@openai/codex", CodexVersion}.Install()
	if err != nil {
		return "", err
	}
	found, _ := filepath.Glob(filepath.Join(modules, "@openai", "codex-"+Platform(), "vendor", "*", "bin"))
	if len(found) != 1 {
		return "", fmt.Errorf("Codex has no build for %s", Platform())
	}
	return exec.LookPath(filepath.Join(found[0], "codex"))
}

// CodexEnv sets a scratch home up so that Codex talks only to a scripted model, and returns the whole environment.
func CodexEnv(program, home, modelURL string) ([]string, error) {
	return append(Env(home, filepath.Dir(program)), "SCRIPTED_KEY=scripted"), write(filepath.Join(home, ".codex", "config.toml"), `
model_provider = "scripted"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
apps = false
[model_providers.scripted]
name = "scripted"
base_url = "`+modelURL+`/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 1
`)
}

func write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
