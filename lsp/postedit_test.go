package lsp_test

import (
	"strings"
	"testing"
	"time"

	"linco-tray/lsp"
)

var patient = lsp.Options{PostEditDeadline: time.Minute}

func (w *world) edit(edits *lsp.Edits, name, content string) string {
	edits.Before(w.Context(), w.dir, []string{name})
	w.write(name, content)
	report := edits.After(w.Context(), w.dir, []string{w.path(name)})
	w.wantPublic(report)
	return report
}

func TestOnlyNewErrorsAreReported(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": "error old\nerror twice"}, setup{Options: patient})
	edits := w.Edits()
	for _, c := range []struct{ name, content, want string }{
		{"a.fake", "warning new\nerror old\nerror twice", ""},
		{"a.fake", "error old\nerror twice\nerror twice", "This edit introduced 1 error:\na.fake:3:1: twice"},
		{"new.fake", "error one\nerror two", "This edit introduced 2 errors:\nnew.fake:1:1: one\nnew.fake:2:1: two"},
		{"notes.txt", "error none", ""},
		{"../outside.fake", "error none", ""},
	} {
		if got := w.edit(edits, c.name, c.content); got != c.want {
			t.Errorf("%q gave %q, want %q", c.content, got, c.want)
		}
	}
	if other := w.Edits().Summary(t.Context()); other != "" {
		t.Errorf("another chat was told: %s", other)
	}
	if got := edits.Summary(t.Context()) + edits.Summary(t.Context()); got != "3 errors remain after this turn's edits, in a.fake, new.fake." {
		t.Errorf("the summary, asked for twice: %q", got)
	}
	if report := w.edit(edits, "b.fake", strings.Repeat("error one of many\n", 1500)); len(report) > 1500 || !strings.Contains(report, "at least") {
		t.Errorf("a flood gave %d bytes: %.100s", len(report), report)
	}
}

func TestAnEditSeenOnlyAfterwardsCountsAtTheTurnsEnd(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": "error one"}, setup{Options: patient})
	edits := w.Edits()
	if got := edits.After(t.Context(), w.dir, []string{"a.fake"}) + edits.Summary(t.Context()); got != "1 error remains after this turn's edits, in a.fake." {
		t.Error(got)
	}
}

func TestPostEditDiagnosticsNeverStall(t *testing.T) {
	w := fakeWorld(t, files{"a.fake": ""}, setup{Options: lsp.Options{PostEditDeadline: 200 * time.Millisecond}})
	edits := w.Edits()
	start := time.Now()
	if report := w.edit(edits, "a.fake", "hang") + edits.Summary(t.Context()); report != "" || time.Since(start) > 25*time.Second {
		t.Errorf("%q came only with the request's own timeout", report)
	}
}

func TestPostEditDiagnosticsCanBeSwitchedOff(t *testing.T) {
	w := fakeWorld(t, files{".linco-lsp.json": `{"version": 1, "postEditDiagnostics": false}`}, setup{})
	edits := w.Edits()
	if report := w.edit(edits, "a.fake", "error new") + edits.Summary(t.Context()); report != "" || len(w.runner.started()) > 0 {
		t.Error(report)
	}
}
