package proc

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
)

// Open shows a web address or a folder on the desktop. What opens it is the user's, and outlives us.
// Anything else is refused, because the desktop would run a program that it was asked to open.
func Open(target string) error {
	if u, err := url.Parse(target); err != nil || u.Scheme != "http" && u.Scheme != "https" {
		if info, err := os.Stat(target); err != nil || !info.IsDir() || !filepath.IsAbs(target) {
			return fmt.Errorf("%s is neither a web address nor the full path of a folder", target)
		}
	}
	// The address may hold a token, so the error leaves it out.
	if err := openOnDesktop(target); err != nil {
		return fmt.Errorf("the desktop could not open it: %w", err)
	}
	return nil
}
