package edit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

func three(word string) map[string]string {
	return map[string]string{"a.txt": word + " a\r\n", "b.txt": word + " b", "中文/c.txt": word + " c\n"}
}

// planFor replaces the first three characters of each file.
func planFor(dir, word string, names ...string) (*Plan, error) {
	changes := map[string][]protocol.TextEdit{}
	for _, name := range names {
		changes[protocol.URI(filepath.Join(dir, name))] = []protocol.TextEdit{{Range: protocol.Range{End: protocol.Position{Character: 3}}, NewText: word}}
	}
	return NewPlan(dir, protocol.WorkspaceEdit{Changes: changes}, onDisk{}, "")
}

func planThree(dir string) *Plan {
	plan, _ := planFor(dir, "new", slices.Collect(maps.Keys(three("")))...)
	return plan
}

func storeFor(dir string) Store {
	return Store{Dir: filepath.Join(filepath.Dir(dir), "state"), Files: fake.Files{}}
}

func contents(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	need.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[name], err = disk.Read(filepath.Join(dir, name))
		}
		return err
	}))
	return all
}

// wantWhole checks that all files are old or all are new, with nothing left over, and returns which.
func wantWhole(t *testing.T, dir, when string) string {
	t.Helper()
	got := contents(t, dir)
	word := got["a.txt"][:3]
	if journals, _ := os.ReadDir(storeFor(dir).journals()); !maps.Equal(got, three(word)) || len(journals) > 0 {
		t.Fatalf("%s: the workspace holds %q, with %d journals", when, got, len(journals))
	}
	return word
}

func TestACommitKeepsModes(t *testing.T) {
	dir := workspace(t, three("old"))
	need.Must(t, os.Chmod(filepath.Join(dir, "a.txt"), 0o751))
	outcome, err := storeFor(dir).Commit(t.Context(), planThree(dir))
	if need.Must(t, err); outcome.Status != Applied || wantWhole(t, dir, "") != "new" {
		t.Fatal(outcome)
	}
	for name, mode := range map[string]fs.FileMode{"a.txt": 0o751, "b.txt": 0o640} {
		if info, _ := os.Stat(filepath.Join(dir, name)); info.Mode() != mode && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v, want %v", name, info.Mode(), mode)
		}
	}
}

func TestAFailureAtEveryOperation(t *testing.T) {
	for _, c := range []struct{ lasting, links bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
		lasting, statuses := c.lasting, map[Status]int{} // one operation fails, or every one from then on
		for n := int32(1); ; n++ {
			dir, count := workspace(t, three("old")), atomic.Int32{}
			store := storeFor(dir)
			store.before = func(operation string) error {
				if operation == "link" && !c.links {
					return errors.ErrUnsupported
				}
				if now := count.Add(1); now == n || lasting && now > n {
					return errors.New("injected")
				}
				return nil
			}
			outcome, err := store.Commit(t.Context(), planThree(dir))
			need.Must(t, err)
			statuses[outcome.Status]++
			left := contents(t, dir)
			for _, name := range outcome.Artifacts {
				if !strings.HasPrefix(left[name], "old") {
					t.Errorf("the artifact %q holds %q", name, left[name])
				}
			}
			if (outcome.Status == RollbackIncomplete) != (len(outcome.Artifacts) > 0) || outcome.Status == FailedRestored && left["a.txt"] != three("old")["a.txt"] {
				t.Errorf("operation %d: %+v, leaving %q", n, outcome, left)
			}
			storeFor(dir).Recover(t.Context())
			if word := wantWhole(t, dir, fmt.Sprint("operation ", n)); (word == "new") != (outcome.Status == Applied) {
				t.Errorf("operation %d: %s, but the files are %s", n, outcome.Status, word)
			}
			if count.Load() < n {
				break
			}
		}
		if statuses[FailedRestored] < map[bool]int{false: 25, true: 20}[c.links] || statuses[Applied] < 2 || lasting == (statuses[RollbackIncomplete] == 0) {
			t.Errorf("outcomes: %v", statuses)
		}
	}
}

// TestMain is also the process that dies: in a commit, or in a repair if there is one to make.
func TestMain(m *testing.M) {
	dir, at := os.Getenv("CRASH_IN"), os.Getenv("CRASH_AT")
	if dir == "" {
		os.Exit(m.Run())
	}
	var mu sync.Mutex
	counts, total := map[string]int{}, 0
	store := storeFor(dir)
	store.before = func(operation string) error {
		mu.Lock()
		defer mu.Unlock()
		if operation == "link" && os.Getenv("CRASH_WITHOUT_LINKS") != "" {
			return errors.ErrUnsupported
		}
		counts[operation]++
		if total++; at == strconv.Itoa(total) || at == fmt.Sprint(operation, " ", counts[operation]) {
			if runtime.GOOS == "windows" { // as abrupt there, and under wine a process that kills itself hangs
				os.Exit(1)
			}
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
		return nil
	}
	if len(store.Recover(context.Background())) == 0 {
		_, _ = store.Commit(context.Background(), planThree(dir))
	}
}

func crash(dir, at string) (died bool) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "CRASH_IN="+dir, "CRASH_AT="+at, "GORACE=atexit_sleep_ms=0")
	return cmd.Run() != nil
}

func TestAKillAtEveryStep(t *testing.T) {
	killAtEveryStep(t, 25)
	t.Setenv("CRASH_WITHOUT_LINKS", "1") // as on FAT, where a backup is a copy
	killAtEveryStep(t, 30)
}

