package files

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"linco-tray/bridge/render"
)

// DefaultBlocked lists the kinds of file that a desktop runs or installs when they are opened. Source code is not among them.
var DefaultBlocked = []string{
	".exe", ".msi", ".dll", ".com", ".scr", ".bat", ".cmd", ".ps1", ".vbs", ".hta", ".lnk", ".url", ".reg", ".cpl",
	".pif", ".vbe", ".jse", ".wsf", ".wsh", ".msc", ".msp", ".msix", ".appx", ".scf",
	".app", ".command", ".tool", ".terminal", ".workflow", ".pkg", ".mpkg", ".dmg", ".webloc", ".inetloc", ".fileloc",
	".desktop", ".appimage", ".run", ".deb", ".rpm",
}

// File systems allow 255 bytes. This leaves room for our prefix, and keeps whole paths usable on Windows.
const (
	maxName      = 120
	maxExtension = 20
)

func baseName(name string) string {
	name = strings.TrimRight(name, `/\`)
	return name[strings.LastIndexAny(name, `/\`)+1:]
}

func trimEnd(name string) string {
	return strings.TrimRightFunc(name, func(c rune) bool { return c == '.' || unicode.IsSpace(c) })
}

// safeName returns a name that every system can store and that shows as what it is.
// It may still be a Windows device's name, which the prefix of a saved file takes care of.
func safeName(name string) string {
	name = strings.Map(func(c rune) rune {
		switch {
		case unicode.Is(unicode.Join_Control, c): // part of the spelling in Persian, Indic scripts and emoji
			return c
		case unicode.Is(unicode.Cf, c):
			return -1
		case unicode.IsSpace(c):
			return ' '
		case unicode.IsControl(c) || c == utf8.RuneError || strings.ContainsRune(`<>:"|?*`, c):
			return '_'
		}
		return c
	}, baseName(name))
	name = trimEnd(strings.TrimSpace(name))
	if len(name) > maxName {
		ext := path.Ext(name)
		if len(ext) > maxExtension {
			ext = ""
		}
		name = trimEnd(render.Head(name, maxName-len(ext)) + ext)
	}
	if name == "" {
		return "attachment"
	}
	return name
}

// blockedExtension returns the blocked extension that the name has on any system or as we would save it, or "".
func blockedExtension(name string, blocked []string) string {
	spellings := []string{safeName(name)}
	if end := strings.IndexAny(baseName(name), ":\x00"); end >= 0 { // an NTFS stream, or the end of a C string
		spellings = append(spellings, safeName(baseName(name)[:end]))
	}
	for _, ext := range blocked {
		ext = "." + strings.TrimLeft(strings.TrimSpace(ext), "*.")
		if slices.ContainsFunc(spellings, func(s string) bool { return strings.HasSuffix(fold(s), fold(ext)) }) && fold(ext) != "" {
			return strings.ToLower(ext)
		}
	}
	return ""
}

// fold drops the differences that a file system may ignore.
func fold(name string) string {
	return trimEnd(strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Cf, c) {
			return -1
		}
		return unicode.ToUpper(c)
	}, name))
}
