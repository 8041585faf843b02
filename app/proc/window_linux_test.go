package proc_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
)

func TestARealTerminalGetsTheFolderAndEachWordAsItIs(t *testing.T) {
	for _, terminal := range []string{"xterm", "xfce4-terminal", "x-terminal-emulator"} {
		t.Run(terminal, func(t *testing.T) {
			if terminal != "xterm" {
				need.Slow(t)
			}
			need.Program(t, terminal, strings.Replace(terminal, "x-terminal-emulator", "xterm", 1))
			rig := desktop.New(t, desktop.Options{NoPanel: true, Daemon: desktop.None})
			home, temp := t.TempDir(), t.TempDir()
			t.Setenv("TMPDIR", temp)
			dir := filepath.Join(home, `Ann's "$(shop)"; 一 \n `)
			need.Must(t, os.Mkdir(dir, 0o700))
			r := proc.New(proc.Options{Env: append(rig.Env(), "PATH=/usr/bin:/bin", "HOME="+home, "TERMINAL="+terminal, "NO_AT_BRIDGE=1", "LINCO_TOKEN=a-secret")})
			defer r.Close()
			words := []string{"two words", "", "$(id) `id` *", "-e"}
			const agent = `test -t 0 && printf '%s\n' "$PWD" "$LINCO_TOKEN" "$@" >~/part && mv ~/part ~/got`
			need.Must(t, r.OpenTerminal(t.Context(), dir, append([]string{"sh", "-c", agent, "sh"}, words...)))
			var got []byte
			need.Until(t, "the command has run in a terminal", func() bool {
				got, _ = os.ReadFile(filepath.Join(home, "got"))
				return got != nil
			})
			need.Equal(t, string(got), dir+"\n\n"+strings.Join(words, "\n")+"\n")
			left, _ := filepath.Glob(filepath.Join(temp, "linco-*"))
			need.Equal(t, left, nil)
		})
	}
}

func TestWithNoTerminalTheErrorNamesTheNextStep(t *testing.T) {
	r := proc.New(proc.Options{Env: []string{"PATH=" + t.TempDir()}})
	defer r.Close()
	need.Fails(t, r.OpenTerminal(t.Context(), t.TempDir(), []string{"/bin/true"}), "TERMINAL")
	need.Fails(t, r.OpenTerminal(t.Context(), "/a\nb", []string{"/bin/true"}), "line break")
}
