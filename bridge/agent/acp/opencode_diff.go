package acp

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/preview"
	"linco-tray/bridge/paths"
)

const byteOrderMark = "\ufeff"

// openCodeProposal works out what OpenCode will write. It settles that before it asks, and writes it whatever becomes
// of the file. Its diff leaves out line endings, the byte order mark and the indentation that all lines share. So the
// text comes from the tool's arguments, and counts only if it agrees with that diff.
func openCodeProposal(dir string, request, arguments gjson.Result) proposal {
	files := request.Get("files").Array() // of a patch
	if len(files) == 0 && request.Get("diff").Exists() {
		files = []gjson.Result{request}
	}
	var writes []preview.Write
	var theirs string
	for _, file := range files {
		path, diff := cmp.Or(file.Get("filePath").Str, file.Get("filepath").Str), cmp.Or(file.Get("patch").Str, file.Get("diff").Str)
		w := preview.Write{Path: cmp.Or(file.Get("movePath").Str, path), MovedFrom: path, Delete: file.Get("type").Str == "delete"}
		_, hunks, _ := strings.Cut(diff, "\n@@")
		theirs += "Shown without line endings and shared indentation.\n--- " + paths.Shown(path, dir) + "\n+++ " + paths.Shown(w.Path, dir) + "\n@@" + hunks
		before, err := preview.ReadText(dir, path)
		ok := w.Delete
		if file.Get("type").Str == "add" {
			before, err = "", nil
		}
		if !ok && (err == nil || errors.Is(err, fs.ErrNotExist)) {
			w.Text, ok = openCodeText(before, parseHunks(diff), arguments)
		}
		if ok {
			writes = append(writes, w)
		}
	}
	if len(writes) < len(files) {
		writes = nil
	}
	return proposal{theirs, func() []preview.Write { return writes }}
}

// openCodeText is what the tools write, edit and apply_patch make of one file.
func openCodeText(file string, diff trimmedDiff, arguments gjson.Result) (after string, ok bool) {
	before, marked := strings.CutPrefix(string([]rune(file)), byteOrderMark) // it replaces what is not UTF-8
	old, replacement := arguments.Get("oldString").Str, cmp.Or(arguments.Get("content").Str, arguments.Get("newString").Str)
	switch {
	case arguments.Get("patchText").Exists():
		after, ok = diff.restore(before, patchLines(arguments.Get("patchText").Str))
	case old == "":
		after = replacement
		ok = arguments.Exists() && diff.leadsTo(before, strings.TrimPrefix(after, byteOrderMark))
	default:
		endings := withLF
		if strings.Contains(before, "\r\n") {
			endings = withCRLF
		}
		old, replacement = endings(old), endings(replacement)
		all := arguments.Get("replaceAll").Bool()
		for match := range mayMatch(before, old, replacement, diff) {
			if count := strings.Count(before, match); match != "" && (count == 1 || all && count > 0) {
				after = replaceLikeJavaScript(before, match, replacement, all)
				if ok = diff.leadsTo(withLF(before), withLF(strings.TrimPrefix(after, byteOrderMark))); ok {
					break
				}
			}
		}
	}
	if marked && !strings.HasPrefix(after, byteOrderMark) {
		after = byteOrderMark + after
	}
	return after, ok
}

// mayMatch lists what OpenCode may have taken for old, in the order in which it prefers them: that very text,
// whole lines where its diff begins, and the same words with other spaces.
func mayMatch(text, old, replacement string, diff trimmedDiff) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(old) {
			return
		}
		lines := strings.Split(text, "\n")
		first, growth := diff.extent()
		oldSize := strings.Count(strings.TrimSuffix(old, "\n"), "\n") + 1
		for _, size := range slices.Compact([]int{oldSize, strings.Count(replacement, "\n") + 1 - growth}) {
			for start := max(0, first-size); size > 0 && start <= first+1 && start+size <= len(lines); start++ {
				if !yield(strings.Join(lines[start:start+size], "\n")) {
					return
				}
			}
		}
		words := strings.Fields(regexp.QuoteMeta(old))
		if pattern, err := regexp.Compile(strings.Join(words, `\s+`)); err == nil && len(words) > 0 {
			for _, match := range pattern.FindAllString(text, 100) {
				if !yield(match) {
					return
				}
			}
		}
	}
}

// replaceLikeJavaScript expands $$, $&, $` and $' when it replaces all matches, because OpenCode then does.
func replaceLikeJavaScript(text, match, replacement string, all bool) string {
	if !all || !strings.Contains(replacement, "$") {
		return strings.ReplaceAll(text, match, replacement)
	}
	var out strings.Builder
	done := 0
	for at := strings.Index(text, match); at >= 0; at = strings.Index(text[done:], match) {
		start, end := done+at, done+at+len(match)
		out.WriteString(text[done:start] + strings.NewReplacer("$$", "$", "$&", match, "$`", text[:start], "$'", text[end:]).Replace(replacement))
		done = end
	}
	return out.String() + text[done:]
}

// patchLines returns the lines that a patch may put into a file. Those that it keeps count too, since they replace
// the lines that they match loosely.
func patchLines(patch string) (lines []string) {
	for line := range strings.Lines(patch) {
		if line[0] == '+' || line[0] == ' ' {
			lines = append(lines, line[1:])
		}
	}
	return append(lines, "\n")
}
