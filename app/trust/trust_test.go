//go:build unix

package trust

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// desk makes a user's home folder with these folders in it, and works there.
func desk(t *testing.T, dirs ...string) (*Store, string) {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	need.Must(t, err)
	t.Setenv("HOME", home)
	t.Chdir(home)
	for _, dir := range dirs {
		need.Must(t, os.MkdirAll(dir, 0o700))
	}
	s, err := Open(filepath.Join(home, ".linco"))
	need.Must(t, err)
	return s, home
}

func TestTrustCoversWhatIsReallyBelow(t *testing.T) {
	s, home := desk(t, "shop/api", "shop-evil", "downloads/x")
	need.Must(t, os.Symlink(filepath.Join(home, "downloads/x"), "shop/out"))
	need.Must(t, os.Symlink("shop", "alias"))
	need.Must(t, s.Grant("alias"))
	for dir, want := range map[string]bool{
		"shop": true, "shop/api": true, "alias/api": true, home + "/shop/api/": true,
		"shop-evil": false, "shop/out": false, "shop/out/..": false, "shop/..": false, "shop/missing": false, "": false,
	} {
		if s.Trusted(dir) != want {
			t.Errorf("Trusted(%q) is %t", dir, !want)
		}
	}
	need.Must(t, os.Rename("shop", "old"))
	need.Must(t, os.Symlink("downloads", "shop"))
	if s.Trusted("shop") {
		t.Error("a link took over a trusted folder's trust")
	}
}

func TestTheHomeFolderAndItsParentsAreRefused(t *testing.T) {
	s, home := desk(t, "shop", ".linco")
	need.Must(t, os.Symlink(home, "loop"))
	for _, dir := range []string{home, "..", "/", "loop"} {
		need.Fails(t, s.Grant("shop", dir), "cannot be trusted whole")
	}
	need.Fails(t, s.Grant("missing"), "no such file")
	need.Must(t, os.WriteFile(s.file, fmt.Appendf(nil, `{"folders": [%q, "/", "shop"]}`, home), 0o600))
	if s.Trusted("shop") || len(s.List()) > 0 {
		t.Errorf("trusted: %v", s.List())
	}
}

func TestRevoke(t *testing.T) {
	s, home := desk(t, "code/a", "code/b", "gone", "kept")
	need.Must(t, s.Grant("code", "code/a", "code/b", "gone", "kept"))
	need.Fails(t, s.Revoke("code/a"), "still trusted, because "+home+"/code is")
	need.Must(t, s.Revoke("code"))
	need.Fails(t, s.Revoke("code/b"), "was not trusted")
	need.Must(t, os.Remove("gone"))
	need.Must(t, s.Revoke("gone"))
	if !slices.Equal(s.List(), []string{home + "/kept"}) {
		t.Errorf("trusted: %v", s.List())
	}
}

func TestStoresOfOneHomeAgree(t *testing.T) {
	dirs := strings.Fields("a b c d e f")
	s, _ := desk(t, dirs...)
	var grants sync.WaitGroup
	for _, dir := range dirs {
		grants.Go(func() {
			other, _ := Open(filepath.Dir(s.file))
			if err := other.Grant(dir); err != nil || !s.Trusted(dir) {
				t.Errorf("%s is not trusted: %v", dir, err)
			}
		})
	}
	grants.Wait()
	if info, _ := os.Stat(s.file); len(s.List()) != len(dirs) || info.Mode().Perm() != 0o600 {
		t.Errorf("trusted: %v, in a file of mode %v", s.List(), info.Mode())
	}
}

func TestABrokenRecordTrustsNothingAndIsKept(t *testing.T) {
	s, _ := desk(t, "shop")
	need.Must(t, s.Grant("shop"))
	need.Must(t, os.WriteFile(s.file, []byte("{broken"), 0o600))
	_, err := Open(filepath.Dir(s.file))
	need.Fails(t, err, "no folder is trusted")
	need.Fails(t, s.Grant("shop"), "Correct the file")
	if s.Trusted("shop") {
		t.Error("still trusted")
	}
	need.Must(t, os.WriteFile(s.file, []byte("\ufeff"+`{"note": 1}`), 0o600))
	need.Must(t, s.Grant("shop"))
	if data, _ := os.ReadFile(s.file); !strings.Contains(string(data), `"note": 1`) || !s.Trusted("shop") {
		t.Errorf("the record is %s", data)
	}
}

func TestOnlyARealWorktreeOfOursHasItsRepositorysTrust(t *testing.T) {
	git := need.Program(t, "git", "git")
	s, home := desk(t, "shop", "shop.worktrees/forged")
	for _, args := range []string{"init -q", "commit -q --allow-empty -m first", "worktree add -q ../shop.worktrees/fix", "worktree add -q ../elsewhere"} {
		cmd := exec.Command(git, append([]string{"-C", "shop", "-c", "user.name=test", "-c", "user.email=test@example.invalid"}, strings.Fields(args)...)...)
		need.Must(t, cmd.Run())
	}
	need.Must(t, os.WriteFile("shop.worktrees/forged/.git", []byte("gitdir: "+home+"/shop/.git/worktrees/fix\n"), 0o600))
	need.Equal(t, s.Trusted("shop.worktrees/fix"), false, "before the repository is")
	need.Must(t, s.Grant("shop"))
	for dir, want := range map[string]bool{"shop.worktrees/fix": true, "shop.worktrees/forged": false, "shop.worktrees": false, "elsewhere": false} {
		need.Equal(t, s.Trusted(dir), want, dir)
	}
}
