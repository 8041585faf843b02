package proc

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Command finds a program on the user's PATH, and gives it what Environ returns.
// ctx bounds only the search. The error wraps exec.ErrNotFound if the program is missing.
func (r *Runner) Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	if err := r.awaitShell(ctx); err != nil {
		return nil, err
	}
	env := r.bestEnv()
	file, err := r.find(program, pathOf(env))
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "windows" {
		file, args = r.bypassShim(file, args, pathOf(env))
	}
	cmd := exec.Command(file, args...)
	cmd.Env = r.scrubbed(env)
	return cmd, nil
}

// LookPath finds a program. It waits for the user's shell only if the PATH that we inherited lacks the program.
func (r *Runner) LookPath(ctx context.Context, program string) (string, error) {
	select {
	case <-r.terminal.ready:
	default:
		if file, err := r.find(program, r.inheritedPath()); err == nil || filepath.Base(program) != program {
			return file, err
		}
	}
	if err := r.awaitShell(ctx); err != nil {
		return "", err
	}
	return r.find(program, pathOf(r.bestEnv()))
}

func pathOf(env []string) []string { return filepath.SplitList(getenv(env, "PATH")) }

func (r *Runner) inheritedPath() []string { return pathOf(r.env) }

// withPath sets PATH. It leaves relative folders out, or a project could supply its own "git".
func withPath(env, dirs []string) []string {
	var kept []string
	for _, dir := range dirs {
		if filepath.IsAbs(dir) && !slices.Contains(kept, dir) {
			kept = append(kept, dir)
		}
	}
	return setenv(env, "PATH", strings.Join(kept, string(filepath.ListSeparator)))
}

func (r *Runner) userHome() string {
	if runtime.GOOS == "windows" {
		return getenv(r.env, "USERPROFILE")
	}
	return getenv(r.env, "HOME")
}

// mergePaths keeps the shell's order, as in the user's terminal. Folders that only we were given were chosen for us,
// and go first.
func mergePaths(inherited, shell, usual []string) []string {
	chosen := slices.DeleteFunc(slices.Clone(inherited), func(dir string) bool { return slices.Contains(shell, dir) })
	return slices.Concat(chosen, shell, usual)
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

func (r *Runner) find(program string, dirs []string) (string, error) {
	if program != "" && filepath.Base(program) != program {
		if rest, ok := strings.CutPrefix(filepath.ToSlash(program), "~/"); ok {
			program = filepath.Join(r.userHome(), rest)
		}
		file, err := exec.LookPath(program)
		if err == nil {
			return filepath.Abs(file)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		dirs = nil
	}
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			continue
		}
		if file, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return file, nil
		}
	}
	return "", &exec.Error{Name: program, Err: exec.ErrNotFound}
}
