// Package worktree gives a task a branch and a checkout of its own, beside the repository: shop.worktrees/NAME for shop.
// git runs the repository's filters for that, so use it only on a trusted one.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"linco-tray/bridge/git"
	"linco-tray/bridge/paths"
)

const suffix = ".worktrees"

// Tree is one of our worktrees.
type Tree struct {
	Dir, Main string // its folder, and the repository's own checkout
	Below     string // the folder that it was found from, relative to Dir
}

// Find returns the worktree of ours that a folder is in. The repository must list it, and it must lead back there:
// a name alone would lend the repository's trust to any folder.
func Find(dir string) (Tree, bool) {
	dir = paths.Real(dir)
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		main, ours := strings.CutSuffix(filepath.Dir(at), suffix)
		if !ours {
			continue
		}
		record := link(filepath.Join(at, ".git"))
		if paths.SameFile(filepath.Dir(record), filepath.Join(main, ".git", "worktrees")) &&
			paths.SameFile(link(filepath.Join(record, "gitdir")), filepath.Join(at, ".git")) {
			below, _ := paths.Relative(dir, at)
			return Tree{at, main, below}, true
		}
	}
	return Tree{}, false
}

// link reads one of the files in which git notes a path.
func link(file string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 8<<10 {
		return ""
	}
	text, _ := os.ReadFile(file)
	return paths.Abs(strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:")), filepath.Dir(file), "")
}

// Here is the folder that the tree was found from.
func (t Tree) Here() string { return filepath.Join(t.Dir, t.Below) }

// Origin is the same folder in the repository's own checkout.
func (t Tree) Origin() string { return filepath.Join(t.Main, t.Below) }

// Name is also that of the branch that it began on.
func (t Tree) Name() string { return filepath.Base(t.Dir) }

// Top returns the checkout that a folder belongs to, without running anything.
func Top(dir string) (string, error) {
	for at, below := paths.Real(dir), ""; at != below; at, below = filepath.Dir(at), at {
		if info, err := os.Lstat(filepath.Join(at, ".git")); err == nil && info.IsDir() {
			return at, nil
		} else if err == nil {
			return "", errors.New("This folder is already a worktree or a submodule. Choose the repository's own checkout with `/cd` first.")
		}
	}
	return "", errors.New("This folder is not in a git repository, so it cannot have a worktree.")
}

// Open returns the worktree of this name for a folder's repository, and makes it if there is none. An empty name
// takes the next free one.
func Open(ctx context.Context, program git.Program, dir, name string) (t Tree, made bool, err error) {
	main, err := Top(dir)
	if err != nil {
		return t, false, err
	}
	hasBranch := func(name string) bool {
		_, err := program.Run(ctx, main, "show-ref", "--verify", "--quiet", "refs/heads/"+name)
		return err == nil
	}
	for n := 1; name == ""; n++ {
		free := "task-" + strconv.Itoa(n)
		if _, err := os.Lstat(filepath.Join(main+suffix, free)); err != nil && !hasBranch(free) {
			name = free
		}
	}
	if !regexp.MustCompile(`^[\pL\pN][\pL\pN_-]{0,59}$`).MatchString(name) {
		return t, false, errors.New("Name the worktree with up to 60 letters, digits, - and _, as in `/worktree fix-login`.")
	}
	t = Tree{Dir: filepath.Join(main+suffix, name), Main: main}
	if _, found := Find(t.Dir); !found {
		if _, err := program.Run(ctx, main, "rev-parse", "--verify", "--quiet", "HEAD"); git.ExitCode(err) == 1 {
			return t, false, errors.New("The repository has no commit yet, and a worktree starts from one. Commit first.")
		}
		add := []string{"worktree", "add", "--quiet", "-b", name, t.Dir}
		if hasBranch(name) {
			add = []string{"worktree", "add", "--quiet", t.Dir, name}
		}
		if _, err := program.Run(ctx, main, add...); err != nil {
			return t, false, fmt.Errorf("No worktree was made: %w", err)
		}
		made = true
	}
	t.Below, _ = paths.Relative(paths.Real(dir), main)
	if _, err := os.Stat(t.Here()); err != nil { // nothing in it is committed
		t.Below = ""
	}
	return t, made, nil
}

// State is what a worktree holds that the repository's own checkout lacks.
type State struct {
	Branch, Onto         string // its branch, and the main checkout's; empty where none is checked out
	Commits              int
	Uncommitted, Ignored []string
}

// State looks at both checkouts.
func (t Tree) State(ctx context.Context, program git.Program) (s State, err error) {
	run := func(dir string, args ...string) string {
		out, failed := program.Run(ctx, dir, args...)
		err = errors.Join(err, failed)
		return out
	}
	s.Branch, s.Onto = run(t.Dir, "branch", "--show-current"), run(t.Main, "branch", "--show-current")
	s.Commits, _ = strconv.Atoi(run(t.Main, "rev-list", "--count", "HEAD.."+run(t.Dir, "rev-parse", "HEAD")))
	// A look into a repository that the agent made inside would run that one's filters.
	status := run(t.Dir, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignored", "--ignore-submodules=dirty")
	for line := range strings.SplitSeq(status, "\x00") {
		if name, ignored := strings.CutPrefix(line, "!! "); ignored {
			s.Ignored = append(s.Ignored, name)
		} else if line != "" {
			s.Uncommitted = append(s.Uncommitted, line[len("XY "):])
		}
	}
	// git's status is silent about the files that it was told to overlook: "assume unchanged" and "skip worktree".
	// A sparse checkout marks the files that it leaves out in the same way, and those are not on the disk.
	for line := range strings.SplitSeq(run(t.Dir, "ls-files", "-z", "-v"), "\x00") {
		tag, name, _ := strings.Cut(line, " ")
		if !slices.Contains([]string{"h", "s", "S"}, tag) || slices.Contains(s.Uncommitted, name) {
			continue
		}
		if _, err := os.Lstat(filepath.Join(t.Dir, name)); err == nil {
			s.Uncommitted = append(s.Uncommitted, name)
		}
	}
	return s, err
}

// Merge brings a branch into the main checkout's, or changes nothing.
func (t Tree) Merge(ctx context.Context, program git.Program, branch string) error {
	ref := "refs/heads/" + branch
	if _, err := program.Run(ctx, t.Main, "merge", "--ff-only", "--no-overwrite-ignore", "--quiet", ref); git.ExitCode(err) <= 0 {
		return err
	}
	// Aborting a merge is safe only if it began in a clean checkout, and is our own.
	dirty, err := program.Run(ctx, t.Main, "status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty")
	if _, merging := os.Lstat(filepath.Join(t.Main, ".git", "MERGE_HEAD")); err == nil && (dirty != "" || merging == nil) {
		err = errors.New("the main checkout has uncommitted changes")
	}
	if err != nil {
		return err
	}
	if _, err = program.Run(ctx, t.Main, "merge", "--no-edit", "--no-overwrite-ignore", "--quiet", "-m", "Merge branch '"+branch+"'", ref); err != nil {
		_, _ = program.Run(context.WithoutCancel(ctx), t.Main, "merge", "--abort") // it fails if the merge never began
	}
	return err
}

// Remove deletes the checkout, which git refuses while it has uncommitted work, and then its own branch if that is merged.
func (t Tree) Remove(ctx context.Context, program git.Program) (branchGone bool, err error) {
	if _, err := program.Run(ctx, t.Main, "worktree", "remove", t.Dir); err != nil {
		return false, err
	}
	_ = os.Remove(filepath.Dir(t.Dir)) // if it was the last
	if _, unmerged := program.Run(ctx, t.Main, "merge-base", "--is-ancestor", "refs/heads/"+t.Name(), "HEAD"); unmerged != nil {
		return false, nil
	}
	_, kept := program.Run(ctx, t.Main, "branch", "--quiet", "-d", t.Name())
	return kept == nil, nil
}
