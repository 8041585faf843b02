// Package update replaces this program with another release.
//
// A release is an npm package that holds the program for one platform. The registry is trusted only to say what
// exists. What runs is decided by a minisign signature over the program, whose trusted comment names the version and
// the platform, made with the key that this build was given. So each release names the key for the next.
//
// A new build runs on trial from a folder beside the program, and takes the program's place only once it has come up.
// Whenever an update is cut off, the usual path therefore holds a build that has worked here.
package update

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"linco-tray/app/version"
)

// A release sets these with -ldflags -X. They are empty in a source build.
var registry, packageName, publicKey string

// Kind says how a copy was installed.
type Kind string

// The kinds.
const (
	FromSource Kind = "source"
	Archive    Kind = "archive"
	NPM        Kind = "npm"
	System     Kind = "system" // the system's package manager owns it
	Bundle     Kind = "bundle" // the macOS app as it is downloaded, whose signature is not ours to replace
)

// Copy is an installed program.
type Copy struct {
	Path, Version string
	Kind          Kind
	Source        Source
	// Allowed lets a source build update itself.
	Allowed bool
}

// Running describes this program.
func Running() Copy {
	c := Copy{Version: version.Version, Source: Source{cmp.Or(variable("LINCO_UPDATE_REGISTRY"), registry), packageName, publicKey}}
	// A mirror may replace a release's registry, but nothing replaces its key.
	if publicKey == "" {
		c.Source.Package, c.Source.Key = variable("LINCO_UPDATE_PACKAGE"), variable("LINCO_UPDATE_PUBLIC_KEY")
		c.Allowed = variable("LINCO_ALLOW_SOURCE_SELF_UPDATE") == "1"
	}
	if path, err := os.Executable(); err == nil {
		c.Path, _ = filepath.EvalSymlinks(path)
	}
	c.Kind = kindOf(c.Path, publicKey != "")
	return c
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func kindOf(path string, release bool) Kind {
	dir := filepath.Dir(path)
	_, err := os.Stat(filepath.Join(dir, "..", "share", "linco-tray", "system-package"))
	switch {
	case err == nil:
		return System
	case !release:
		return FromSource
	case slices.Contains(strings.Split(filepath.ToSlash(dir), "/"), "node_modules"):
		return NPM
	case appOf(path) != "":
		return Bundle
	default:
		return Archive
	}
}

// appOf returns the macOS app that the program is part of, or "".
func appOf(program string) string {
	if dir, inside := strings.CutSuffix(filepath.ToSlash(filepath.Dir(program)), ".app/Contents/MacOS"); inside {
		return dir + ".app"
	}
	return ""
}

// Declines returns why this copy does not update itself, and what to do instead. It is nil if it does.
func (c Copy) Declines() error {
	switch {
	case c.Kind == System:
		return errors.New("This copy belongs to the system's package manager. Install the newer .deb or .rpm with that, then restart linco-tray.")
	case c.Kind == Bundle:
		return errors.New("The macOS app does not replace itself. Download the newer app, and put it in this one's place.")
	case c.Kind == FromSource && !c.Allowed:
		return errSource
	case c.Source.Registry == "" || c.Source.Package == "" || c.Source.Key == "":
		return errors.New("A source build needs LINCO_UPDATE_REGISTRY, LINCO_UPDATE_PACKAGE and LINCO_UPDATE_PUBLIC_KEY to update itself. Set them, or run `git pull && make install`.")
	case c.Path == "":
		return errors.New("This program's file is gone. Install it again, then restart linco-tray.")
	}
	return nil
}

var errSource = errors.New("This copy was built from source. To update it, run `git pull && make install` there, then restart linco-tray.")

// CanCheck reports whether this copy knows where releases are.
func (c Copy) CanCheck() bool { return c.Source.Registry != "" && c.Source.Package != "" }

func (c Copy) unwritable(err error) error {
	instead := "Replace it by hand, or move it to a folder of your own."
	if c.Kind == NPM {
		instead = "Run `npm install -g " + c.Source.Package + "` as the user who installed it."
	}
	return fmt.Errorf("Cannot write beside the program (%w). %s", err, instead)
}

// Platform is this computer as npm spells it, such as "linux-x64".
func Platform() string {
	return strings.NewReplacer("windows", "win32", "amd64", "x64").Replace(runtime.GOOS + "-" + runtime.GOARCH)
}

// program is the program's name in a release.
func program() string {
	if runtime.GOOS == "windows" {
		return "linco-tray.exe"
	}
	return "linco-tray"
}
