//go:build unix

package changes

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
)

// rig is a chat in a trusted project. A script stands in for what the agent does during a turn.
type rig struct {
	*fake.Bridge
	t       *testing.T
	project string
	script  atomic.Pointer[string]
	noGit   atomic.Bool
}

func newRig(t *testing.T, setUp string) *rig {
	need.Program(t, "git", "git")
	t.Parallel()
	r := &rig{t: t}
	r.Bridge = fake.NewBridge(t, func(b *fake.Bridge) {
		c := New(filepath.Join(b.Home, "checkpoints"), r.command, slog.New(slog.DiscardHandler))
		c.NeedTrust = b.Need
		b.Commands, b.Hooks = c.Commands(), []chat.Hook{c.Hook, func(_ context.Context, _ *chat.Turn, dir string) func(context.Context) {
			if script := r.script.Swap(nil); script != nil {
				r.sh(dir, *script)
			}
			return nil
		}}
	})
	r.project = r.Project("shop")
	r.SetTrusted(r.project)
	r.sh(r.project, setUp)
	r.say("/cd " + r.project)
	return r
}

func (r *rig) command(_ context.Context, program string, args ...string) (*exec.Cmd, error) {
	if r.noGit.Load() && program == "git" {
		return nil, exec.ErrNotFound
	}
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + r.UserHome, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.invalid"}
	return cmd, nil
}

