package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/policy"
)

// withAccounts is a file whose default account and a second one have these extra members.
func withAccounts(first, second string) string {
	return `{"channels": {"linco": {"agents": {"codex": {"accounts": {
		"default": {"token": "a:b", "enabled": true` + first + `},
		"work": {"token": "c:d", "enabled": true` + second + `}}}}}}}`
}

func TestASlipIsNamedWithTheKeyThatWasMeant(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"aproveMode\": \"manual\"}":                         `line 2: "aproveMode" is ignored. Did you mean "approveMode"? That is the approval mode: set it with ` + "`linco-tray mode`",
		`{"agents": {"claude": {"mode": "manual"}}}`:             `"mode" in agents.claude is ignored. It is the approval mode`,
		`{"agents": {"codex": {"netwrokAccess": false}}}`:        `"netwrokAccess" in agents.codex is ignored. Did you mean "networkAccess"?`,
		`{"networkAccess": false}`:                               `It belongs in agents.<agent>.`,
		`{"networkAcess": false}`:                                `Did you mean "networkAccess"? That belongs in agents.<agent>.`,
		`{"MAX_MESSAGE_QUEUE": 1}`:                               `Did you mean "maxMessageQueue"?`,
		`{"attachmentMaxAge": 1}`:                                `Did you mean "attachmentMaxAgeDays"?`,
		`{"defaultChannel": "lnico", "channels": {"linco": {}}}`: `The active channel "lnico" is not under "channels".`,
		`{"prot": 1}`:                                                                       `Did you mean "port"?`,
		`{"im.heartbeatMs": 1}`:                                                             `Write it as "im": {"heartbeatMs": …}.`,
		`{"im": {"approvalTimeoutMs": 1}}`:                                                  `It belongs at the top level`,
		`{"localWeb": {"enable": true}}`:                                                    `Did you mean "enabled"?`,
		`{"codex": {"networkAccess": false}}`:                                               `It belongs in "agents".`,
		`{"yoloFromChat": false}`:                                                           `It belongs in settings.json`,
		`{"channels": {"linco": {"agent": {}}}}`:                                            `Did you mean "agents"?`,
		`{"channels": {"linco": {"agents": {"pi": {"model": "x"}}}}}`:                       `"model" in channels.linco.agents.pi is ignored. It belongs in agents.<agent>.`,
		"{\"logLevel\": \"warn\",\n\"LogLevel\": \"debug\"}":                                `line 2: "LogLevel" repeats "logLevel" on line 1`,
		withAccounts(`, "wsURI": "wss://hunter2"`, ""):                                      `accounts.default is ignored. Did you mean "wsUrl"?`,
		withAccounts("", `, "networkAccess": false`):                                        `accounts.work is ignored. It belongs in agents.<agent>.`,
		`{"channels": {"telegram": {"agents": {"pi": {"accounts": {"b": {"user": {}}}}}}}}`: `Did you mean "users"?`,
	} {
		if got := load(t, text).Warnings; len(got) != 1 || !strings.Contains(got[0], want) || strings.Contains(got[0], "hunter2") {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func TestKeysThatWorkOrResembleNoneAreNoSlips(t *testing.T) {
	for _, text := range []string{
		`{"MaxMessageQueue": 3, " port ": 1, "LOCALWEB": {"Enabled": true}}`,
		`{"note": "", "name": "", "_port": 1, "//": "", "$schema": "", "": 1, "version": 2, "mine": {"prot": 1}}`,
		`{"sessionsDir": "", "device": {}, "im": {"enabled": true, "maxPendingEvents": 1}, "agents": {"codex": {"mode": "app-server"}}}`,
		`{"agents": {"claude": {"env": {"MODE": "1", "enable": "1"}}}}`,
		withAccounts(`, "networkAccess": false`, `, "heartbeatMs": 5`),
	} {
		if got := load(t, text).Warnings; len(got) > 0 {
			t.Errorf("%s gives %q", text, got)
		}
	}
}

func TestSlipsInTheFilesBeside(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"settings.json", `{"Mode": "auto", "keepAwake": "never", "own": 1}`, ""},
		{"settings.json", `{"mode": `, "the menu's choices are at their defaults"},
		{"settings.json", `{"mode": "atuo"}`, "so manual applies"},
		{"settings.json", `{"checkForUpdates": "true"}`, `"checkForUpdates" is off`},
		{"settings.json", `{"yoloFromCaht": false}`, `settings.json, line 1: "yoloFromCaht" is ignored. Did you mean "yoloFromChat"?`},
		{"settings.json", `{"yoloChat": []}`, `Did you mean "yoloChats"?`},
		{"settings.json", string(must(json.Marshal(Choices{Modes: policy.Modes{Mode: "auto"}, KeepAwake: "never"}))), ""},
		{"config.json", `{"yoloChats": []}`, "It belongs in settings.json"},
		{"settings.json", `{"aproveMode": "auto"}`, `saves it as "mode" in settings.json`},
		{"settings.json", `{"approvalTimeoutMs": 1}`, "at the top level of config.json"},
		{"trust.json", `{"folders": []}`, ""},
		{"trust.json", `{"Folders": []}`, `trust.json, line 1: "Folders" is ignored. Did you mean "folders"?`},
	} {
		home := t.TempDir()
		need.Equal(t, os.WriteFile(filepath.Join(home, c.file), []byte(c.text), 0o600), nil)
		if got := strings.Join(must(Load(home)).Warnings, "\n"); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s gives %q, want %q", c.text, got, c.want)
		}
	}
}

