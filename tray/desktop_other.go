//go:build windows || darwin

package tray

import (
	"os"
	"runtime"
)

// Available reports whether there is a desktop to run on.
func Available() bool { return hasIcon && os.Getenv("SSH_CONNECTION") == "" }

// Diagnose checks what the icon and notifications need from the desktop.
func Diagnose() []Check {
	if !hasIcon {
		return []Check{{Name: "panel", Detail: "This build has no menu bar icon.", Fix: "Build with CGO_ENABLED=1, as `make build` does."}}
	}
	if !Available() {
		return []Check{{Name: "panel", Detail: "An SSH session has no desktop.", Fix: withoutDesktop}}
	}
	return []Check{{Name: "panel", OK: true, Detail: "The system shows tray icons."}, notificationsCheck()}
}

func prepare() (style menuStyle, atomically func(draw func()), err error) {
	if style = macStyle; runtime.GOOS == "windows" {
		style = windowsStyle
	}
	return style, func(draw func()) { draw() }, nil
}

func hasPanel() bool { return true }