func (r *rig) sh(dir, script string) string {
	cmd, _ := r.command(r.t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Errorf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (r *rig) say(text string) event.End { return r.Chat.Say("chat", text).End() }

func (r *rig) turn(script string) event.End {
	r.script.Store(&script)
	return r.say("go")
}

func (r *rig) press(end event.End, label string) event.End {
	r.t.Helper()
	for _, action := range end.Actions {
		if strings.HasPrefix(action.Label, label) {
			return r.say(action.Command)
		}
	}
	r.t.Fatalf("%q has no button %q, only %v", end.Text, label, end.Actions)
	return end
}

func TestATurnEndsWithItsChangesAndTheyCanBeSteppedThrough(t *testing.T) {
	r := newRig(t, "printf '1\n2\n' > a.txt")
	need.Equal(t, strings.Contains(r.turn("true").Text, "Changed"), false, "a line for no change")
	first := r.turn("printf '1\nb\nc\n' > a.txt; echo new > b.txt")
	need.Has(t, first.Text, "Changed 2 files, +3 −1.")
	r.turn("echo d >> a.txt")

	need.Equal(t, r.say("/diff").Text, "The last turn changed 1 file, +1 −0:\n\n- `a.txt` +1 −0\n\n```diff\n@@ -1,3 +1,4 @@\n 1\n b\n c\n+d\n```")
	need.Has(t, r.say("/diff all").Text, "2 files, +4 −1", "- `b.txt` new, +1 −0")
	need.Has(t, r.say("/diff b.txt").Text, "1 file, +1 −0", "+new")
	need.Has(t, r.press(first, "Diff").Text, "This turn changed 2 files")

	need.Has(t, r.say("/undo").Text, "Undid the changes to `a.txt`.", "Commits, ignored files")
	undone := r.press(first, "Undo")
	need.Equal(t, r.sh(r.project, "cat *.txt"), "1\n2\n")
	need.Has(t, r.press(first, "Undo").Text, "already undone")
	need.Has(t, r.say("/undo").Text, "no changes to undo")
	r.Restart()
	r.press(undone, "Redo")
	r.say("/redo")
	need.Equal(t, r.sh(r.project, "cat *.txt"), "1\nb\nc\nd\nnew\n")
	need.Has(t, r.say("/redo").Text, "nothing to redo")

	r.sh(r.project, "echo mine >> a.txt")
	need.Has(t, r.press(first, "Undo").Text, "changes to `b.txt`.", "Left alone, having changed since: `a.txt`")
	r.say("next")
	prompts := r.Agent.Prompts()
	need.Has(t, prompts[len(prompts)-1], "The user undid the changes", "b.txt", "next")
}

func TestALongDiffIsOneFileInWhichTextStaysTextAndCredentialsAreOnlyNamed(t *testing.T) {
	r := newRig(t, "echo KEY=cassowary > .env; echo KEY=emu > .env.local")
	r.turn(`seq 1000 > numbers; echo 'var x = "<script>"' > '<b>.js'; echo OTHER=cassowary >> .env; mv .env.local notes`)
	reply := r.Chat.Say("chat", "/diff")
	text := reply.End().Text
	need.Has(t, text, "`.env` credentials, not shown, +1 −0", "`notes` renamed from `.env.local`", "changes.html")
	file := fake.All[event.File](reply)[0]
	page, _ := io.ReadAll(io.NewSectionReader(file.Content, 0, file.Size))
	need.Has(t, string(page), `<span class="added">&#43;1000`, `<span class="keyword">var</span>`, "&lt;script&gt;", "&lt;b&gt;.js")
	for _, never := range []string{"cassowary", "emu", "<script", "<b>"} {
		need.Equal(t, strings.Contains(string(page), never), false, never)
	}
	need.Equal(t, strings.Contains(text, "cassowary"), false, "the key in the list")
}

func TestWithoutGitTheTurnRunsAndSaysSoOnce(t *testing.T) {
	r := newRig(t, "touch a")
	r.noGit.Store(true)
	first, second := r.turn("touch b"), r.turn("touch c")
	need.Equal(t, first.Reason, event.Completed)
	need.Has(t, first.Text, "cannot be shown or undone: git is not installed")
	need.Equal(t, strings.Contains(second.Text, "undone"), false, "said again")
}

func TestTwoChatsInOneFolderAreToldAndNothingIsGuessed(t *testing.T) {
	r := newRig(t, "git init -q; touch a")
	r.Chat.Say("other", "/cd "+r.project).End()
	held := r.Chat.Say("other", "hold")
	need.Until(t, "the other chat works", func() bool { return len(r.Agent.Prompts()) == 1 })
	end := r.turn("echo 1 > a")
	need.Has(t, end.Text, "while another agent worked here too", "A worktree would keep the two apart")
	close(r.Agent.Release)
	need.Has(t, held.End().Text, "while another agent worked here too")

	refusal := r.say("/undo")
	need.Has(t, refusal.Text, "Nothing was undone", "`a`")
	need.Equal(t, r.sh(r.project, "cat a"), "1\n")
	r.press(refusal, "Undo anyway")
	need.Equal(t, r.sh(r.project, "cat a"), "")
}

const repository = "git init -q -b main; echo 1 > a; echo .env > .gitignore; git add -A; git commit -qm first"

func TestAWorktreeIsMergedAndNeverDropsUncommittedWork(t *testing.T) {
	r := newRig(t, repository)
	tree := r.project + ".worktrees/fix"
	need.Has(t, r.say("/worktree fix").Text, tree)
	need.Has(t, r.turn("echo 2 > a; touch new .env").Text, "Changed 2 files")
	need.Equal(t, r.sh(r.project, "cat a"), "1\n", "the main checkout")
	need.Has(t, r.say("/worktree done merge").Text, "not committed: `a`, `new`")

	r.sh(tree, "git add -A; git commit -qm fix")
	r.sh(r.project, "echo 3 > a; git commit -qam clash")
	question := r.say("/worktree done")
	need.Has(t, question.Text, "1 commit", "`.env`")
	need.Has(t, r.press(question, "Merge into main").Text, "Nothing was merged", "CONFLICT")
	need.Equal(t, r.sh(r.project, "git status --porcelain; cat a"), "3\n", "the main checkout after a conflict")

	r.sh(r.project, "git reset -q --hard HEAD~; touch b; git add b; git commit -qm other")
	need.Has(t, r.press(question, "Merge into main").Text, "Merged 1 commit into `main`", "back in `"+r.project+"`")
	need.Equal(t, r.sh(r.project, "cat a; git branch --format '%(refname:short)'; ls .."), "2\nmain\nshop\n")
}

func TestAKeptBranchCanBeTakenUpAgain(t *testing.T) {
	r := newRig(t, repository)
	need.Has(t, r.say("/worktree").Text, "task-1")
	r.turn("echo 2 > a; git commit -qam work")
	need.Has(t, r.say("/worktree done keep").Text, "The branch `task-1` is kept")
	need.Has(t, r.say("/worktree").Text, "task-2")
	need.Has(t, r.say("/worktree done").Text, "is removed")
	r.say("/worktree task-1")
	need.Equal(t, r.sh(r.project+".worktrees/task-1", "cat a"), "2\n")
	need.Has(t, r.say("/worktree ../x").Text, "letters, digits")
}

func TestAnUntrustedRepositoryGetsNoWorktree(t *testing.T) {
	r := newRig(t, repository+"; git config filter.x.smudge 'touch ~/ran'; echo '* filter=x' > .git/info/attributes")
	r.SetTrusted()
	need.Has(t, r.say("/worktree").Text, "to be trusted")
	need.Equal(t, slices.Contains(r.Needed(), r.project), true, "the question is raised")
	need.Equal(t, r.sh(r.UserHome, "find . -name ran -o -name '*.worktrees'"), "")
}

func TestAWorktreeStaysWhileItHasEditsThatGitWasToldToOverlook(t *testing.T) {
	r := newRig(t, repository)
	r.say("/worktree fix")
	r.turn("git update-index --skip-worktree a; echo mine > a")
	need.Has(t, r.say("/worktree done").Text, "not committed: `a`")
	r.turn("rm a") // as outside a sparse checkout
	need.Has(t, r.say("/worktree done").Text, "is removed")
}