func killAtEveryStep(t *testing.T, leastSteps int) {
	words := map[string]int{}
	for n, died := 1, true; died; n++ {
		dir := workspace(t, three("old"))
		died = crash(dir, strconv.Itoa(n))
		storeFor(dir).Recover(t.Context())
		words[wantWhole(t, dir, fmt.Sprint("step ", n))]++
	}
	if words["old"] < leastSteps || words["new"] < 5 {
		t.Errorf("outcomes: %v", words)
	}
	for n, died := 1, true; died; n++ {
		dir := workspace(t, three("old"))
		crash(dir, "replace 3")
		died = crash(dir, strconv.Itoa(n))
		if storeFor(dir).Recover(t.Context()); wantWhole(t, dir, fmt.Sprint("step ", n, " of the repair")) != "old" {
			t.Error("half a commit was completed")
		}
	}
}

func TestARepairNeverOverwritesTheUser(t *testing.T) {
	dir := workspace(t, three("old"))
	crash(dir, "replace 3")
	for _, name := range []string{"a.txt", "中文/c.txt"} { // one was replaced, and one was not
		need.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
	}
	repairs := storeFor(dir).Recover(t.Context())
	if len(repairs) != 1 || repairs[0].Status != ManualRecovery || len(repairs[0].Artifacts) != 1 {
		t.Fatalf("repairs: %+v", repairs)
	}
	want := map[string]string{"a.txt": "mine", "b.txt": "old b", "中文/c.txt": "mine", repairs[0].Artifacts[0]: "old a\r\n"}
	if again := storeFor(dir).Recover(t.Context()); !maps.Equal(contents(t, dir), want) || len(again) > 0 {
		t.Errorf("the workspace holds %q, and the next start repairs %+v", contents(t, dir), again)
	}
}

func TestARepairBeforeACommitIsReported(t *testing.T) {
	dir := workspace(t, three("old"))
	crash(dir, "replace 3")
	need.Must(t, os.WriteFile(filepath.Join(dir, "a.txt"), []byte("mine"), 0o600))
	store, heard := storeFor(dir), []Repair{}
	store.Repaired = func(r Repair) { heard = append(heard, r) }
	if _, _ = store.Commit(t.Context(), planThree(dir)); len(heard) != 1 || heard[0].Status != ManualRecovery {
		t.Errorf("heard: %+v", heard)
	}
}

func TestAFileThatChangesDuringACommitStopsIt(t *testing.T) {
	dir := workspace(t, three("old"))
	store, want := storeFor(dir), three("old")
	want["中文/c.txt"] = "mine"
	store.before = func(operation string) error {
		if operation == "replace" {
			return os.WriteFile(filepath.Join(dir, "中文/c.txt"), []byte("mine"), 0o600)
		}
		return nil
	}
	if _, err := store.Commit(t.Context(), planThree(dir)); !fault.Is(err, fault.InvalidFile) || !maps.Equal(contents(t, dir), want) {
		t.Errorf("%v, leaving %q", err, contents(t, dir))
	}
}

func TestAFolderSwappedForALinkIsRefused(t *testing.T) {
	dir := workspace(t, three("old"))
	plan, moved := planThree(dir), filepath.Join(filepath.Dir(dir), "moved")
	need.Must(t, os.Rename(filepath.Join(dir, "中文"), moved))
	if os.Symlink(moved, filepath.Join(dir, "中文")) != nil {
		t.Skip("no symbolic links here")
	}
	if _, err := storeFor(dir).Commit(t.Context(), plan); !fault.Is(err, fault.InvalidFile) || !maps.Equal(contents(t, moved), map[string]string{"c.txt": "old c\n"}) {
		t.Errorf("%v, leaving %q outside", err, contents(t, moved))
	}
}

func TestConcurrentCommitsNeitherDeadlockNorInterleave(t *testing.T) {
	files := map[string]string{}
	for i := range 12 {
		files[fmt.Sprint(i)] = "old"
	}
	names := slices.Sorted(maps.Keys(files))
	for range 10 {
		dir := workspace(t, files)
		var plans []*Plan
		for _, word := range []string{"one", "two"} {
			plan, err := planFor(dir, word, names...)
			need.Must(t, err)
			plans = append(plans, plan)
		}
		slices.Reverse(plans[1].Files)
		var commits sync.WaitGroup
		var applied, inside atomic.Int32
		for _, plan := range plans {
			commits.Go(func() {
				store := storeFor(dir)
				store.before = func(operation string) error {
					if operation == "write journal" {
						inside.Add(1)
					}
					return nil
				}
				if outcome, _ := store.Commit(t.Context(), plan); outcome.Status == Applied {
					applied.Add(1)
				}
			})
		}
		commits.Wait()
		got := slices.Compact(slices.Sorted(maps.Values(contents(t, dir))))
		if applied.Load() != 1 || inside.Load() != 1 || len(got) != 1 || got[0] == "old" {
			t.Fatalf("%d commits began and %d applied, leaving %q", inside.Load(), applied.Load(), got)
		}
	}
}

func TestATemporaryFileIsNeverOneThatExists(t *testing.T) {
	dir := workspace(t, three("old"))
	store, taken := storeFor(dir), sync.Once{}
	store.before = func(operation string) error {
		if operation == "create" {
			taken.Do(func() {
				journals, _ := os.ReadDir(store.journals())
				_ = os.WriteFile(filepath.Join(dir, ".a.txt.linco-"+journals[0].Name()+"-0.new"), nil, 0o600)
			})
		}
		return nil
	}
	if outcome, _ := store.Commit(t.Context(), planThree(dir)); outcome.Status != FailedRestored || wantWhole(t, dir, "") != "old" {
		t.Error(outcome)
	}
}
