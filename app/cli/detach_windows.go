package cli

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detached frees a child from this console and its Ctrl+C. It gets a hidden console of its own, because without
// one each program that it starts would open a window.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
