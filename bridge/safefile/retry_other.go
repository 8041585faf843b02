//go:build !windows

package safefile

// RetryWhileHeld runs an operation on a file. Only on Windows does another process get in its way.
func RetryWhileHeld(operation func() error) error { return operation() }
