//go:build !linux && !darwin

package checkpoint

import "io/fs"

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), info.ModTime().UnixNano(), info.Mode()}
}

// hasChangeTimes is false where a copy keeps the time of its original, and so looks old.
const hasChangeTimes = false
