package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func follow(t testing.TB, root string) *Feed {
	feed := NewTree(root).Follow()
	t.Cleanup(feed.Close)
	feed.Drain()
	return feed
}

// A reader that rereads only what it is told of must always have what is on disk.
func TestEveryChangeIsReportedAtOnce(t *testing.T) {
	for _, walking := range []bool{false, true} {
		root := filepath.Join(t.TempDir(), "root")
		write(t, filepath.Join(root, "first"), "")
		feed, random := follow(t, root), rand.New(rand.NewPCG(3, 4))
		if walking {
			feed.tree.giveUpEvents()
		}
		somewhere := func() string {
			path := root
			for range 1 + random.IntN(3) {
				path = filepath.Join(path, string(rune('a'+random.IntN(3))))
			}
			return path
		}
		known := map[string]string{filepath.Join(root, "first"): ""}
		for round := range 1500 {
			for range 1 + random.IntN(5) { // many of these fail, which changes nothing
				switch path := somewhere(); random.IntN(8) {
				case 0:
					_ = os.RemoveAll(path)
				case 1, 2:
					_ = os.Rename(path, somewhere())
				case 3:
					if random.IntN(40) == 0 {
						_ = os.RemoveAll(root)
					}
				default:
					_ = os.MkdirAll(filepath.Dir(path), 0o700)
					_ = os.WriteFile(path, fmt.Appendf(nil, "%04d", random.IntN(10000)), 0o600)
				}
			}
			for path, kind := range feed.Drain() {
				if _, had := known[path]; kind != Deleted && had == (kind == Created) {
					t.Fatalf("round %d: %s is reported as %d", round, path, kind)
				}
				if known[path], _ = Read(path); kind == Deleted {
					delete(known, path)
				}
			}
			actual := map[string]string{}
			_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					actual[path], _ = Read(path)
				}
				return nil
			})
			if !maps.Equal(known, actual) {
				t.Fatalf("walking %v, round %d:\n told %v\n disk %v", walking, round, known, actual)
			}
		}
		if rest := feed.Drain(); len(rest) > 0 {
			t.Errorf("with nothing changed: %v", rest)
		}
	}
}

func TestABurstPastTheKernelsQueueLosesNothing(t *testing.T) {
	root := t.TempDir()
	feed := follow(t, root)
	const files = 6000 // three events each
	for i := range files {
		write(t, filepath.Join(root, fmt.Sprint(i)), "x")
	}
	if n := len(feed.Drain()); n != files {
		t.Errorf("%d changes, want %d", n, files)
	}
}

func TestFilesKnownOnlyByNameAreFollowedWhenEventsAreLost(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems stamp every file")
	}
	base := t.TempDir()
	path := func(name string) string { return filepath.Join(base, "root", name) }
	for _, name := range []string{"same", "edited", "replaced", "folder/file", "../spare", "../other/file"} {
		write(t, path(name), name[len(name)-4:])
	}
	time.Sleep(clockGrain + 100*time.Millisecond) // the files must be older than the first look
	feed := follow(t, path(""))
	feed.tree.giveUpEvents()
	info, _ := os.Stat(path("edited"))
	write(t, path("edited"), "ITED")
	if err := errors.Join(os.Chtimes(path("edited"), info.ModTime(), info.ModTime()), os.Rename(path("../spare"), path("replaced")),
		os.Rename(path("folder"), path("../gone")), os.Rename(path("../other"), path("folder"))); err != nil {
		t.Fatal(err)
	}
	if got := feed.Drain(); !maps.Equal(got, Changes{path("edited"): Changed, path("replaced"): Changed, path("folder/file"): Replaced}) {
		t.Errorf("changes: %v", got)
	}
}

