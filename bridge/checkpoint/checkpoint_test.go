//go:build unix

package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/git"
)

const (
	someFiles = `mkdir -p src/deep folder; printf 'one\r\ntwo\r\n' > src/a.txt; echo b > src/deep/b; echo private > key; chmod 600 key
		echo x > folder/x; echo y > file; ln -s src/a.txt link; echo old > moved; echo run > run.sh;`
	everyChange = `printf 'one\r\n2\r\n' > src/a.txt; rm -r src/deep key folder file; echo now a file > folder; mkdir -p file/sub; echo z > file/sub/z
		ln -sf elsewhere link; mv moved renamed; chmod 755 run.sh; echo new > ':(top) -x
y';`
	commit = `git add -A; git commit -qm files;`
)

func TestEveryKindOfChangeIsUndoneAndRedoneInEveryKindOfFolder(t *testing.T) {
	for name, c := range map[string]struct{ setUp, in string }{
		"no repository": {someFiles, "."},
		"no commit":     {"git init -q;" + someFiles, "."},
		"committed":     {"git init -q;" + someFiles + commit, "."},
		"CRLF settings": {"git init -q; git config core.autocrlf true; echo '* text=auto eol=lf' > .gitattributes;" + someFiles + commit, "."},
		"filters and a monitor": {"git init -q; echo '* filter=lfs diff=lfs' > .gitattributes;" + someFiles + commit +
			`for key in filter.lfs.clean filter.lfs.smudge filter.lfs.process diff.lfs.textconv core.fsmonitor; do git config $key 'touch ~/ran'; done`, "."},
		"nested repository": {"git init -q; mkdir in; cd in; git init -q;" + someFiles + commit, "in"},
		"submodule": {"mkdir ../lib; (cd ../lib; git init -q;" + someFiles + commit +
			"); git init -q; git -c protocol.file.allow=always submodule -q add ../lib in;" + commit, "in"},
		"worktree": {"mkdir ../main; cd ../main; git init -q;" + someFiles + commit + "git worktree add -q ../shop", "."},
		"during a rebase": {"git init -q -b main;" + someFiles + commit + "git switch -qc topic; echo t > src/a.txt;" + commit +
			"git switch -q main; echo m > src/a.txt;" + commit + "git switch -q topic; ! git rebase main", "."},
		"inside a repository":         {"git init -q ..;" + someFiles, "."},
		"ignored by the one above":    {"git init -q ..; echo '*' > ../.gitignore;" + someFiles, "."},
		"a repository that is broken": {"git init -q; echo junk > .git/index;" + someFiles, "."},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sh(c.setUp)
			before, repository := r.tree(false), r.tree(true)
			change := "cd " + c.in + ";" + everyChange
			if runtime.GOOS == "linux" {
				change += `echo latin > "$(printf 'caf\351')"`
			}
			turn := r.turn(change)
			after := r.tree(false)
			r.restart()
			need.Equal(t, len(r.flip(turn).Left), 0, "files left")
			need.Equal(t, r.tree(false), before, "after the undo")
			r.flip(turn)
			need.Equal(t, r.tree(false), after, "after the redo")
			need.Equal(t, r.tree(true), repository, "the repository")
			if _, err := os.Stat(filepath.Join(r.home, "ran")); err == nil {
				t.Error("a program that the repository names was run")
			}
		})
	}
}

func TestAFileThatChangedSinceIsLeftAndNamed(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > a; echo 1 > b; mkdir dir; echo 1 > dir/c; echo 1 > d")
	turn := r.turn("echo 2 > a; echo 2 > b; rm -r dir d; echo 2 > new")
	r.sh("echo mine >> a; echo mine > dir; mkdir d; echo mine > d/e; echo mine >> new")
	restored := r.flip(turn)
	need.Equal(t, names(restored.Changed), []string{"b"})
	need.Equal(t, restored.Left, []string{"a", "new", "d", "dir/c"})
}

func TestIgnoredAndOversizedFilesAreNeverTouched(t *testing.T) {
	r := newRig(t)
	r.limits.FileBytes = 100
	r.sh("git init -q; echo .env > .gitignore; echo secret > .env; echo 1 > notes; seq 200 > big; echo small > grows")
	turn := r.turn("echo notes > .gitignore; echo more >> .env; seq 300 > big; seq 200 > grows")
	need.Equal(t, names(turn.Changes), []string{".gitignore"})
	need.Equal(t, turn.Uncovered, []string{"big", "grows", ".env"})
}

func TestWhatLiesBehindALinkOrInAnotherWorktreeIsNotTheProjects(t *testing.T) {
	r := newRig(t)
	r.sh("git init -q; mkdir dir ../outside; echo mine > dir/id; echo secret > ../outside/id;" + commit)
	turn := r.turn("rm -r dir; ln -s ../outside dir; git worktree add -q .claude/worktrees/task")
	need.Equal(t, names(turn.Changes), []string{"dir", "dir/id"})
	need.Equal(t, turn.Changes[1].After.Exists(), false, "the file behind the link is kept")
	r.flip(turn)
	need.Has(t, r.tree(false)["dir/id"], "mine")
	outside, _ := os.ReadFile(filepath.Join(r.home, "outside", "id"))
	need.Equal(t, string(outside), "secret\n")
}

func TestAChangeThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > a; touch -t 202001010000 a")
	need.Equal(t, r.turn("true"), nil, "a turn without changes")
	need.Equal(t, names(r.turn("echo 2 > a; touch -t 202001010000 a").Changes), []string{"a"})
}

