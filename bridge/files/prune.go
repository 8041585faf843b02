package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

// inUse is how long an attachment is safe from Prune, since its message may still be waiting or running.
const inUse = time.Hour

// Prune deletes every chat's attachments that are older than maxAge, then the oldest until the rest fit in maxBytes.
// Zero is no limit. It deletes only files that were saved as attachments, and follows no link to an attachment folder.
func Prune(lincoHome, attachmentsDirName string, maxAge time.Duration, maxBytes int64) error {
	type saved struct {
		fs.FileInfo
		path string
	}
	var all []saved
	var total int64
	dirs, err := fs.Glob(os.DirFS(lincoHome), paths.Chats)
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		dir = filepath.Join(lincoHome, dir, attachmentsDirName)
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if info, err := e.Info(); err == nil && info.Mode().IsRegular() && danger.IsAttachment(e.Name()) {
				all = append(all, saved{info, filepath.Join(dir, e.Name())})
				total += info.Size()
			}
		}
	}
	slices.SortFunc(all, func(a, b saved) int { return a.ModTime().Compare(b.ModTime()) })
	var failures []error
	for _, file := range all {
		age := time.Since(file.ModTime())
		if expired, over := maxAge > 0 && age > maxAge, maxBytes > 0 && total > maxBytes; age < inUse || !expired && !over {
			break
		}
		if err := os.Remove(file.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
			continue
		}
		total -= file.Size()
	}
	return errors.Join(failures...)
}
