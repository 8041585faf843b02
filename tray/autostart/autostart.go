// Package autostart starts the app at login: an XDG autostart entry, a macOS LaunchAgent or the Windows Run key.
//
// The usual library, github.com/emersion/go-autostart, needs cgo on Windows, and writes broken entries for paths
// with % or & and after on, off, on.
package autostart

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

const name = "linco-tray"

// Enable makes the next login run exe, an absolute path, with args. It replaces an earlier entry.
func Enable(exe string, args ...string) error {
	if !filepath.IsAbs(exe) {
		return fmt.Errorf("Cannot start %q at login. Give the program's absolute path.", exe)
	}
	argv := append([]string{exe}, args...)
	for _, arg := range argv {
		if !utf8.ValidString(arg) || strings.ContainsFunc(arg, unicode.IsControl) {
			return fmt.Errorf("Cannot start at login, because %q is not plain text. Move the program to another folder.", arg)
		}
	}
	if err := enable(argv); err != nil {
		return fmt.Errorf("Cannot turn on start at login: %w", err)
	}
	return nil
}

// Disable removes the entry. It succeeds when there is none.
func Disable() error {
	if err := disable(); err != nil {
		return fmt.Errorf("Cannot turn off start at login: %w", err)
	}
	return nil
}

// Enabled reports whether there is an entry that has not been switched off.
func Enabled() bool { return enabled() }
