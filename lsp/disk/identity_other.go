//go:build !linux && !darwin

package disk

import (
	"io/fs"
	"time"
)

func lineage(fs.FileInfo) (inode uint64, changed time.Time) { return 0, time.Unix(0, 0) }
