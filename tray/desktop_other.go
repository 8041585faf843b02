//go:build windows || darwin

package tray

// Available reports whether there is a desktop to run on.
func Available() bool { return true }

// Diagnose checks what the icon and notifications need from the desktop.
func Diagnose() []Check { return nil }
