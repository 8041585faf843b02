package codex

import (
	"strings"
	"testing"

	"linco-tray/bridge/danger"
)

func TestScript(t *testing.T) {
	for command, want := range map[string]string{
		`/opt/homebrew/bin/zsh -lc ls`:            "ls",
		`/bin/bash -lc ls`:                        "ls",
		`/bin/zsh -c 'echo $HOME *; rm x'`:        "echo $HOME *; rm x",
		`/bin/bash -lc "echo 'a' \"b\" "'$c'`:     `echo 'a' "b" $c`,
		"/usr/bin/bash -lc 'a\nb\\n'":             "a\nb\\n",
		`/tmp/bash -lc ls`:                        "",
		`/bin/../tmp/bash -lc ls`:                 "",
		`/bin/bash -lc ls extra`:                  "",
		`/bin/bash -lc ls; rm x`:                  "",
		`/bin/bash -lc "$(rm x)"`:                 "",
		`powershell.exe -Command 'Remove-Item x'`: "",
	} {
		if want == "" {
			want = command
		}
		if got := danger.Unwrap(command); got != want {
			t.Errorf("script(%s) = %s, want %s", command, got, want)
		}
	}
}

func TestProseDropsDirectives(t *testing.T) {
	const kept = "Done.\n::before is CSS\n```\n::git-push{a=1}\n```\n"
	if got := filter(kept+"::git-commit{cwd=\"x\"}\n::git-push{}", 1); got != kept {
		t.Errorf("got %q", got)
	}
}

func filter(text string, size int) string {
	var p directiveFilter
	var out strings.Builder
	for ; text != ""; text = text[min(size, len(text)):] {
		out.WriteString(p.next(text[:min(size, len(text))]))
	}
	return out.String() + p.end()
}

func FuzzProse(f *testing.F) {
	f.Add("a\n::git-stage{}\n```\n:b\n", uint8(2))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		whole := filter(text, len(text)+1)
		if split := filter(text, int(size)+1); split != whole || !strings.Contains(text, "::") && whole != text {
			t.Errorf("%q gave %q whole and %q in pieces", text, whole, split)
		}
	})
}
