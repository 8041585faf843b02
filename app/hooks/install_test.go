package hooks

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/jsonedit"

	"github.com/tidwall/gjson"
)

// scratch gives Claude Code a folder of its own, and returns a home for us.
func scratch(t testing.TB, settings string) (a Agent, home string) {
	t.Setenv("CLAUDE_CONFIG_DIR", t.TempDir())
	a = Agents()[0]
	need.Must(t, os.WriteFile(a.File(), []byte(settings), 0o600))
	return a, t.TempDir()
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	need.Must(t, err)
	return string(data)
}

func usual() Command {
	return Command{Program: "/opt/it's here/linco-tray", Options: Options{Wait: DefaultWait}}
}

// roundTrip installs twice and removes, and checks each step. It reports false if the file was refused.
func roundTrip(t testing.TB, a Agent, home, original string) bool {
	t.Helper()
	need.Must(t, os.WriteFile(a.File(), []byte(original), 0o600))
	if _, err := a.Install(home, Command{Program: "/old", Options: Options{Chat: "bot/1", Wait: MinWait}}); err != nil {
		if got := read(t, a.File()); got != original {
			t.Fatalf("%q was refused, yet became %q", original, got)
		}
		return false
	}
	for _, want := range []bool{true, false} {
		if changed, err := a.Install(home, usual()); err != nil || changed != want {
			t.Fatalf("installing again in %q: changed %t, %v", original, changed, err)
		}
	}
	installed := read(t, a.File())
	root, err := jsonedit.ParseLoose(installed)
	if entries := entries(root); err != nil || len(entries) != len(a.allEvents()) || entries[2].Command != usual() {
		t.Fatalf("%q became %q", original, installed)
	}
	if json.Valid([]byte(original)) && !json.Valid([]byte(installed)) {
		t.Fatalf("%q is no longer strict JSON: %q", original, installed)
	}
	rest := installed
	for _, c := range []byte(original) {
		_, after, found := strings.Cut(rest, string([]byte{c}))
		if rest = after; !found {
			t.Fatalf("installing lost or moved some of %q: %q", original, installed)
		}
	}
	if found, err := a.Remove(home); !found || err != nil || read(t, a.File()) != original {
		t.Fatalf("%q came back as %q (%v)", original, read(t, a.File()), err)
	}
	return true
}

const theirs = `{"matcher": "Bash", "hooks": [{"type": "command", "command": "notify-send 'a // b, }'"}]}`

var samples = []string{
	"", "\n", jsonedit.BOM, "{}", "{ }\n", "{\n}\n", `{"model":"opus"}`, `{"hooks":{}}`, `{"hooks":{"Stop":[],"Other":[]}}`, `{"hooks":{"Stop":[{"hooks":[]}]}}`,
	jsonedit.BOM + "{\r\n\t\"z\": \"é😀\\u00e9\",\r\n\t\"a\": 1.0e2\r\n}\r\n",
	"// mine\n{\n    \"a\": 1, /* b, */\n    \"hooks\": { // all\n        \"Stop\": [" + theirs + "], // last\n    },\n}",
	"{\"a\": 1 // one\n}", "{ // nothing\n}", `{"hooks":{"Stop":[1]},"hooks":{"PermissionRequest":[` + theirs + `]}}`,
}

func TestRemoveRestoresEveryByte(t *testing.T) {
	a, home := scratch(t, "")
	for _, sample := range samples {
		if !roundTrip(t, a, home, sample) {
			t.Errorf("%q was refused", sample)
		}
	}
	random := rand.New(rand.NewPCG(8, 8))
	tokens := strings.Fields(`{ "env" : { "A" : "1" } , "hooks" : { "Stop" : [ { "hooks" : [ { "command" : "x" } ] } ? ] , "PermissionRequest" : [ ] ? } ? }`)
	for range 40 {
		var text strings.Builder
		for _, token := range tokens {
			if token == "?" {
				token = []string{"", ","}[random.IntN(2)]
			}
			text.WriteString(token + []string{"", "", " ", "\n", "\r\n\t", " // a, ]\n", "/* } */"}[random.IntN(7)])
		}
		if !roundTrip(t, a, home, text.String()) {
			t.Errorf("%q was refused", text.String())
		}
	}
}

func FuzzSettings(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := jsonedit.ParseLoose(text)
		if err != nil {
			return
		}
		holds := func(want int) {
			if again, err := jsonedit.ParseLoose(root.String()); err != nil || len(entries(again)) != want {
				t.Fatalf("%q became %q: %v", text, root, err)
			}
		}
		for len(entries(root)) > 0 { // a repeated key may hide more
			removeEntries(root)
		}
		if setEntry(root, stop, handler{Command: "x " + Verb + " claude"}) == nil {
			holds(1)
			removeEntries(root)
			holds(0)
		}
	})
}

