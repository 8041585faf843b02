package codex

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/paths"
)

// patch is one in Codex's own format, with the folder that its names are relative to.
type patch struct{ text, dir string }

// patches works out what a patch would write. Codex applies one anew when it is approved, but its request holds only
// the diff of that moment. So we take the patch itself from the hook, and have Codex apply it to copies of the files.
type patches struct {
	program stdio.Program
	scratch string   // a private folder
	byItem  sync.Map // of patch
}

// note keeps the patch that a step holds, if it has one. A shell command may hold one too.
func (p *patches) note(item, text, dir string) {
	const begin, end = "*** Begin Patch", "*** End Patch"
	if from, to := strings.Index(text, begin), strings.LastIndex(text, end); 0 <= from && from < to {
		p.byItem.Store(item, patch{text[from : to+len(end)], dir})
	}
}

// diff shows what the item's patch would do to the files as they are now. It reports false if the patch does not
// apply, or is not known.
func (p *patches) diff(ctx context.Context, item gjson.Result, project string) (string, bool) {
	var results map[string]string
	if item.Get(`changes.#(kind.type=="update")`).Exists() {
		noted, ok := p.byItem.Load(item.Get("id").Str)
		if !ok {
			return "", false
		}
		var err error
		if results, err = p.applyToCopies(ctx, noted.(patch), changed(item), project); err != nil {
			return "", false
		}
	}
	var writes []preview.Write
	for _, change := range item.Get("changes").Array() {
		file, kind := change.Get("path").Str, change.Get("kind.type").Str
		w := preview.Write{Path: cmp.Or(change.Get("kind.move_path").Str, file), MovedFrom: file, Text: change.Get("diff").Str, Delete: kind == "delete"}
		if kind == "update" {
			w.Text = results[w.Path]
		}
		writes = append(writes, w)
	}
	return preview.Diffs(project, writes), true
}

// applyToCopies returns the text that each of the files would have.
func (p *patches) applyToCopies(ctx context.Context, original patch, files []string, project string) (map[string]string, error) {
	understood := true
	text := original.renamed(func(path string) string {
		understood = understood && slices.Contains(files, path)
		return strconv.Itoa(slices.Index(files, path))
	})
	// A heading of a kind that we do not know might still name a real file.
	for line := range strings.Lines(original.text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "*** ") && len(workspace.PatchPaths(line, original.dir)) == 0 {
			understood = understood && slices.Contains([]string{"*** Begin Patch", "*** End Patch", "*** End of File"}, line)
		}
	}
	if !understood {
		return nil, errors.New("the patch names other files than its request")
	}
	program := p.program
	err := os.MkdirAll(p.scratch, 0o700)
	if err == nil {
		program.Dir, err = os.MkdirTemp(p.scratch, "patch")
	}
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(program.Dir)
	copyOf := func(file string) string { return filepath.Join(program.Dir, strconv.Itoa(slices.Index(files, file))) }
	for _, file := range files {
		before, err := preview.ReadText(project, file)
		if err == nil {
			err = os.WriteFile(copyOf(file), []byte(before), 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if _, err := program.Output(ctx, "--codex-run-as-apply-patch", text); err != nil {
		return nil, err
	}
	results := map[string]string{}
	for _, file := range files {
		after, err := os.ReadFile(copyOf(file))
		if results[file] = string(after); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return results, nil
}

// renamed returns the patch with another name for each file, which rename gets as an absolute path.
func (p patch) renamed(rename func(path string) string) string {
	var out strings.Builder
	for line := range strings.Lines(p.text) {
		if named := workspace.PatchPaths(line, p.dir); len(named) > 0 {
			heading, _, _ := strings.Cut(line, ": ")
			line = heading + ": " + rename(named[0]) + "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// shown is the patch for a person, where its diff cannot be had.
func (p patch) shown() string {
	return strings.TrimSuffix(p.renamed(func(path string) string { return paths.Shown(path, p.dir) }), "\n")
}
