//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"syscall"
)

// needsPrivilege reports whether a path lies in another user's private folder. Only root sees it, and a sandbox has
// none of root's privileges: neither can a command reach it, nor can bubblewrap mount over it.
func needsPrivilege(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o011 == 0 && int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
			return true
		}
	}
	return false
}
