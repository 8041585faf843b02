package proc

import (
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Command finds a program on the user's PATH, and gives it that PATH and our environment less the secrets.
// ctx bounds only the search. The error wraps exec.ErrNotFound if the program is missing.
func (r *Runner) Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	dirs, err := r.path(ctx)
	if err != nil {
		return nil, err
	}
	file, err := r.find(program, dirs)
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "windows" {
		file, args = r.bypassShim(file, args, dirs)
	}
	cmd := exec.Command(file, args...)
	cmd.Env = setenv(r.environ(), "PATH", strings.Join(dirs, string(filepath.ListSeparator)))
	return cmd, nil
}

// LookPath finds a program. It waits for the user's shell only if the PATH that we inherited lacks the program.
func (r *Runner) LookPath(ctx context.Context, program string) (string, error) {
	select {
	case <-r.probed:
	default:
		if file, err := r.find(program, r.inheritedPath()); err == nil || filepath.Base(program) != program {
			return file, err
		}
	}
	dirs, err := r.path(ctx)
	if err != nil {
		return "", err
	}
	return r.find(program, dirs)
}

// Warm asks the user's shell for its PATH in the background, so that the first Command need not wait for it.
func (r *Runner) Warm() {
	r.probe.Do(func() {
		if r.fixed || runtime.GOOS == "windows" { // a Windows login has the whole PATH
			r.fullPath = mergePaths(r.inheritedPath(), nil, nil)
			close(r.probed)
			return
		}
		go func() {
			r.fullPath = mergePaths(r.inheritedPath(), r.shellPath(), usualFolders(r.userHome()))
			close(r.probed)
		}()
	})
}

func (r *Runner) path(ctx context.Context) ([]string, error) {
	r.Warm()
	select {
	case <-r.probed:
		return r.fullPath, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *Runner) inheritedPath() []string { return filepath.SplitList(getenv(r.env, "PATH")) }

func (r *Runner) userHome() string {
	if runtime.GOOS == "windows" {
		return getenv(r.env, "USERPROFILE")
	}
	return getenv(r.env, "HOME")
}

// mergePaths keeps the shell's order, as in the user's terminal. Folders that only we were given were chosen for us,
// and go first. Relative ones go, or a project could supply its own "git".
func mergePaths(inherited, shell, usual []string) []string {
	chosen := slices.DeleteFunc(slices.Clone(inherited), func(dir string) bool { return slices.Contains(shell, dir) })
	var merged []string
	for _, dir := range slices.Concat(chosen, shell, usual) {
		if filepath.IsAbs(dir) && !slices.Contains(merged, dir) {
			merged = append(merged, dir)
		}
	}
	return merged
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
