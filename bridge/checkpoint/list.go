package checkpoint

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"linco-tray/bridge/git"
	"linco-tray/bridge/safefile"
)

// listNames returns the files in a folder that git tracks or would not ignore, with slashes. Some may be missing from
// the disk, and a repository inside the folder is one name.
func (s *Store) listNames(ctx context.Context, dir string) ([]string, error) {
	list := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard"}
	out, err := "", errNoRepository
	if s.inRepository(ctx, dir) {
		out, err = s.git.Feed(ctx, dir, "", list...)
	}
	// git also refuses a repository that is damaged, or another user's.
	if errors.Is(err, errNoRepository) || git.ExitCode(err) > 0 {
		out, err = s.withoutRepository(ctx, dir, "", list...)
	}
	if err != nil {
		return nil, err
	}
	names := make([]string, 0, strings.Count(out, "\x00"))
	for name := range strings.SplitSeq(out, "\x00") {
		if name = strings.TrimSuffix(name, "/"); isProjectFile(name) {
			names = append(names, name)
		}
	}
	return names, nil
}

var errNoRepository = errors.New("no repository")

// isProjectFile refuses what a forged index could list.
func isProjectFile(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || strings.EqualFold(part, ".git") || part == stagingName {
			return false
		}
	}
	return filepath.IsLocal(name)
}

// inRepository is false for a folder that a repository above it ignores, as one of dotfiles in the home folder does.
func (s *Store) inRepository(ctx context.Context, dir string) bool {
	for at, below := dir, ""; at != below; at, below = filepath.Dir(at), at {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err != nil {
			continue
		}
		if at == dir {
			return true
		}
		_, err := s.git.Run(ctx, filepath.Dir(dir), "check-ignore", "-q", "--no-index", "--", "./"+filepath.Base(dir))
		return git.ExitCode(err) == 1
	}
	return false
}

// withoutRepository runs git on a folder as if it had a repository with nothing in it.
func (s *Store) withoutRepository(ctx context.Context, dir, input string, args ...string) (string, error) {
	empty := filepath.Join(s.dir, "empty.git")
	if _, err := os.Stat(filepath.Join(empty, "HEAD")); err != nil {
		if err := errors.Join(os.MkdirAll(filepath.Join(empty, "objects"), 0o700), os.MkdirAll(filepath.Join(empty, "refs"), 0o700),
			safefile.WriteFile(filepath.Join(empty, "HEAD"), []byte("ref: refs/heads/main\n"))); err != nil {
			return "", err
		}
	}
	return s.git.Feed(ctx, dir, input, append([]string{"--git-dir", empty, "--work-tree", dir}, args...)...)
}

// isOwnCheckout reports whether a folder is a submodule or another repository, whose files belong to the project.
// A worktree that is kept inside the project does not: it is a project of its own.
func isOwnCheckout(dir string) bool {
	info, err := os.Lstat(filepath.Join(dir, ".git"))
	if err != nil || !info.Mode().IsRegular() {
		return err == nil
	}
	link, _ := os.ReadFile(filepath.Join(dir, ".git"))
	return path.Base(path.Dir(strings.TrimSpace(string(link)))) != "worktrees"
}
