package preview

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/aymanbagabas/go-udiff"

	"linco-tray/bridge/paths"
)

// Write is what an agent will leave of one file, whatever that holds by then.
type Write struct {
	Path, Text string
	MovedFrom  string // a file that goes away, and that this one continues
	Delete     bool
}

// Diffs shows what the writes would change of the files as they are now, for the project in dir.
func Diffs(dir string, writes []Write) (diff string) {
	for _, w := range writes {
		diff += w.diff(dir)
	}
	return diff
}

func (w Write) diff(dir string) string {
	name := paths.Shown(w.Path, dir)
	switch {
	case w.Delete:
		before, _ := ReadText(dir, w.Path)
		return "This deletes " + name + ".\n" + Diff(name, before, "")
	case w.MovedFrom != "" && w.MovedFrom != w.Path:
		source, also := paths.Shown(w.MovedFrom, dir), ""
		if _, err := os.Lstat(w.Path); !errors.Is(err, fs.ErrNotExist) {
			also = ", and replaces the file that is there"
		}
		before, _ := ReadText(dir, w.MovedFrom)
		return fmt.Sprintf("This moves %s to %s%s.\n%s", source, name, also, udiff.Unified(source, name, before, w.Text))
	}
	return cmp.Or(WriteDiff(dir, w.Path, w.Text), "This writes "+name+", and changes no text.\n")
}
