package codex

import (
	"context"
	"testing"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

func TestPatchOfSeveralFilesIsShownAnew(t *testing.T) {
	r := conformance.NewRig(t, setup)
	c := r.Open(t, r.Options(t))
	const text = "*** Begin Patch\n*** Update File: old\n*** Move to: sub/new\n@@\n-one\n+1\n*** Delete File: gone\n*** End Patch"
	for _, step := range []model.Step{model.Tool("apply_patch", text), model.Shell("apply_patch <<'EOF'\n" + text + "\nEOF")} {
		conformance.WriteFile(t, c.Path("old"), "one\n")
		conformance.WriteFile(t, c.Path("gone"), "little\n")
		c.Answer(func(ctx context.Context, r approval.Request) approval.Answer {
			c.Answer(conformance.Deny)
			conformance.WriteFile(t, c.Path("old"), "theirs\none\n")
			conformance.WriteFile(t, c.Path("gone"), "a day's work\n")
			return conformance.Allow(ctx, r)
		})
		if c.Play(step); len(c.Asked()) != 2 || read(c.Path("old")) != "theirs\none\n" || !c.Has("gone") || c.Has("sub") {
			t.Fatalf("a denied patch changed files, or was not shown twice: %+v", c.Asked())
		}
		need.Has(t, c.Asked()[1].Diff, "This moves old to sub/new.", " theirs\n-one\n+1\n", "This deletes gone.", "-a day's work\n")
	}
}
