package checkpoint

import (
	"io/fs"
	"syscall"
)

// stampOf includes the time of the last change of any kind, which no program can set back.
func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), info.Sys().(*syscall.Stat_t).Ctim.Nano(), info.Mode()}
}

const hasChangeTimes = true
