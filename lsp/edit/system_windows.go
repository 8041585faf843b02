package edit

import (
	"io/fs"
	"os"
)

// syncFolder has nothing to do: NTFS journals its names, and a folder cannot be flushed.
func syncFolder(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	return dir.Close()
}

// keepOwner has nothing to do: a new file inherits its folder's access list.
func keepOwner(*os.File, fs.FileInfo) {}

// linksBackups is false because a file that is open for reading cannot be flushed.
const linksBackups = false
