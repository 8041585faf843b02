//go:build linux || darwin

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// newShop returns a project that is a repository, and a function that runs a script in it.
func newShop(t *testing.T) (*Place, func(script string)) {
	need.Program(t, "git", "git")
	home, place := newHome(t, map[string]string{"code/shop/a": "", ".gitconfig": "[user]\nname=a\nemail=a@example.test\n[protocol \"file\"]\nallow=always\n"})
	run := func(script string) {
		t.Helper()
		cmd := exec.Command("/bin/sh", "-ec", script)
		cmd.Dir, cmd.Env = place.opts.Dir, []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	run("git init -q; git add a; git commit -qm a; git clone -q . ../lib")
	return place, run
}

func TestWhateverGitRunsInAProjectIsProtected(t *testing.T) {
	place, run := newShop(t)
	run(`mkdir -p tools/hooks; touch tools/check.sh shared.conf; ln -s ../check.sh tools/hooks/pre-commit
		git config core.hooksPath tools/hooks; git config include.path ../shared.conf; git config includeIf.onbranch:x.path ../missing.conf
		git submodule -q add ../lib libs/sub; git -C libs/sub config core.hooksPath ci; mkdir libs/sub/ci
		git clone -q ../lib services/api; git clone -q ../lib build/dep; git worktree add -q trees/fix`)
	place.Rules()
	run("git clone -q ../lib later")
	for name, protected := range map[string]bool{
		"tools/hooks/pre-push": true, "tools/check.sh": true, "shared.conf": true, "missing.conf": true, "libs/sub/.git": true, "libs/sub/ci/pre-push": true,
		"services/api/.git/config": true, "services/api/.git/hooks/pre-push": true,
		"tools/other.sh": false, "services/api/.git/index": false, "build/dep/.git/config": false, "trees/fix/.git": false, "later/.git/config": false,
	} {
		path, rules := filepath.Join(place.opts.Dir, name), place.Rules()
		need.Equal(t, slices.ContainsFunc(append(rules.ReadOnly, rules.Absent...), func(dir string) bool { return within(path, dir) }), protected, "commands and "+name)
		need.Equal(t, place.gitRuns([]string{path}), protected, "edits and "+name)
	}
	run("git config core.hooksPath tools")
	need.Equal(t, place.gitRuns([]string{filepath.Join(place.opts.Dir, "tools/other.sh")}), true, "once the config has changed")
}

func TestASurveyFindsWhatGitWouldNowRun(t *testing.T) {
	place, run := newShop(t)
	run("echo x > .git/hooks/pre-push; git config alias.st status")
	take := func() Survey {
		return TakeSurvey(t.Context(), place.repositories.git, place.sys.Home, []string{place.opts.Dir})
	}
	before := take()
	for _, step := range [][2]string{
		{"git init -q new; git clone -q ../lib deep/er/lib; git worktree add -q .trees/fix; git submodule -q add ../lib sub; git -C new remote add o ../lib", ""},
		{"echo x > new/.git/hooks/pre-commit", "new/.git/hooks/pre-commit"},
		{"echo y > new/.git/hooks/pre-commit", "new/.git/hooks/pre-commit"},
		{"git -C deep/er/lib config core.fsmonitor ./x", "deep/er/lib/.git/config"},
		{"git init -q --bare .hidden/bare; git -C .hidden/bare config core.pager x", ".hidden/bare/config"},
		{"mkdir new/ci; echo x > new/ci/post-merge; git -C new config core.hooksPath ci", "new/.git/config new/ci/post-merge"},
		{"rm -rf new", ""},
	} {
		run(step[0])
		now := take()
		need.Equal(t, strings.ReplaceAll(strings.Join(now.Since(before), " "), place.opts.Dir+"/", ""), step[1], step[0])
		before = now
	}
}
