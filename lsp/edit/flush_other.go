//go:build !linux

package edit

import "os"

func beginFlush(*os.File) {}