func TestEveryKeyThatIsReadIsKnown(t *testing.T) {
	var known []string
	for _, p := range homes() {
		known = append(known, strings.Fields(p.keys)...)
	}
	use := regexp.MustCompile(`(?:\.value\(|\bkey\(|First\("\w+", |tunable\([^"]+"\w+", )"(\w+)"\)`)
	count := 0
	for _, path := range must(filepath.Glob("*.go")) {
		for _, m := range use.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
			if count++; !slices.Contains(known, m[1]) {
				t.Errorf("%s reads %q, which is not known", path, m[1])
			}
		}
	}
	if count < 60 {
		t.Errorf("only %d uses were found", count)
	}
}

func TestEachDroppedOrSwappedLetterIsCaught(t *testing.T) {
	for _, at := range []place{known().top, known().agent, known().defaultAccount, known().bot} {
		for name := range strings.FieldsSeq(at.keys) {
			for i := 1; i < len(name) && len(name) >= 4; i++ {
				for _, typed := range []string{name[:i] + name[i+1:], name[:i-1] + name[i:i+1] + name[i-1:i] + name[i+1:]} {
					if guess(typed, at) == "" {
						t.Errorf("%q passes, for %q", typed, name)
					}
				}
			}
		}
	}
}

func manyAccounts(n int, extra string) string {
	accounts := make([]string, n)
	for i := range accounts {
		accounts[i] = fmt.Sprintf(`"a%d": {"token": "id%[1]d:secret%[1]d", "enabled": true%s}`, i, extra)
	}
	return `{"channels": {"linco": {"agents": {"claude": {"accounts": {` + strings.Join(accounts, ",\n") + `}}}}}}`
}

func TestASlipOnEveryAccountIsNotListedForEach(t *testing.T) {
	cfg := load(t, manyAccounts(100, `, "wsUlr": ""`))
	need.Equal(t, len(cfg.Accounts), 100)
	need.Equal(t, len(cfg.Warnings), maxTypos+1)
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{1, 100, 1000, 10_000} {
		for name, extra := range map[string]string{"good": "", "skipped": `, "token": ""`} {
			b.Run(fmt.Sprint(name, n), func(b *testing.B) {
				home := b.TempDir()
				if err := os.WriteFile(File(home), []byte(manyAccounts(n, extra)), 0o600); err != nil {
					b.Fatal(err)
				}
				for b.Loop() {
					must(Load(home))
				}
			})
		}
	}
}
