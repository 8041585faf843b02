package lsp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/lsp"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
)

var aFake = object{"filePath": "a.fake"}

func TestFaultyServersGiveSmallClearResults(t *testing.T) {
	for _, c := range []struct {
		name, mode, content string
		code                fault.Code
		hint                string
	}{
		{"hangs", "pull", "hang", fault.DiagnosticsTimedOut, "not known"},
		{"never publishes", "push", "silent", fault.DiagnosticsTimedOut, "not known"},
		{"never finishes loading", "pull", "loading", fault.NotLoaded, "still loading"},
		{"crashes", "pull", "crash", fault.RuntimeFailed, "stopped unexpectedly"},
		{"does not start", "stillborn", "", fault.RuntimeFailed, "did not start"},
		{"refuses", "pull", "refuse", fault.RuntimeFailed, "refused the request (error 0). Check"},
		{"sends a huge frame", "pull", "send Content-Length: 4000000000||", fault.RuntimeFailed, "stopped unexpectedly"},
		{"sends an endless header", "pull", "send " + strings.Repeat("X: y|", 5000), fault.RuntimeFailed, "stopped unexpectedly"},
		{"sends no JSON", "pull", "send Content-Length: 2||{]", fault.RuntimeFailed, "stopped unexpectedly"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, files{"a.fake": c.content, "b.fake": c.content}, setup{})
			settings := object{"servers": object{"fake": fakeRoute(c.mode)}}
			if c.code == fault.NotLoaded {
				settings["diagnostics"] = object{"requestTimeoutMs": 300}
			} else if c.code != fault.RuntimeFailed {
				settings["diagnostics"] = object{"requestTimeoutMs": 300, "pushGraceMs": 300}
			}
			w.settings(settings)
			w.wantError("lsp_diagnostics", aFake, c.code, c.hint)
			w.Stop("fake", w.dir)
			if r := w.call("lsp_diagnostics", nil); r.Clean || r.FilesChecked != 0 || len(r.Failures) != 1 || r.Failures[0].Code != string(c.code) {
				t.Errorf("as a batch: %s", r.raw)
			}
		})
	}
}

func TestAFloodOfDiagnosticsIsCounted(t *testing.T) {
	for _, mode := range []string{"pull", "push"} {
		w := newWorld(t, files{"a.fake": "warning first\nflood"}, setup{})
		w.settings(object{"servers": object{"fake": fakeRoute(mode)}, "diagnostics": object{"pushGraceMs": 60000, "requestTimeoutMs": 60000}})
		if r := w.call("lsp_diagnostics", aFake); r.Total != 50_001 || !r.Truncated || r.Clean || r.Diagnostics[0].Severity != 1 {
			t.Errorf("%s: %.300s", mode, r.raw)
		}
	}
}

func TestAnUnknownPushServerIsNeverCalledClean(t *testing.T) {
	w := newWorld(t, files{"a.fake": "fine"}, setup{})
	w.settings(object{"servers": object{"fake": fakeRoute("push")}})
	if r := w.call("lsp_diagnostics", aFake); r.Clean || r.Unconfirmed == nil {
		t.Errorf("a publication proves no end: %s", r.raw)
	}
}

func TestWhatFollowsACloseIsNotTakenForAnAnswer(t *testing.T) {
	w := newWorld(t, nil, setup{})
	// Under this id, the first publication is believed.
	w.settings(object{"servers": object{"yaml-language-server": fakeRoute("push")}})
	for i := range 3 {
		w.write("a.fake", fmt.Sprint("error number", i))
		w.wantBroken("a.fake", fmt.Sprint("number", i), "after an edit")
	}
}

func TestAReadIsRetriedOnce(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": "crash-once\nerror found", "b.fake": "crash"}, setup{})
	w.wantBroken("a.fake", "found", "after one crash")
	w.wantError("lsp_diagnostics", object{"filePath": "b.fake"}, fault.RuntimeFailed, "")
	if n := len(w.runner.started()); n != 3 {
		t.Errorf("%d servers were started, want 3", n)
	}
}

