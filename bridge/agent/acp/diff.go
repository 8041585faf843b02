package acp

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/paths"
)

// proposal is an edit that an agent asks to make.
type proposal struct {
	// diff is the agent's own account of it.
	diff string
	// writes says what it would write to the files as they are now. It returns nil if the edit no longer applies,
	// or if we cannot tell: the protocol does not say whether an agent applies an edit anew or writes what it showed.
	writes func() []preview.Write
}

// propose reads the edit in a request, if there is one.
func (a *approver) propose(call, content, arguments gjson.Result) proposal {
	switch a.cfg.Name {
	case "opencode":
		return openCodeProposal(a.opts.Dir, call.Get("rawInput"), arguments)
	case "gemini":
		if d := content.Get(`#(type=="diff")`); d.Exists() {
			whole := strings.HasPrefix(call.Get("title").Str, "Writing to ")
			return proposal{diffOf(a.opts.Dir, content), func() []preview.Write { return geminiWrites(a.opts.Dir, d, whole) }}
		}
	}
	return proposal{diffOf(a.opts.Dir, content), func() []preview.Write { return newFiles(a.opts.Dir, content) }}
}

// newFiles reads diffs that have no old text. The protocol means a new file by that, but agents say the same
// when they write over one. It returns nil if any diff is of another kind.
func newFiles(dir string, content gjson.Result) (writes []preview.Write) {
	for _, d := range content.Get(`#(type=="diff")#`).Array() {
		if d.Get("oldText").Type != gjson.Null {
			return nil
		}
		writes = append(writes, preview.Write{Path: workspace.Abs(dir, d.Get("path").Str), Text: d.Get("newText").Str})
	}
	return writes
}

// diffOf joins the diffs among a step's content.
func diffOf(dir string, content gjson.Result) (diff string) {
	for _, d := range content.Get(`#(type=="diff")#`).Array() {
		diff += preview.Diff(paths.Shown(d.Get("path").Str, dir), d.Get("oldText").Str, d.Get("newText").Str)
	}
	return diff
}

func withLF(text string) string   { return strings.ReplaceAll(text, "\r\n", "\n") }
func withCRLF(text string) string { return strings.ReplaceAll(withLF(text), "\n", "\r\n") }

// geminiWrites follows Gemini CLI, which applies an edit anew when it is approved. It does not tell us the text that it
// looks for, so the change is merged into the file as it is now, and approvedWrites holds the result against that.
func geminiWrites(dir string, diff gjson.Result, whole bool) []preview.Write {
	path, after := diff.Get("path").Str, diff.Get("newText").Str
	now, err := preview.ReadText(dir, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if before := withLF(diff.Get("oldText").Str); !whole && withLF(now) != before {
		if before == "" || err != nil || !paths.Inside(path, dir) { // it writes outside the project without us
			return nil
		}
		edits, ok := udiff.Merge(udiff.Lines(before, withLF(now)), udiff.Lines(before, after))
		if after, err = udiff.Apply(before, edits); !ok || err != nil || after == withLF(now) {
			return nil
		}
	}
	if strings.Contains(now, "\r\n") || now == "" && runtime.GOOS == "windows" {
		after = withCRLF(after)
	}
	return []preview.Write{{Path: path, Text: after}}
}

// approvedWrites writes the files of an agent that hands that job to us, so that it writes just what was approved.
type approvedWrites struct {
	texts sync.Map // by path
}

func (a *approvedWrites) note(writes []preview.Write) {
	for _, w := range writes {
		a.texts.Store(w.Path, w.Text)
	}
}

// write asks again if the text is not what was approved. A file about which the agent did not ask is one that the
// user's own rules let it write.
func (a *approvedWrites) write(ctx context.Context, host agent.Host, dir, path, text string) error {
	if approved, asked := a.texts.LoadAndDelete(path); asked && approved != text {
		answer := preview.Edit{Dir: dir, Paths: []string{path}, Shown: 1}.Ask(ctx, host, func() approval.Request {
			return approval.Request{Kind: approval.Permission, Tool: "Edit", Paths: []string{path}, Diff: preview.WriteDiff(dir, path, text)}
		})
		if !answer.Allowed() {
			return errors.New("the user did not approve this edit")
		}
	}
	return os.WriteFile(path, []byte(text), 0o666) //nolint:gosec // a project's file, which the umask narrows as for any editor
}