func TestRemoveKeepsLaterChanges(t *testing.T) {
	a, home := scratch(t, "{\n  \"model\": \"opus\"\n}\n")
	_, err := a.Install(home, usual())
	need.Must(t, err)
	edited := strings.NewReplacer(`"opus"`, `"haiku"`, `"Stop": [`, `"Stop": [`+theirs+`,`, `"StopFailure": [`, `"StopFailure": [ // soon`).Replace(read(t, a.File()))
	need.Must(t, os.WriteFile(a.File(), []byte(edited), 0o600))
	_, err = a.Remove(home)
	need.Must(t, err)
	want := "{\n  \"model\": \"haiku\",\n  \"hooks\": {\n    \"Stop\": [" + theirs + "\n    ],\n    \"StopFailure\": [ // soon\n    ]\n  }\n}\n"
	if got := read(t, a.File()); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestBrokenFilesAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1\n\"b\": 2}": "line 3", "{\n\"a\": \"\xe9\"}": "line 2", "\n[]": "line 2", "\xff\xfe{\x00}\x00": "UTF-8", "{\n\n\"a\":": "line 3",
		"{\n\"hooks\": []}": `line 2: "hooks"`, "{\"hooks\": {\n\"Stop\": {}}}": `line 2: "Stop"`, "{\n,}": "line 2", "{} /* open": "line 1",
	} {
		a, home := scratch(t, text)
		_, err := a.Install(home, usual())
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), a.File()) || read(t, a.File()) != text {
			t.Errorf("%q: %v, want %s", text, err, want)
		}
	}
}

func TestLinksModesAndMissingFiles(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links and modes are Unix's")
	}
	a, home := scratch(t, "")
	target := filepath.Join(t.TempDir(), "claude.json")
	need.Must(t, os.Remove(a.File()))
	need.Must(t, os.Symlink(target, a.File()))
	cycle := func(want os.FileMode) {
		t.Helper()
		_, err := a.Install(home, usual())
		need.Must(t, err)
		if info, err := os.Lstat(target); err != nil || info.Mode() != want || !strings.Contains(read(t, target), Verb) {
			t.Errorf("the link's target: %v, %v", info, err)
		}
		_, err = a.Remove(home)
		need.Must(t, err)
		_, err = os.Readlink(a.File())
		need.Must(t, err)
	}
	cycle(0o600)
	if _, err := os.Stat(target); err == nil {
		t.Error("a file that was not there before is left")
	}
	need.Must(t, os.WriteFile(target, []byte("{}"), 0o600))
	need.Must(t, os.Chmod(target, 0o664))
	cycle(0o664)
	need.Must(t, os.Chmod(target, 0o444))
	if _, err := a.Install(home, usual()); err == nil || read(t, target) != "{}" {
		t.Errorf("a read-only file: %v", err)
	}
}

func TestCommandsSurviveTheShell(t *testing.T) {
	words := []string{`/a b/it's "x"`, `C:\Users\O’Neil\'`, "$HOME `id` $(id) ; * ~ ! # %PATH% &", "é", "--home"}
	for _, powerShell := range []bool{false, true} {
		if got := split(join(words, powerShell)); !slices.Equal(got, words) {
			t.Errorf("%s came back as %q", join(words, powerShell), got)
		}
	}
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		if _, err := exec.LookPath(shell); err != nil || runtime.GOOS == "windows" {
			continue
		}
		out, err := exec.Command(shell, "-c", join(append([]string{"printf", `%s\n`}, words...), false)).Output()
		if want := strings.Join(words, "\n") + "\n"; err != nil || string(out) != want {
			t.Errorf("%s read %q (%v)", shell, out, err)
		}
	}
	want := Command{`C:\Program Files\linco-tray.exe`, `D:\my home`, Options{"bot/1", MaxWait}}
	for _, a := range Agents() {
		h, err := a.handler(want, permissionRequest, true)
		need.Must(t, err)
		data, _ := json.Marshal(h)
		if got, ok := ours(gjson.ParseBytes(data)); !ok || got != want {
			t.Errorf("%s was read as %+v", data, got)
		}
	}
}

func BenchmarkInstall(b *testing.B) {
	for _, rules := range []int{100, 10_000} {
		b.Run(fmt.Sprint(rules), func(b *testing.B) {
			a, home := scratch(b, `{"permissions":{"allow":[`+strings.Repeat("\"Bash(go test ./...)\",\n", rules)+`"Read"]}}`)
			for b.Loop() {
				_, err := a.Install(home, usual())
				need.Must(b, err)
				_, err = a.Remove(home)
				need.Must(b, err)
			}
		})
	}
}
