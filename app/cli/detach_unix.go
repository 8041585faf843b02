//go:build unix

package cli

import "syscall"

// detached frees a child from this terminal and its signals.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
