//go:build !linux && !darwin

package linco

import "os"

func wakeSource() *os.File { return nil }

func awaitWake(*os.File) bool { return false }
