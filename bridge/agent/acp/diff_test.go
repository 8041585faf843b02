package acp

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

func TestOpenCodeShowsLooseEditsAndPatches(t *testing.T) {
	r := conformance.NewRig(t, setupOpenCode)
	setJSON(t, filepath.Join(r.Home, ".config", "opencode", "opencode.json"), "provider.mock.models.gpt-5", "{}")
	c := r.Open(t, r.Options(t))
	c.Answer(conformance.Allow)
	path := c.Path("a.py")
	edit := func(old, replacement string, all bool) model.Step {
		return model.Tool("edit", object{"filePath": path, "oldString": old, "newString": replacement, "replaceAll": all})
	}
	patch := func(body string) model.Step {
		return model.Tool("apply_patch", object{"patchText": "*** Begin Patch\n" + body + "\n*** End Patch"})
	}
	const file = "\ufeff\tone  = 1\r\n\r\n\ttwo = 2 # café\r\n\tthree = 3\r\n"
	for _, change := range []struct {
		model string
		step  model.Step
	}{
		{"", edit("two = 2 # café\nthree = 3", " two = 0", false)},
		{"", edit("one =", "1 =", false)},
		{"", edit("=", "$$ $& $`", true)},
		{"", model.Write(path, "\t\tall\n\t\tnew\n")},
		{"mock/gpt-5", patch("*** Update File: a.py\n@@\n two = 2 # café\n-three = 3\n+ \tfour = 4")},
		{"mock/gpt-5", patch("*** Update File: a.py\n@@\n-three = 3\n+ \tfour = 4\n+\n+\tfive = 5")},
		{"mock/gpt-5", patch("*** Add File: a.py\n+\n+    all\n+      new")},
		{"mock/gpt-5", patch("*** Delete File: a.py")},
	} {
		c.Options.Model = change.model
		conformance.WriteFile(t, path, file)
		conformance.WantShownWritten(t, c, path, change.step)
	}
	conformance.WriteFile(t, path, "\tone\n")
	conformance.WriteFile(t, c.Path("b.py"), "theirs\n")
	c.Play(patch("*** Update File: a.py\n*** Move to: b.py\n@@\n-\tone\n+\ttwo"))
	need.Has(t, c.Asked()[0].Diff, "moves a.py to b.py, and replaces", "-\tone\n+\ttwo\n")
}

func TestOpenCodesOwnDiffSaysWhatItLacks(t *testing.T) {
	dir := t.TempDir()
	conformance.WriteFile(t, filepath.Join(dir, "a"), "\tone\n")
	request := gjson.Parse(`{"filepath":"` + filepath.ToSlash(dir) + `/a","diff":"--- x\n+++ x\n@@ -1,1 +1,1 @@\n-one\n+two\n"}`)
	edit := openCodeProposal(dir, request, gjson.Parse(`{"oldString":"one","newString":"not what the diff says"}`))
	if need.Has(t, edit.diff, "without line endings", "--- a\n", "+two"); edit.writes() != nil {
		t.Errorf("arguments that disagree with the diff gave %+v", edit.writes())
	}
}

func FuzzTrimmedDiff(f *testing.F) {
	f.Add("\ta\n", "@@ -1,1 +1,2 @@\n-a\n+b\n+c\n\\ No newline at end of file\n", "a", "b\n\tc")
	f.Fuzz(func(_ *testing.T, before, diff, old, replacement string) {
		parseHunks(diff).restore(before, patchLines(replacement))
		for match := range mayMatch(before, old, replacement, parseHunks(diff)) {
			parseHunks(diff).leadsTo(before, match)
		}
	})
}

func TestGeminiAsksAgainIfItWouldWriteMoreThanWasShown(t *testing.T) {
	r := conformance.NewRig(t, setupGemini)
	c := r.Open(t, r.Options(t))
	path := c.Path("a.txt")
	const theirs = "red\none\ntwo\nred\n"
	conformance.WriteFile(t, path, "red\none\ntwo\n")
	c.Answer(func(ctx context.Context, r approval.Request) approval.Answer {
		if strings.Count(r.Diff, "+blue") > 1 {
			return conformance.Deny(ctx, r)
		}
		conformance.WriteFile(t, path, theirs)
		return conformance.Allow(ctx, r)
	})
	c.Play(model.Tool("replace", object{"file_path": path, "instruction": "Paint it.", "old_string": "red", "new_string": "blue", "allow_multiple": true}))
	if got := conformance.ReadFile(path); got != theirs || len(c.Asked()) != 3 {
		t.Errorf("the file holds %q after %+v", got, c.Asked())
	}
}
