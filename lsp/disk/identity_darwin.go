package disk

import (
	"io/fs"
	"syscall"
)

func identity(info fs.FileInfo) uint64 {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino<<32 ^ uint64(stat.Ctimespec.Nano())
}
