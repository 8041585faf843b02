package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// macOS uses Apple's own tools, so it runs only on a Mac.
func (r *release) macOS(t target, program string) error {
	const bundle = "Linco Tray.app"
	plist, err := os.ReadFile("packaging/macos/Info.plist")
	if err != nil {
		return err
	}
	numbers, _, _ := strings.Cut(r.version, "-") // Apple allows no more
	dir, err := r.lay(
		member{name: bundle + "/Contents/Info.plist", mode: 0o644, data: bytes.ReplaceAll(plist, []byte("@VERSION@"), []byte(numbers))},
		member{name: bundle + "/Contents/MacOS/" + name, mode: 0o755, from: program},
		member{name: "app.iconset/icon_32x32@2x.png", mode: 0o644, from: "icons/app-64.png"},
		member{name: "app.iconset/icon_256x256.png", mode: 0o644, from: "icons/app-256.png"},
		member{name: "app.iconset/icon_512x512.png", mode: 0o644, from: "icons/app-512.png"},
		member{name: "app.iconset/icon_512x512@2x.png", mode: 0o644, from: "icons/app-1024.png"})
	if err != nil {
		return err
	}
	app := filepath.Join(dir, bundle)
	resources := filepath.Join(app, "Contents", "Resources")
	if err := os.Mkdir(resources, 0o755); err != nil {
		return err
	}
	for _, argv := range [][]string{
		{"iconutil", "--convert", "icns", "--output", filepath.Join(resources, "app.icns"), filepath.Join(dir, "app.iconset")},
		{"codesign", "--force", "--sign", "-", app},
		{"ditto", "-c", "-k", "--keepParent", app, r.download(t, ".zip")},
	} {
		if err := run(exec.Command(argv[0], argv[1:]...)); err != nil {
			return err
		}
	}
	return nil
}
