//go:build !linux && !darwin

package checkpoint

import "io/fs"

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), info.ModTime().UnixNano(), info.Mode()}
}
