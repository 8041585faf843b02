package proc

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	shellLimit   = 5 * time.Second
	shellChatter = 1 << 20 // how much of a start-up file's output we keep, counted from its end
)

// shellPath asks an interactive login shell for its PATH, because version managers set it in files that a start at
// login never reads.
func (r *Runner) shellPath() []string {
	shell := r.userShell()
	fence := rand.Text()
	// Every shell can run this line, whatever its own syntax for variables.
	args := []string{"-i", "-l", "-c", `/bin/sh -c 'echo "` + fence + `${PATH}` + fence + `"'`}
	if strings.HasSuffix(shell, "csh") { // takes -l only as its sole argument
		args = slices.Delete(args, 1, 2)
	}
	var out tail
	cmd := exec.Command(shell, args...)
	cmd.Stdout = &out
	p, err := r.Start(cmd)
	if err != nil {
		r.log.Warn("could not ask the shell for its PATH", "shell", shell, "error", err)
		return nil
	}
	waitFor(p.Done(), shellLimit)
	select {
	case <-p.Done():
		if parts := strings.Split(string(out), fence); len(parts) >= 3 {
			return filepath.SplitList(parts[len(parts)-2])
		}
	default:
		go p.Stop()
	}
	r.log.Warn("the shell did not give its PATH", "shell", shell)
	return nil
}

func (r *Runner) userShell() string {
	if shell := getenv(r.env, "SHELL"); shell != "" {
		return shell
	}
	passwd, _ := os.ReadFile("/etc/passwd") // os/user does not give the shell
	for line := range strings.Lines(string(passwd)) {
		if f := strings.Split(strings.TrimSpace(line), ":"); len(f) == 7 && f[2] == strconv.Itoa(os.Getuid()) && f[6] != "" {
			return f[6]
		}
	}
	return "/bin/sh"
}

// usualFolders are where installers put agents, for when the shell does not say.
func usualFolders(home string) []string {
	nvm, _ := filepath.Glob(filepath.Join(home, ".nvm/versions/node/*/bin"))
	slices.Reverse(nvm) // newest first
	dirs := append([]string{filepath.Join(home, ".local/bin"), "/opt/homebrew/bin", "/usr/local/bin"}, nvm...)
	return slices.DeleteFunc(dirs, func(dir string) bool {
		_, err := os.Stat(dir)
		return err != nil
	})
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-shellChatter):]
	return len(p), nil
}
