//go:build unix

package edit

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// syncFolder makes the names in a folder that was just opened survive a power cut.
func syncFolder(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems cannot.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// keepOwner gives a file another's owner and group, as far as this user may.
func keepOwner(file *os.File, like fs.FileInfo) {
	stat := like.Sys().(*syscall.Stat_t)
	if file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
}

const linksBackups = true
