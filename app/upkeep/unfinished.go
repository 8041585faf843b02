package upkeep

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"linco-tray/bridge/paths"
	"linco-tray/bridge/safefile"
)

// RemoveUnfinished removes what killed runs have left of their writes to the settings and the chats' records.
// A recent file stays, since a command may be writing it now.
func RemoveUnfinished(home string) {
	for _, folders := range []string{"", "*/", paths.Chats + "/"} {
		hidden, _ := fs.Glob(os.DirFS(home), folders+".*")
		for _, name := range hidden {
			path := filepath.Join(home, name)
			if info, err := os.Lstat(path); err == nil && safefile.IsUnfinished(info.Name()) && info.Mode().IsRegular() && time.Since(info.ModTime()) > time.Minute {
				_ = os.Remove(path) // or else at the next start
			}
		}
	}
}
