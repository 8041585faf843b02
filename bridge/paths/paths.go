// Package paths answers questions about a path, the same way for everyone: whether it may be touched, where it
// really leads, and whether that is inside a folder.
package paths

import (
	"os"
	"path/filepath"
	"strings"
)

// Foreign reports whether a path names a network share or a device other than the one that dir is on. Ask this before
// touching a path from outside: Windows hands the user's password hash to any server that a path names.
func Foreign(path, dir string) bool {
	volume := filepath.VolumeName(filepath.Clean(path))
	return len(volume) > len("C:") && !strings.EqualFold(volume, filepath.VolumeName(dir))
}

// RealFrom is Real for a path from outside. One that is Foreign to dir stays as it is.
func RealFrom(path, dir string) string {
	if Foreign(path, dir) {
		return path
	}
	return Real(path)
}

// Real resolves the links in a path whose end may not exist yet. A link to a missing file counts too, since writing
// through it creates that file.
func Real(path string) string {
	const mostLinks = 40
	if path == "" {
		return ""
	}
	rest := ""
	for links := 0; links < mostLinks; {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(real, rest)
		}
		// Neither Dir nor Join, which would undo ".." before the links in front of it are followed.
		parent, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
		if target, err := os.Readlink(parent + name); err == nil {
			if !filepath.IsAbs(target) {
				target = parent + target
			}
			path = target
			links++
			continue
		}
		if parent == "" || name == "" {
			break
		}
		path, rest = parent, filepath.Join(name, rest)
	}
	return filepath.Join(path, rest)
}

// Abs resolves a path as a shell in dir would, with ~ for home.
func Abs(path, dir, home string) string {
	if rest, inHome := strings.CutPrefix(path+"/", "~/"); inHome {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Relative returns a path relative to dir, and whether it is dir or in it. It goes by the text alone.
func Relative(path, dir string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, path != "" && dir != "" && err == nil && filepath.IsLocal(rel)
}

// Below is Relative for a real path and any name of dir, since links, mounts and letter case give one folder many.
func Below(path, dir string) (string, bool) {
	if rel, ok := Relative(path, dir); ok {
		return rel, true
	}
	folder, err := os.Stat(dir)
	if err != nil || !filepath.IsAbs(path) || Foreign(path, dir) {
		return "", false
	}
	for parent, child := path, ""; parent != child; parent, child = filepath.Dir(parent), parent {
		if info, err := os.Lstat(parent); err == nil && os.SameFile(folder, info) {
			return Relative(path, parent)
		}
	}
	return "", false
}

// Inside reports whether a path leads to dir or to something in it. Neither need exist. Nothing is inside "".
func Inside(path, dir string) bool {
	dir = Real(dir)
	_, inside := Below(RealFrom(path, dir), dir)
	return inside
}

// SameFile reports whether two paths lead to one file or folder.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, err2 := os.Stat(b)
	return a == b || err == nil && err2 == nil && os.SameFile(first, second)
}

// Shown names a file for a person: relative to the project if it lies in it, and otherwise whole. So is a link that leads out.
func Shown(path, project string) string {
	if rel, ok := Below(path, project); ok && Inside(path, project) {
		return filepath.ToSlash(rel)
	}
	return path
}
