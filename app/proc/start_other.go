//go:build !linux

package proc

// awaitExit leaves the waiting to cmd.Wait.
func awaitExit(int) {}
