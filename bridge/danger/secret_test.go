//go:build unix

package danger

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStepsThatUseCredentials(t *testing.T) {
	home := t.TempDir()
	if err := os.Symlink(".env", filepath.Join(home, "settings")); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"config/secrets.yml", "src/.env", "src/a.go"} {
		file = filepath.Join(home, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	secrets := Secrets{Dir: home, Home: home, Own: []string{filepath.Join(home, "ours")}}
	for _, c := range []struct {
		names, quotes bool
		inputs        []string
	}{
		{true, true, []string{
			`{"file_path":".env","content":"a"}`, `{"filePath":"settings","oldString":"a"}`, `{"path":"~/.ssh/config","edits":[{"newText":"a"}]}`,
			`{"id":"write","args":{"content":"a","path":".env"}}`, `{"input":"*** Begin Patch\n*** Add File: .env\n+a"}`, `{"args":{"command":"echo a >.env"}}`,
			`{"path":"ours/config.json","content":"a"}`, `echo a >>.env`, "cat >settings <<E\na\nE", `f=.env; printf a | tee $f`, `sed -i s/a/b/ .env`,
			`perl -pi -e s/a/b/ .env`, `bash -c '{ echo a; } >.env'`, `python3 -c "open('.env', 'a').write('a')"`, "apply_patch <<E\n*** Add File: .env\n+a\nE",
			`Add-Content -Path .env -Value a`, `pwsh -Command "'a' | Out-File .env"`, `cmd /c "echo a>>.env"`,
		}},
		{true, false, []string{
			`{"file_path":".env","limit":5}`, `{"paths":["a",".env"]}`, `{"command":"cat .env","description":"a"}`, `cat .env`, `cat settings`, `cat .en*`,
			`cd ~/.ssh && cat config`, `cp .env.example .env`, `source .env && echo $KEY >a`, `sed -n 1p .env`, `.env L1-20`, "/my shop/.env\n/a",
			`git show HEAD~1:.env`, `git show :src/.env`, `cat config/*`, `for f in config/*.yml; do cat "$f"; done`, `cat src/.*`,
			`cat .dev.vars`, `cat .env-local`, `cat terraform.tfvars`, `cat serviceAccountKey.json`, `cat example.com.key`, `docker exec web sh -c 'cat .env'`,
		}},
		{false, false, []string{
			`{"file_path":".gitignore","content":".env"}`, `{"file_path":".env.example","content":"a"}`, `grep -rn process.env .`, `git commit -m "Read .env"`, `ls -a`, ``,
			`ls config/*`, `cat src/*`, `git diff -- . ':!.env'`, `make && echo "Wrote .env"`, `cat example.env`, `cat .env.example.local`, `cat .env-sample`,
		}},
	} {
		for _, input := range c.inputs {
			if use := secrets.Input(input); len(use.Files) > 0 != c.names || use.Quotes != c.quotes {
				t.Errorf("%s: %+v", input, use)
			}
		}
	}
}

func BenchmarkExcerpted(b *testing.B) {
	output := strings.Repeat("src/cart/total.go:12:\tsum := a + b // and: more\n13:x\nok\n", 20_000)
	b.SetBytes(int64(len(output)))
	for b.Loop() {
		Excerpted(output)
	}
}

func TestOutputThatExcerptsCredentials(t *testing.T) {
	for output, want := range map[string]string{
		"a.go:1:KEY\n./.env:KEY=a\n":             "./.env",
		"/my shop/.env:\n  Line 1: KEY=a\n":      "/my shop/.env",
		`C:\my shop\.env:1:KEY=a`:                `/my shop\.env`,
		"File: .env\nL1: KEY=a\n":                ".env",
		"--- a/.env\t2026-01-01\n-KEY=a\n":       "a/.env",
		"==> .env <==\r\nKEY=a\r\n":              ".env",
		".\n..\n.env\nmain.go\n":                 "",
		"a.js:3:  process.env.KEY // .env: a\n":  "",
		"./my app/.env:KEY=a\n":                  "./my app/.env",
		"my app/.env:1:KEY=a\n":                  "my app/.env",
		"HEAD~2:web/.env:KEY=a\n":                "web/.env",
		"secrets.yml\n11-a:\n12:key: a\n":        "secrets.yml",
		"web/secrets.yml\n12:key: a\n":           "web/secrets.yml",
		"\x1b[35m\x1b[K.env\x1b[m\x1b[K:KEY=a\n": ".env",
		"Loaded config/.env: 3 values\n":         "",
		"a.yml:ssl.key: a\n":                     "",
		".env\n2026-01-01.log\n":                 "",
		".env.example:KEY=\n":                    "",
	} {
		if got := Excerpted(output); got != want {
			t.Errorf("%q names %q", output, got)
		}
	}
}