func TestAHungServerIsReplaced(t *testing.T) {
	w := newWorld(t, files{"a.fake": "hang"}, setup{})
	w.settings(object{"servers": object{"fake": fakeRoute("pull")}, "diagnostics": object{"requestTimeoutMs": 200, "pushGraceMs": 200}})
	for range 2 {
		w.wantError("lsp_diagnostics", aFake, fault.DiagnosticsTimedOut, "")
	}
	need.Until(t, "the server is gone", func() bool { return w.runner.alive() == 0 })
}

func TestARequestCanBeCancelledOrStopped(t *testing.T) {
	for _, how := range []string{"cancel", "stop", "close"} {
		w := fakeWorld(t, files{"a.fake": "hang"}, setup{})
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() {
			_, err := w.client.Call(ctx, "lsp_diagnostics", json.RawMessage(`{"filePath": "a.fake"}`))
			done <- err
		}()
		need.Until(t, "the server hangs", func() bool { return disk.Exists(w.path("hanging")) })
		map[string]func(){"cancel": cancel, "stop": func() { w.Stop("fake", w.dir) }, "close": w.Close}[how]()
		if err := <-done; !fault.Is(err, fault.Cancelled) || len(w.runner.started()) != 1 {
			t.Errorf("%s gave %v, with %d starts", how, err, len(w.runner.started()))
		}
		cancel()
	}
}

func TestNothingRunsBeforeUseOrAfterIdling(t *testing.T) {
	quiet := func() bool {
		stacks := make([]byte, 1<<20)
		all := string(stacks[:runtime.Stack(stacks, true)])
		return !strings.Contains(all, "linco-tray/lsp/pool") && !strings.Contains(all, "linco-tray/lsp/server") &&
			!strings.Contains(all, "linco-tray/lsp/install") && !strings.Contains(all, "sourcegraph/jsonrpc2") && watchers() == 0
	}
	need.Until(t, "earlier tests are over", quiet)
	var changes atomic.Int32
	w := fakeWorld(t, files{"a.fake": ""}, setup{Options: lsp.Options{Idle: 50 * time.Millisecond, Changed: func() { changes.Add(1) }}})
	if w.Recover(t.Context()); !quiet() || disk.Exists(w.home, "lsp") {
		t.Error("an unused Manager runs or writes something")
	}
	w.wantClean("a.fake", "at first")
	need.Until(t, "all has stopped", func() bool { return w.runner.alive() == 0 && quiet() })
	if len(w.Snapshot().Servers) != 0 || changes.Load() < 3 {
		t.Errorf("%d changes were announced, and %+v runs", changes.Load(), w.Snapshot())
	}
	w.wantClean("a.fake", "after idling")
}

// watchers counts this process's inotify descriptors, on systems that list them.
func watchers() (n int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.Contains(target, "inotify") {
			n++
		}
	}
	return n
}

func TestEachWorktreeIsAProjectAndTheOldestGivesWay(t *testing.T) {
	w := fakeWorld(t, files{".git/HEAD": "", "a.fake": "", "one/.git": "gitdir: x", "one/a.fake": "", "two/.git": "gitdir: y", "two/a.fake": ""},
		setup{Options: lsp.Options{MaxServers: 2}})
	for _, name := range []string{"one/a.fake", "a.fake", "one/a.fake", "two/a.fake"} {
		w.wantClean(name, "")
	}
	if got, want := w.Snapshot().Servers, []lsp.Running{{ID: "fake", Root: w.path("one")}, {ID: "fake", Root: w.path("two")}}; !slices.Equal(got, want) {
		t.Errorf("running: %+v, want %+v", got, want)
	}
	need.Until(t, "the third server is gone", func() bool { return w.runner.alive() == 2 })
}

func TestAServersChildrenEndWithIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	w := fakeWorld(t, files{"a.fake": "child"}, setup{})
	running := func(pid string) bool {
		command, _ := os.ReadFile("/proc/" + pid + "/cmdline")
		return len(command) > 0
	}
	pid := w.errorsIn("a.fake").Diagnostics[0].Message
	need.Until(t, "the child runs", func() bool { return running(pid) })
	w.Stop("fake", w.dir)
	need.Until(t, "the child is gone", func() bool { return !running(pid) })
}

func TestChangedSettingsTakeEffectAtOnce(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": ""}, setup{})
	w.wantClean("a.fake", "")
	w.settings(object{"servers": object{"fake": fakeRoute("stillborn")}})
	w.wantError("lsp_diagnostics", aFake, fault.RuntimeFailed, "did not start")
}

func TestBadArguments(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": "one 😀\n", "notes.unknown": "", "big.fake": strings.Repeat("x", disk.MaxFileBytes+1), "dir.fake/x": ""}, setup{})
	for _, c := range []struct {
		tool string
		args object
		code fault.Code
		hint string
	}{
		{"lsp_nothing", nil, fault.InvalidInput, "no such tool"},
		{"lsp_status", object{"x": 1}, fault.InvalidInput, "unknown"},
		{"lsp_diagnostics", object{"filepath": "a.fake"}, fault.InvalidInput, "filePath"},
		{"lsp_diagnostics", object{"filePath": "a.fake", "paths": []string{"."}}, fault.InvalidInput, "not both"},
		{"lsp_diagnostics", object{"limit": 101}, fault.InvalidInput, "1 to 100"},
		{"lsp_diagnostics", object{"severity": "fatal"}, fault.InvalidInput, "warning"},
		{"lsp_diagnostics", object{"paths": slices.Repeat([]string{"."}, 33)}, fault.InvalidInput, "1 to 32"},
		{"lsp_diagnostics", object{"servers": []string{"nobody"}}, fault.InvalidInput, "lsp_status"},
		{"lsp_diagnostics", object{"filePath": "gone.fake"}, fault.InvalidFile, "file_not_found"},
		{"lsp_diagnostics", object{"filePath": "../home/lsp.json"}, fault.InvalidFile, "file_outside_workspace"},
		{"lsp_diagnostics", object{"filePath": "dir.fake"}, fault.InvalidFile, "file_not_regular"},
		{"lsp_diagnostics", object{"filePath": "big.fake"}, fault.InvalidFile, "file_too_large"},
		{"lsp_diagnostics", object{"filePath": "notes.unknown"}, fault.InvalidFile, "unsupported_file"},
		{"lsp_definition", object{"line": 1, "character": 0}, fault.InvalidInput, "filePath"},
		{"lsp_definition", object{"filePath": "a.fake", "line": 1}, fault.InvalidInput, "symbol"},
		{"lsp_definition", object{"filePath": "a.fake", "line": 0, "character": 0}, fault.InvalidInput, "line"},
		{"lsp_definition", object{"filePath": "a.fake", "line": 9, "character": 0}, fault.InvalidFile, "lines"},
		{"lsp_definition", object{"filePath": "a.fake", "line": 1, "character": 5}, fault.InvalidFile, "no such character"},
		{"lsp_definition", object{"filePath": "a.fake", "line": 1, "symbol": "on"}, fault.InvalidFile, "not on line"},
		{"lsp_hover", object{"filePath": "a.fake", "symbol": "one"}, fault.CapabilityMissing, "fake"},
		{"lsp_rename", object{"filePath": "a.fake", "symbol": "one", "newName": "  "}, fault.InvalidInput, "newName"},
	} {
		w.wantError(c.tool, c.args, c.code, c.hint)
	}
	for _, name := range []string{"@a.fake", "./a.fake", w.path("a.fake")} {
		w.wantClean(name, "as another spelling")
	}
}
