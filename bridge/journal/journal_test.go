package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

func open(t *testing.T, path string) *Journal {
	t.Helper()
	j, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.closeFile)
	return j
}

func owed(j *Journal) string {
	var list []string
	for _, e := range j.Owed("c") {
		list = append(list, fmt.Sprint(e.Turn.ID, ":", e.End != nil))
	}
	return strings.Join(list, " ")
}

func TestAFileCutAnywhereOpensAndTakesMore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path)
	need.Must(t, j.Begin("c", channel.Turn{ID: "a"}))
	need.Must(t, j.End("c", "a", event.End{Text: "done"}))
	need.Must(t, j.Delivered("c", "a"))
	j.closeFile() // Windows cannot replace a file that is open
	whole, _ := os.ReadFile(path)
	states := []string{"z:false", "a:false z:false", "a:true z:false", "z:false"}
	for n := 0; n <= len(whole); n += 7 {
		need.Must(t, os.WriteFile(path, whole[:n], 0o600))
		j = open(t, path)
		if err := j.Begin("c", channel.Turn{ID: "z"}); err != nil {
			t.Fatal(err)
		}
		j.closeFile()
		// A line that lacks only its line feed is whole.
		lines := strings.Count(string(whole[:min(n+1, len(whole))]), "\n")
		j = open(t, path)
		if got := owed(j); got != states[lines] {
			t.Errorf("cut at %d: owed %q, want %q", n, got, states[lines])
		}
		j.closeFile()
	}
}

func TestANewRouteKeepsTheOutcomeAndTheOrderAndRevivesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path)
	for _, id := range []string{"a", "b", "c"} {
		need.Must(t, j.Begin("c", channel.Turn{ID: id}))
		need.Until(t, "the clock has moved", func() bool { return time.Now().UnixMicro() > j.seen[keyOf("c", id)] })
	}
	need.Must(t, j.End("c", "a", event.End{Text: "done"}))
	need.Must(t, j.Delivered("c", "c"))
	for _, id := range []string{"b", "a", "c", "unknown"} {
		need.Must(t, j.Reroute("c", channel.Turn{ID: id, Route: []byte("7")}))
	}
	j = open(t, path)
	need.Equal(t, owed(j), "a:true b:false")
	need.Equal(t, string(j.Owed("c")[0].Turn.Route), "7")
}

func TestASavedIdIsKnownInBothItsForms(t *testing.T) {
	for _, format := range []string{`{"key":"bc7af79daf4f5b72b7329f04","at":%d}`, `{"at": %d, "key": "bc7af79daf4f5b72b7329f04"}`} {
		path := filepath.Join(t.TempDir(), "journal.jsonl")
		need.Must(t, os.WriteFile(path, fmt.Appendf(nil, format+"\n", time.Now().UnixMicro()), 0o600))
		if err := open(t, path).Begin("c", channel.Turn{ID: "1"}); !errors.Is(err, ErrRepeat) {
			t.Errorf("after %s: %v", format, err)
		}
	}
}

func TestFileStaysSmallAndKeepsWhatMatters(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j := open(t, path)
	need.Must(t, j.Begin("c", channel.Turn{ID: "open"}))
	for i := range 200 {
		id := fmt.Sprint(i)
		need.Must(t, j.Begin("c", channel.Turn{ID: id}))
		need.Must(t, j.End("c", id, event.End{Text: strings.Repeat("x", 10_000)}))
		need.Must(t, j.Delivered("c", id))
	}
	if info, _ := os.Stat(path); info.Size() > 200_000 {
		t.Errorf("the file has %d bytes", info.Size())
	}
	j = open(t, path)
	if err := j.Begin("c", channel.Turn{ID: "0"}); !errors.Is(err, ErrRepeat) || owed(j) != "open:false" {
		t.Errorf("a repeat gave %v, and %q is owed", err, owed(j))
	}
	if err := j.Begin("another channel", channel.Turn{ID: "0"}); err != nil {
		t.Error(err)
	}
	j.seen[keyOf("c", "1")] = time.Now().Add(-keepIDs).UnixMicro()
	if err := j.Begin("c", channel.Turn{ID: "1"}); err != nil {
		t.Errorf("an id from two days ago gave %v", err)
	}
}

func TestWhatFailedToBeWrittenIsWrittenLater(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not yet")
	j := open(t, filepath.Join(dir, "journal"))
	if j.Begin("c", channel.Turn{ID: "a"}) == nil {
		t.Fatal("no error")
	}
	need.Must(t, os.Mkdir(dir, 0o700))
	if err := j.Begin("c", channel.Turn{ID: "b"}); err != nil {
		t.Fatal(err)
	}
	if got := owed(open(t, j.path)); got != "a:false b:false" {
		t.Errorf("owed %q", got)
	}
}

func TestAStartRewritesOnlyAFileThatHasMuchToDrop(t *testing.T) {
	for age, kept := range map[time.Duration]bool{time.Hour: true, keepIDs: false} {
		path := filepath.Join(t.TempDir(), "journal")
		at := time.Now().Add(-age).UnixMicro()
		var data []byte
		for i := range 5000 {
			one, _ := json.Marshal(line{Key: keyOf("c", fmt.Sprint(i)), At: at})
			data = append(append(data, one...), '\n')
		}
		if len(data) != 5000*idLine {
			t.Fatalf("a line has %d bytes", len(data)/5000)
		}
		need.Must(t, os.WriteFile(path, data, 0o600))
		j := open(t, path)
		need.Must(t, j.Begin("c", channel.Turn{ID: "new"}))
		now, _ := os.ReadFile(path)
		if repeat := errors.Is(j.Begin("c", channel.Turn{ID: "4999"}), ErrRepeat); repeat != kept || bytes.HasPrefix(now, data) != kept {
			t.Errorf("at an age of %v: repeat %v, and the file has %d bytes", age, repeat, len(now))
		}
	}
}

func BenchmarkRewriteWithLongAnswersOwed(b *testing.B) {
	j, err := Open(filepath.Join(b.TempDir(), "journal.jsonl"))
	for i := 0; i < 50 && err == nil; i++ {
		id := strconv.Itoa(i)
		err = errors.Join(j.Begin("c", channel.Turn{ID: id}), j.End("c", id, event.End{Text: strings.Repeat("word ", 20_000)}))
	}
	b.ReportAllocs()
	for err == nil && b.Loop() {
		err = j.rewrite()
	}
	if err != nil {
		b.Fatal(err)
	}
}
