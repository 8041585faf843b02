//go:build !linux && !darwin

package disk

import "io/fs"

func identity(fs.FileInfo) uint64 { return 0 }
