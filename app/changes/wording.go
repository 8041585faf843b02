package changes

import (
	"fmt"
	"strings"

	"linco-tray/bridge/checkpoint"
	"linco-tray/bridge/render"
)

// maxNamed is how many files a sentence names.
const maxNamed = 10

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}

// totals words the size of a change: "3 files, +12 −4". more counts the files that have no diff.
func totals(files []checkpoint.File, more int) string {
	var sum checkpoint.File
	for _, f := range files {
		sum.Added, sum.Removed = sum.Added+f.Added, sum.Removed+f.Removed
	}
	return join(count(len(files)+more, "file"), lines(sum))
}

func lines(f checkpoint.File) string {
	if f.Added+f.Removed == 0 {
		return ""
	}
	return fmt.Sprintf("+%d −%d", f.Added, f.Removed)
}

// about is what follows a file's name in a list.
func about(f checkpoint.File, quote func(string) string) string {
	if f.RenamedFrom != "" {
		return "renamed from " + quote(f.RenamedFrom)
	}
	return join(f.Note, lines(f))
}

func join(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + ", " + second
}

func named(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxNamed)] {
		shown = append(shown, render.InlineCode(name))
	}
	if more := len(names) - maxNamed; more > 0 {
		shown = append(shown, fmt.Sprint("and ", more, " more"))
	}
	return strings.Join(shown, ", ")
}

func namesOf(changes []checkpoint.Change) (names []string) {
	for _, c := range changes {
		names = append(names, c.Name)
	}
	return names
}
