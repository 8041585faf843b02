package edit

import (
	"os"

	"golang.org/x/sys/unix"
)

// beginFlush has the system find room for a file and start writing it. Otherwise each Sync waits for that by itself.
func beginFlush(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
