// Package edit turns a server's proposal into changes on disk: checked in full first, then made all or not at all.
package edit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

// The limits of one plan.
const (
	maxFiles       = 5000
	maxEdits       = 100_000
	maxNewText     = 16 << 20
	maxResultBytes = 6 << 20
	maxTotalBytes  = 256 << 20
)

// Source is a server's view of the files.
type Source interface {
	Read(path string) (protocol.Text, error)
	// Version is that of an open document, and 0 for any other.
	Version(path string) int
}

// Plan is a checked set of edits to files with known content. It holds none of that content.
type Plan struct {
	Workspace string
	Files     []File // by path; only those that change
}

// File is a plan's part for one file.
type File struct {
	Path     string // absolute and real
	Name     string // relative to the workspace
	Old, New string // the SHA-256 of its content
	Edits    []udiff.Edit
}

func refuse(format string, args ...any) error {
	return fault.New(fault.InvalidFile, "The server's edit was refused, and nothing was written: "+format+".", args...)
}

func hash(content string) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}

// NewPlan checks a proposal against the files as they are. If word is given, every edit must touch it.
func NewPlan(workspace string, proposal protocol.WorkspaceEdit, source Source, word string) (*Plan, error) {
	changes := proposal.DocumentChanges
	switch {
	case len(proposal.Changes) > 0 && len(changes) > 0:
		return nil, refuse("it holds two lists of changes")
	case len(proposal.ChangeAnnotations) > 0:
		return nil, refuse("it has annotations")
	case len(proposal.Changes)+len(changes) > maxFiles:
		return nil, refuse("it touches more than %d files", maxFiles)
	}
	for uri, edits := range proposal.Changes {
		change := protocol.DocumentChange{Edits: edits}
		change.TextDocument.URI = uri
		changes = append(changes, change)
	}
	plan, seen := &Plan{Workspace: workspace}, map[string]bool{}
	edits, newText, total := 0, 0, 0
	for _, change := range changes {
		if change.Kind != "" {
			return nil, refuse("it creates, renames or deletes a file")
		}
		file, err := locate(workspace, change.TextDocument.URI)
		if err != nil {
			return nil, err
		}
		if seen[file.Path] {
			return nil, refuse("it names %s twice", file.Name)
		}
		seen[file.Path] = true
		// For an unopened file servers send null or 0, and the hash of its content stands in.
		if sent, open := change.TextDocument.Version, source.Version(file.Path); sent != nil && open != 0 && *sent != open {
			return nil, refuse("it was made for another version of %s", file.Name)
		}
		for _, e := range change.Edits {
			edits, newText = edits+1, newText+len(e.NewText)
		}
		if edits > maxEdits || newText > maxNewText {
			return nil, refuse("it has more than %d edits or 16 MiB of new text", maxEdits)
		}
		text, err := source.Read(file.Path)
		if err != nil {
			return nil, err
		}
		if file.Edits, err = place(text, change.Edits, word); err != nil {
			return nil, refuse("in %s, %v", file.Name, err)
		}
		result := file.Apply(text.Raw)
		if total += len(result); len(result) > maxResultBytes || total > maxTotalBytes {
			return nil, refuse("its result is over 6 MiB for a file or 256 MiB in all")
		}
		if file.Old, file.New = hash(text.Raw), hash(result); file.Old != file.New {
			plan.Files = append(plan.Files, file)
		}
	}
	slices.SortFunc(plan.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return plan, nil
}

func locate(workspace, uri string) (File, error) {
	path, local := protocol.Path(uri)
	name, inside := disk.Rel(workspace, path)
	switch {
	case !local || !inside:
		return File{}, refuse("it reaches outside the workspace")
	case disk.Real(path) != path:
		return File{}, refuse("it goes through a symbolic link")
	case slices.ContainsFunc(strings.Split(strings.ToLower(name), "/"), func(part string) bool {
		return slices.Contains([]string{".git", ".hg", ".svn", "node_modules", "site-packages"}, part)
	}):
		return File{}, refuse("it changes an installed package or version control's own files")
	}
	return File{Path: path, Name: name}, nil
}

// place converts edits to ordered byte spans, and gives their new text the file's own line ends.
func place(text protocol.Text, edits []protocol.TextEdit, word string) ([]udiff.Edit, error) {
	if !utf8.ValidString(text.Raw) {
		return nil, errors.New("the content is not UTF-8")
	}
	lineEnds := strings.NewReplacer("\r\n", "\n")
	if first, _, found := strings.Cut(text.Raw, "\n"); found && strings.HasSuffix(first, "\r") {
		lineEnds = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
	}
	spans := make([]udiff.Edit, 0, len(edits))
	for _, e := range edits {
		start, startOK := text.Offset(e.Range.Start)
		end, endOK := text.Offset(e.Range.End)
		switch {
		case e.AnnotationID != "":
			return nil, errors.New("an edit has an annotation")
		case !startOK || !endOK || end < start:
			return nil, fmt.Errorf("line %d has no such position", e.Range.Start.Line+1)
		case !touches(text, start, end, word):
			return nil, fmt.Errorf("line %d does not hold the name where the server says", e.Range.Start.Line+1)
		}
		if start == 0 && strings.HasPrefix(text.Raw, protocol.BOM) { // the mark stays, and stays first
			start, end, e.NewText = len(protocol.BOM), max(end, len(protocol.BOM)), strings.TrimPrefix(e.NewText, protocol.BOM)
		}
		spans = append(spans, udiff.Edit{Start: start, End: end, New: lineEnds.Replace(e.NewText)})
	}
	udiff.SortEdits(spans)
	for i := 1; i < len(spans); i++ {
		if a, b := spans[i-1], spans[i]; b.Start < a.End || a.Start == b.End {
			return nil, fmt.Errorf("two edits overlap on line %d", text.Position(b.Start).Line+1)
		}
	}
	return spans, nil
}

// touches reports whether a span meets the word. An insertion, such as an import's new alias, need only share its line.
func touches(text protocol.Text, start, end int, word string) bool {
	return strings.Contains(protocol.Widen(text.Raw, start, end), word) ||
		start == end && strings.Contains(text.Line(text.Position(start).Line), word)
}

// Apply returns the new content, given the content that the edits were placed in.
func (f File) Apply(old string) string {
	result, _ := udiff.Apply(old, f.Edits)
	return result
}

// Stale is the error for a file that is no longer what a plan was made for.
func Stale(name string) error {
	return fault.New(fault.InvalidFile, "file_changed. %s changed after the preview, and nothing was written. Ask for a new preview.", name)
}

// content returns the file's content, if it is still what the plan was made for.
func (f File) content() (string, error) {
	old, err := disk.Read(f.Path)
	if err != nil || hash(old) != f.Old || disk.Real(f.Path) != f.Path {
		return "", Stale(f.Name)
	}
	return old, nil
}

// Diff returns the plan as a unified diff.
func (p *Plan) Diff() (string, error) {
	var diff strings.Builder
	for _, f := range p.Files {
		old, err := f.content()
		if err != nil {
			return "", err
		}
		diff.WriteString(udiff.Unified("a/"+f.Name, "b/"+f.Name, old, f.Apply(old)))
	}
	return diff.String(), nil
}

// Hash identifies what the plan does, and to which content.
func (p *Plan) Hash() string {
	var all strings.Builder
	for _, f := range p.Files {
		all.WriteString(f.Name + "\x00" + f.Old + f.New)
	}
	return hash(all.String())
}

// Paths lists the files that change.
func (p *Plan) Paths() (paths []string) {
	for _, f := range p.Files {
		paths = append(paths, f.Path)
	}
	return paths
}

// EditCount counts the edits in all files.
func (p *Plan) EditCount() (n int) {
	for _, f := range p.Files {
		n += len(f.Edits)
	}
	return n
}

// Amend adds edits to a file whose content is old. They replace any of the plan's own that they meet.
func (p *Plan) Amend(path, old string, edits []udiff.Edit) error {
	file, err := locate(p.Workspace, protocol.URI(path))
	if err != nil {
		return err
	}
	if !utf8.ValidString(old) {
		return refuse("%s is not UTF-8", file.Name)
	}
	file.Old, file.Edits = hash(old), slices.Clone(edits)
	udiff.SortEdits(file.Edits)
	i, planned := p.find(path)
	if !planned {
		p.Files = slices.Insert(p.Files, i, File{Old: file.Old})
	}
	if p.Files[i].Old != file.Old {
		return Stale(file.Name)
	}
	kept := slices.DeleteFunc(slices.Clone(p.Files[i].Edits), func(e udiff.Edit) bool {
		_, replaced := meeting(file.Edits, e.Start, e.End)
		return replaced
	})
	file.Edits = append(file.Edits, kept...)
	udiff.SortEdits(file.Edits)
	file.New = hash(file.Apply(old))
	if p.Files[i] = file; len(p.Files) > maxFiles || p.EditCount() > maxEdits {
		return refuse("it has more than %d files or %d edits", maxFiles, maxEdits)
	}
	return nil
}

func (p *Plan) find(path string) (int, bool) {
	return slices.BinarySearchFunc(p.Files, path, func(f File, path string) int { return cmp.Compare(f.Path, path) })
}

// EditAt returns the first edit that meets a span of a file's old content.
func (p *Plan) EditAt(path string, start, end int) (udiff.Edit, bool) {
	if i, found := p.find(path); found {
		return meeting(p.Files[i].Edits, start, end)
	}
	return udiff.Edit{}, false
}

func meeting(edits []udiff.Edit, start, end int) (udiff.Edit, bool) {
	next := sort.Search(len(edits), func(i int) bool { return edits[i].End >= start })
	if next < len(edits) && edits[next].Start <= end {
		return edits[next], true
	}
	return udiff.Edit{}, false
}
