package pinned

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

// The versions that the tests run.
const (
	PiVersion       = "1.11.0"
	OpenCodeVersion = "1.19.5"
	GeminiVersion   = "0.72.0"
	OpenClawVersion = "2026.9.6"
)

// Pi returns the path of the Pi program, which needs Node.
func Pi() (string, error) { return script(Package{"@earendil-works/pi-coding-agent", PiVersion}, "pi") }

// PiEnv sets a scratch home up so that Pi has the scripted models mock/m1 and mock/m2, and returns the whole environment.
func PiEnv(program, node, home, modelURL string) ([]string, error) {
	dir := filepath.Join(home, ".pi", "agent")
	return append(Env(home, filepath.Dir(program), filepath.Dir(node)), "PI_OFFLINE=1"), errors.Join(
		write(filepath.Join(dir, "models.json"), `{"providers":{"mock":{"baseUrl":"`+modelURL+`/v1","api":"openai-completions","apiKey":"scripted",
			"models":[{"id":"m1","reasoning":true,"input":["text","image"]},{"id":"m2","reasoning":true}]}}}`),
		write(filepath.Join(dir, "settings.json"), `{"compaction":{"keepRecentTokens":1},"retry":{"maxRetries":1,"baseDelayMs":10}}`),
	)
}

// OpenCode returns the path of the OpenCode program. Its folder can go on PATH.
func OpenCode() (string, error) {
	modules, err := Package{"opencode-" + Platform(), OpenCodeVersion}.Install()
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(modules, "opencode-"+Platform(), "bin", "opencode"))
}

// OpenCodeEnv is PiEnv for OpenCode.
func OpenCodeEnv(program, home, modelURL string) ([]string, error) {
	env := append(Env(home, filepath.Dir(program)), "npm_config_offline=true")
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"} {
		env = append(env, "OPENCODE_DISABLE_"+feature+"=1")
	}
	return env, write(filepath.Join(home, ".config", "opencode", "opencode.json"), `{"model":"mock/m1","enabled_providers":["mock"],
		"provider":{"mock":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"`+modelURL+`/v1","apiKey":"scripted"},
		"models":{"m1":{"reasoning":true,"limit":{"context":128000,"output":4096},"modalities":{"input":["text","image"],"output":["text"]}},"m2":{"reasoning":true}}}}}`)
}

// Gemini returns the path of the Gemini CLI program, which needs Node.
func Gemini() (string, error) { return script(Package{"@google/gemini-cli", GeminiVersion}, "gemini") }

// GeminiEnv sets a scratch home up so that Gemini CLI talks only to a scripted model, and returns the whole environment.
func GeminiEnv(program, node, home, modelURL string) ([]string, error) {
	env := append(Env(home, filepath.Dir(program), filepath.Dir(node)), "GEMINI_API_KEY=scripted", "GOOGLE_GEMINI_BASE_URL="+modelURL)
	return env, write(filepath.Join(home, ".gemini", "settings.json"), `{"model":{"name":"gemini-2.5-pro"},
		"security":{"auth":{"selectedType":"gemini-api-key"}},"privacy":{"usageStatisticsEnabled":false},
		"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false},"tools":{"useRipgrep":false}}`)
}

// OpenClaw returns the path of the OpenClaw program, which needs Node.
func OpenClaw() (string, error) { return script(Package{"openclaw", OpenClawVersion}, "openclaw") }

// OpenClawEnv is PiEnv for OpenClaw, whose gateway will listen on the given port of 127.0.0.1.
func OpenClawEnv(program, node, home, modelURL string, port int) ([]string, error) {
	model := func(id string) string {
		return fmt.Sprintf(`{id:%q,name:%[1]q,reasoning:true,input:["text","image"],contextWindow:128000,maxTokens:4096}`, id)
	}
	env := append(Env(home, filepath.Dir(program), filepath.Dir(node)), "OPENCLAW_SKIP_CHANNELS=1")
	return env, write(filepath.Join(home, ".openclaw", "openclaw.json"), fmt.Sprintf(`{
		// JSON5, as OpenClaw's own guides write it.
		gateway:{mode:"local",bind:"loopback",port:%d,auth:{mode:"token",token:'scripted'}},
		update:{checkOnStart:false},discovery:{mdns:{mode:"off"}},
		agents:{defaults:{model:{primary:"mock/m1"},skipBootstrap:true,heartbeat:{every:"0m"},compaction:{mode:"default",keepRecentTokens:1}}},
		models:{mode:"replace",catalogRefresh:{enabled:false},
			providers:{mock:{baseUrl:"%s/v1",apiKey:"scripted",api:"openai-completions",models:[%s,%s]}}},
	}`, port, modelURL, model("m1"), model("m2")))
}
