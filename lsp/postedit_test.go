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
	if report := w.edit(edits, "a.fake", "hang") + edits.Summary(t.Context()); report != "This turn's edits to a.fake were not checked. fake did not answer in time." || time.Since(start) > 25*time.Second {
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

func TestAGoEditReachesFilesThatDoNotNameIt(t *testing.T) {
	const lib = "package lib\n\nimport (\n\trand \"math/rand\"\n)\n\ntype ID int\n\nfunc Next() ID { return 0 }\n\nfunc seed() int { return 1 }\n\n" +
		"var Start = seed()\n\nconst size = 2\n\nfunc Pair() (p [size]int) {\n\treturn p\n}\n\nfunc Dice() *rand.Rand { return nil }\n\n" +
		"func Price(\n\tn int,\n) {\n}\n\nfunc Tax() {\n}\n\nvar Limits = struct {\n\tMost int\n}{}\n"
	use := func(line string) string { return "package use\n\nimport \"a/lib\"\n\nfunc _() {\n\t" + line + "\n}\n" }
	w := newWorld(t, files{
		"go.mod": "module a\n\ngo 1.24\n", "lib/lib.go": lib, "lib/other.go": "package lib\n\nfunc Taken() {}\n",
		"use/type.go": use("_ = lib.Next() * 2"), "use/var.go": use("_ = lib.Start * 2"), "use/const.go": use("_ = lib.Pair()[1]"),
		"use/import.go": use("lib.Dice().Intn(1)"), "use/param.go": use("lib.Price(1)"), "use/func.go": use("lib.Tax()"), "use/field.go": use("_ = lib.Limits.Most"),
	}, setup{Options: patient})
	w.install("gopls")
	for _, c := range []struct{ from, to, broken string }{
		{"ID int\n\nfunc Next() ID { return 0 }", "ID bool\n\nfunc Next() ID { return true }", "use/type.go"},
		{"int { return 1 }", "bool { return true }", "use/var.go"},
		{"size = 2", "size = 1", "use/const.go"},
		{"math/rand", "math/rand/v2", "use/import.go"},
		{"n int,", "n bool,", "use/param.go"},
		{"Tax()", "Tax(int)", "use/func.go"},
		{"func Tax() {\n}\n", "", "use/func.go"},
		{"Most int", "Least int", "use/field.go"},
		{"func Tax", "func Taken() {}\n\nfunc Tax", "lib/other.go"},
	} {
		w.write("lib/lib.go", lib)
		if report := w.edit(w.Edits(), "lib/lib.go", strings.Replace(lib, c.from, c.to, 1)); !strings.Contains(report, c.broken) {
			t.Errorf("%q to %q gave %q, want an error in %s", c.from, c.to, report, c.broken)
		}
	}
}
