//go:build unix

package stdio

import (
	"os"

	"golang.org/x/sys/unix"
)

// duplicate returns another descriptor of a non-blocking file, or -1.
func duplicate(f *os.File) int {
	copied := -1
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { copied, _ = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	}
	return copied
}

// readNow returns -1 if there is nothing to read yet.
func readNow(fd int, b []byte) int {
	n, _ := unix.Read(fd, b)
	return n
}
