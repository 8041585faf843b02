package claude

import (
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/preview"
)

const byteOrderMark = "\ufeff"

// editDiff shows what Write or Edit would make of the file. It is empty for other tools.
// A seeded test holds it against what the real Claude Code writes.
func (p place) editDiff(tool string, input gjson.Result) string {
	path := p.pathOf(input)
	old, replacement, all := input.Get("old_string").Str, input.Get("new_string").Str, input.Get("replace_all").Bool()
	switch {
	case tool == "Write":
		replacement = input.Get("content").Str
	case tool != "Edit":
		return ""
	}
	diff, ok := preview.EditDiff(p.dir, path, func(before string) (string, bool) {
		text, marked := strings.CutPrefix(before, byteOrderMark)
		after, ok := replacement, true
		if old != "" {
			after, ok = applyEdit(text, old, replacement, all)
		}
		if marked && !strings.HasPrefix(after, byteOrderMark) {
			after = byteOrderMark + after
		}
		return after, ok
	})
	switch {
	case ok:
		return diff
	case old == "":
		return preview.WriteDiff(p.dir, path, replacement)
	}
	return preview.PieceDiff(p.dir, path, old, replacement, all)
}

// applyEdit replaces the first match of old, or all. Line endings and the style of quotes do not count in matching.
func applyEdit(before, old, replacement string, all bool) (after string, found bool) {
	text := strings.ReplaceAll(before, "\r\n", "\n")
	if !strings.Contains(text, old) {
		plain := straighten(text)
		at := strings.Index(plain, straighten(old))
		if at < 0 {
			return "", false
		}
		start := utf8.RuneCountInString(plain[:at])
		old = string([]rune(text)[start : start+utf8.RuneCountInString(old)])
		replacement = curlLike(old, replacement)
	}
	if replacement == "" && !strings.HasSuffix(old, "\n") && strings.Contains(text, old+"\n") {
		old += "\n" // a deletion at the end of a line takes the line break too
	}
	count := 1
	if all {
		count = -1
	}
	return restoreEndings(before, text, strings.Replace(text, old, strings.ReplaceAll(replacement, "\r\n", "\n"), count)), true
}

// restoreEndings makes the change from plain to edited in the file as it is. Lines that stay keep their endings.
// New ones end in CRLF if most of the file does, and also the lines that they replace.
func restoreEndings(file, plain, edited string) string {
	mostlyCRLF := strings.Count(file, "\r\n") > strings.Count(file, "\n")/2
	var out strings.Builder
	done := 0
	for _, change := range udiff.Lines(plain, edited) {
		start := withReturns(file, change.Start-done)
		end := start + withReturns(file[start:], change.End-change.Start)
		if replaced := file[start:end]; mostlyCRLF && strings.Count(replaced, "\r\n") == strings.Count(replaced, "\n") {
			change.New = strings.ReplaceAll(change.New, "\n", "\r\n")
		}
		out.WriteString(file[:start] + change.New)
		file, done = file[end:], change.End
	}
	return out.String() + file
}

// withReturns turns an offset that counts CRLF as one byte into an offset in the text as it is.
func withReturns(text string, offset int) int {
	at := 0
	for ; offset > 0; offset-- {
		if at++; strings.HasPrefix(text[at-1:], "\r\n") {
			at++
		}
	}
	return at
}

var straighten = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`).Replace

// curlLike gives the replacement curly quotes of the kinds that the replaced text has.
func curlLike(replaced, replacement string) string {
	double, single := strings.ContainsAny(replaced, "“”"), strings.ContainsAny(replaced, "‘’")
	runes := []rune(replacement)
	for i, r := range runes {
		opens := i == 0 || strings.ContainsRune(" \t\n\r([{—–", runes[i-1])
		switch {
		case r == '"' && double && opens:
			runes[i] = '“'
		case r == '"' && double:
			runes[i] = '”'
		case r == '\'' && single && opens:
			runes[i] = '‘'
		case r == '\'' && single:
			runes[i] = '’'
		}
	}
	return string(runes)
}