func TestTurnsOfTwoChatsInOneFolderAreMarked(t *testing.T) {
	r := newRig(t)
	var inner *Turn
	outer := r.during("chat", func() { inner = r.during("other", func() { r.sh("echo 1 > a") }) })
	need.Equal(t, []bool{outer.Shared, inner.Shared, r.turn("echo 2 > a").Shared}, []bool{true, true, false})
}

func TestDescribeCountsLinesAndFindsRenames(t *testing.T) {
	r := newRig(t)
	r.sh(`printf '1\n--\n3\n' > a; echo same > old; echo x > gone; echo 1 > run`)
	turn := r.turn(`printf '1\n++\n+\n3\n' > a; mv old new; rm gone; printf '\0' > bin; chmod 755 run`)
	files, err := r.Describe(t.Context(), r.dir, turn.Changes)
	need.Must(t, err)
	var got []string
	for _, f := range files {
		got = append(got, fmt.Sprint(f.Name, "|", f.RenamedFrom, "|", f.Note, "|", f.Added, f.Removed))
	}
	need.Equal(t, got, []string{"a|||2 1", "bin||new, binary|0 0", "gone||deleted|0 1", "new|old||0 0", "run||mode 644 to 755|0 0"})
}

func TestADamagedStoreChangesNothing(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > a; echo 2 > b")
	turn := r.turn("echo 3 > a; echo 4 > b")
	after := r.tree(false)
	p, _ := r.hold(t.Context(), r.dir)
	need.Must(t, os.WriteFile(p.objectPath(turn.Changes[1].Before), []byte("5\n"), 0o600))
	p.release()
	_, err := r.Restore(t.Context(), r.dir, turn)
	need.Fails(t, err, "b: its saved content is missing or damaged")
	need.Equal(t, r.tree(false), after)
}

func TestLimitsAndAMissingGitAreErrors(t *testing.T) {
	r := newRig(t)
	r.sh("seq 100 > a; touch b c")
	begin := func() error {
		_, err := r.Begin(t.Context(), "chat", r.dir)
		return err
	}
	r.limits.ProjectBytes = 100
	need.Fails(t, begin(), "over 100 bytes")
	r.limits.ProjectFiles = 2
	need.Fails(t, begin(), "over 2 files")
	r.git = func(context.Context, string, ...string) (*exec.Cmd, error) { return nil, exec.ErrNotFound }
	need.Equal(t, errors.Is(begin(), git.ErrMissing), true)
	need.Equal(t, r.Working(r.dir, ""), false, "a failed turn is still open")
}

func TestPruneKeepsWhatRecentTurnsNeed(t *testing.T) {
	r := newRig(t)
	objects := func() int {
		found, _ := filepath.Glob(filepath.Join(r.home, "store", "*", "objects", "*", "*"))
		return len(found)
	}
	age := func(turn *Turn, by time.Duration) {
		p, _ := r.hold(t.Context(), r.dir)
		defer p.release()
		turn.Time = turn.Time.Add(-by)
		need.Must(t, p.saveTurn(turn))
	}
	r.sh("echo 1 > a; echo same > b")
	age(r.turn("echo 2 > a"), Usual.Age+time.Hour)
	age(r.turn("echo 3 > a"), time.Hour)
	last := r.turn("echo 4 > a")
	need.Must(t, r.Prune(t.Context()))
	need.Equal(t, objects(), 4, "contents within the age")

	r.limits.TotalBytes = 9
	need.Must(t, r.Prune(t.Context()))
	need.Equal(t, objects(), 3, "contents within the size")
	r.flip(last)
	need.Has(t, r.tree(false)["a"], "3")

	r.Close()
	r.limits.Age = -time.Hour
	need.Must(t, r.Prune(t.Context()))
	need.Equal(t, objects(), 0, "contents of a project that is no longer used")
}

func TestATurnThatACrashCutShortCanBeUndone(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > a; echo 1 > b")
	before := r.tree(false)
	open, err := r.Begin(t.Context(), "chat", r.dir)
	need.Must(t, err)
	open.SurviveCrash(func() string { return "conversation" })
	notes := func() []string {
		found, _ := filepath.Glob(filepath.Join(r.home, "store", "*", "open", "*"))
		return found
	}
	need.Until(t, "the turn is noted", func() bool { return len(notes()) == 1 && load(notes()[0], new(note)) == nil })
	r.sh("echo 2 > a; rm b; echo 2 > c")
	need.Must(t, r.Recover(t.Context()))
	need.Equal(t, len(notes()), 1) // its own process knows that it still runs

	r.restart()
	need.Must(t, r.Recover(t.Context()))
	need.Must(t, r.Prune(t.Context()))
	turns, err := r.Turns(t.Context(), "chat", r.dir)
	need.Must(t, err)
	if len(turns) != 1 || !turns[0].CutShort || turns[0].Conversation != "conversation" || len(notes()) > 0 {
		t.Fatalf("turns = %+v, notes = %q", turns, notes())
	}
	r.flip(turns[0])
	need.Equal(t, r.tree(false), before)
}

func TestATurnThatEndsLeavesNoNote(t *testing.T) {
	r := newRig(t)
	open, err := r.Begin(t.Context(), "chat", r.dir)
	need.Must(t, err)
	open.SurviveCrash(func() string { return "" })
	notes := filepath.Join(r.home, "store", projectName(r.dir), "open")
	need.Until(t, "the turn is noted", func() bool { return !isEmpty(notes) })
	_, err = open.End(t.Context(), "")
	need.Must(t, err)
	need.Equal(t, isEmpty(notes), true)
}
