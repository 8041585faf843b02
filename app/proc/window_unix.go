//go:build linux || darwin

package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// windowScript is what a terminal program is asked to run. It reads the folder and the command from a file beside it, a
// word to a line. They are not given as arguments, because some terminals join those into a line for a shell, and others
// ignore the folder that they are started in.
const windowScript = `#!/bin/sh
here=$(dirname "$0")
set --
while IFS= read -r word; do set -- "$@" "$word"; done <"$here/words"
rm -f "$0" "$here/words" && rmdir "$here"
cd "$1" && shift && "$@" && exit
echo 'Press Enter to close this window.'
read -r _
`

// runFlags holds the arguments after which a terminal program takes a command, where that is not -e.
var runFlags = map[string][]string{
	"xdg-terminal-exec": {}, "kitty": {}, "foot": {}, "wezterm": {"start", "--"},
	"gnome-terminal": {"--"}, "ptyxis": {"--"}, "kgx": {"--"},
	"xfce4-terminal": {"-x"}, "mate-terminal": {"-x"}, "terminator": {"-x"},
}

// OpenTerminal runs a command in a new window of the user's terminal program. It is the user's, and outlives us.
func (r *Runner) OpenTerminal(ctx context.Context, dir string, argv []string) (err error) {
	program, err := r.LookPath(ctx, argv[0])
	if err != nil {
		return err
	}
	words := slices.Concat([]string{dir, program}, argv[1:])
	if strings.Contains(strings.Join(words, ""), "\n") {
		return errors.New("A folder or command with a line break cannot be opened in a terminal.")
	}
	temp, err := os.MkdirTemp("", "linco-terminal")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil { // otherwise the script removes it
			os.RemoveAll(temp)
		}
	}()
	script := filepath.Join(temp, "continue.command") // the ending that macOS opens in a terminal
	err = errors.Join(os.WriteFile(script, []byte(windowScript), 0o700),
		os.WriteFile(filepath.Join(temp, "words"), []byte(strings.Join(words, "\n")+"\n"), 0o600))
	if err != nil {
		return err
	}
	cmd, err := r.terminalCommand(ctx, script)
	if err != nil {
		return err
	}
	return startDetached(cmd)
}

func (r *Runner) terminalCommand(ctx context.Context, script string) (*exec.Cmd, error) {
	if runtime.GOOS == "darwin" {
		return r.Command(ctx, "/usr/bin/open", script)
	}
	// The user's own choice, then the system's, then what the usual desktops bring.
	for _, name := range []string{
		getenv(r.Environ(ctx), "TERMINAL"), "xdg-terminal-exec", "x-terminal-emulator",
		"ptyxis", "kgx", "gnome-terminal", "konsole", "xfce4-terminal", "mate-terminal", "alacritty", "kitty", "foot", "xterm",
	} {
		flags, special := runFlags[filepath.Base(name)]
		if !special {
			flags = []string{"-e"}
		}
		if cmd, err := r.Command(ctx, name, slices.Concat(flags, []string{"/bin/sh", script})...); err == nil {
			return cmd, nil
		}
	}
	return nil, errors.New("No terminal program was found. Name yours in the variable TERMINAL, or send /pc in the chat.")
}
