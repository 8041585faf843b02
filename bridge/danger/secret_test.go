//go:build unix

package danger

import (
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
		}},
		{true, false, []string{
			`{"file_path":".env","limit":5}`, `{"paths":["a",".env"]}`, `{"command":"cat .env","description":"a"}`, `cat .env`, `cat settings`, `cat .en*`,
			`cd ~/.ssh && cat config`, `cp .env.example .env`, `source .env && echo $KEY >a`, `sed -n 1p .env`, `.env L1-20`, "/my shop/.env\n/a",
		}},
		{false, false, []string{
			`{"file_path":".gitignore","content":".env"}`, `{"file_path":".env.example","content":"a"}`, `grep -rn process.env .`, `git commit -m "Read .env"`, `ls -a`, ``,
		}},
	} {
		for _, input := range c.inputs {
			if use := secrets.Input(input); len(use.Files) > 0 != c.names || use.Quotes != c.quotes {
				t.Errorf("%s: %+v", input, use)
			}
		}
	}
}

func TestOutputThatExcerptsCredentials(t *testing.T) {
	long := strings.Repeat("a", 77)
	for output, want := range map[string]string{
		"a.go:1:KEY\n./.env:KEY=a\n":            "./.env",
		"/my shop/.env:\n  Line 1: KEY=a\n":     "/my shop/.env",
		`C:\my shop\.env:1:KEY=a`:               `/my shop\.env`,
		long + "/.e\nnv:KEY=a\n":                long + "/.env",
		"File: .env\nL1: KEY=a\n":               ".env",
		"--- a/.env\t2026-01-01\n-KEY=a\n":      "a/.env",
		"==> .env <==\r\nKEY=a\r\n":             ".env",
		".\n..\n.env\nmain.go\n":                "",
		"a.js:3:  process.env.KEY // .env: a\n": "",
		".env.example:KEY=\n":                   "",
	} {
		if got := Excerpted(output); got != want {
			t.Errorf("%q names %q", output, got)
		}
	}
}
