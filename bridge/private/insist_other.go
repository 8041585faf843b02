//go:build !windows

package private

// Insist runs an operation on a file. Only on Windows does another process get in its way.
func Insist(operation func() error) error { return operation() }