func TestOnlyTheTopOfInstalledPackagesIsFollowed(t *testing.T) {
	root := t.TempDir()
	feed := follow(t, root)
	for _, name := range []string{".git/index", "node_modules/x/index.js", "node_modules/.package-lock.json", "build/a.go"} {
		write(t, filepath.Join(root, name), "")
	}
	want := Changes{filepath.Join(root, "node_modules/.package-lock.json"): Created, filepath.Join(root, "node_modules/x"): Created, filepath.Join(root, "build/a.go"): Created}
	if got := feed.Drain(); !maps.Equal(got, want) {
		t.Errorf("changes: %v", got)
	}
}

func TestAFileThatWasMissingForAWhileIsReplaced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems see only the outcome")
	}
	root := t.TempDir()
	saved, remade, built := filepath.Join(root, "saved"), filepath.Join(root, "remade"), filepath.Join(root, "dist/deep/built")
	writeAll := func(paths ...string) {
		for _, path := range paths {
			write(t, path, "")
		}
	}
	writeAll(saved, remade, built)
	feed := follow(t, root)
	err := errors.Join(os.Remove(remade), os.RemoveAll(filepath.Join(root, "dist")))
	writeAll(saved+"~", remade, built)
	if err := errors.Join(err, os.Rename(saved+"~", saved)); err != nil {
		t.Fatal(err)
	}
	if got := feed.Drain(); !maps.Equal(got, Changes{saved: Changed, remade: Replaced, built: Replaced}) {
		t.Errorf("changes: %v", got)
	}
}

func TestAWatchlistSeesChangesToWhatItKeeps(t *testing.T) {
	for _, walking := range []bool{false, true} {
		for name, counts := range map[string]bool{"deep/a.py": true, "new.py": true, "new/b": true, "notes": false, "__pycache__/a.py": false} {
			root := t.TempDir()
			write(t, filepath.Join(root, "deep/a.py"), "")
			list := NewWatchlist(func(name string) bool { return filepath.Ext(name) == ".py" })
			if list.AddBelow(root, time.Now().Add(time.Hour)); walking && list.events != nil {
				list.events.close()
				list.events = nil
			}
			before := list.Changed()
			if write(t, filepath.Join(root, name), "x"); before || list.Changed() != counts {
				t.Errorf("walking %v, %s: changed %v before and %v after", walking, name, before, list.Changed())
			}
			list.Close()
		}
	}
	root, read := t.TempDir(), time.Now()
	write(t, filepath.Join(root, "a"), "")
	list := NewWatchlist(func(string) bool { return true })
	defer list.Close()
	if list.Add(root, read); !list.Changed() {
		t.Error("a change between the reading and the listing was missed")
	}
}

func TestCostDoesNotGrowWithTheTree(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems walk the tree")
	}
	root := t.TempDir()
	for i := range 500 {
		write(t, filepath.Join(root, fmt.Sprint(i), "file"), "")
	}
	before, _ := os.ReadDir("/proc/self/fd")
	feed := follow(t, root)
	after, _ := os.ReadDir("/proc/self/fd")
	if allocations := testing.AllocsPerRun(10, func() { feed.Drain() }); allocations > 10 || len(after) > len(before)+1 {
		t.Errorf("%v allocations for a request, and %d more descriptors", allocations, len(after)-len(before))
	}
}

func TestWordsFollowChanges(t *testing.T) {
	root := t.TempDir()
	a, b := filepath.Join(root, "a"), filepath.Join(root, "b")
	write(t, a, "import './my-file'; 名字(addOne)")
	write(t, b, "addOnes my file")
	words := NewWords([]string{a, b})
	want := func(word string, paths ...string) {
		t.Helper()
		if got, err := words.Find(t.Context(), word, func(string) bool { return false }); err != nil || !slices.Equal(got, paths) {
			t.Errorf("%s is in %v, %v", word, got, err)
		}
	}
	for _, word := range []string{"addOne", "my-file", "名字"} {
		want(word, a)
	}
	write(t, b, "addOne")
	words.Update(b, Changed)
	words.Update(a, Deleted)
	want("addOne", b)
}
