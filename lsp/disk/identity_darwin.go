package disk

import (
	"io/fs"
	"syscall"
	"time"
)

func lineage(info fs.FileInfo) (inode uint64, changed time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctimespec.Unix())
}
