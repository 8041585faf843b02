package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

// Class says what must happen before a file is sent.
type Class int

// The classes.
const (
	Ordinary       Class = iota // sent at once
	Sensitive                   // a dangerous operation, which the chat's mode may confirm
	OwnCredentials              // asks at this computer, in every mode
)

// judge classes an open file by its real path.
func (r Roots) judge(path string, info fs.FileInfo) (Class, string) {
	if r.isOwn(path, info) {
		return OwnCredentials, "holds linco-tray's own credentials or settings"
	}
	if reason := danger.Path(path); reason != "" {
		return Sensitive, reason
	}
	shown, inside := r.withinChat(path)
	if !inside {
		return Sensitive, "is outside this chat's folders"
	}
	if strings.Contains("/"+filepath.ToSlash(shown), "/.") {
		return Sensitive, "is hidden"
	}
	return Ordinary, ""
}

// withinChat reports whether the path is in one of the chat's folders, and returns it less our own folders' prefix.
func (r Roots) withinChat(path string) (shown string, inside bool) {
	for _, dir := range []string{r.Attachments, r.Runtime} {
		// An agent can put a link in the place of either.
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			if rel, ok := paths.Below(path, dir); ok {
				return rel, true
			}
		}
	}
	if _, tooWide := paths.Below(paths.Real(r.UserHome), r.Project); tooWide && r.UserHome != "" {
		return path, false
	}
	if _, inside = paths.Below(path, r.Project); !inside {
		return path, false
	}
	// The project may be the default workspace of an earlier chat.
	if rel, ok := paths.Below(path, r.LincoHome); ok && inSessions(rel) && !danger.AppState(r.Project, r.LincoHome) {
		return rel, true
	}
	return path, true
}

// isOwn reports whether the file is one of ours that belongs to no chat, under any name.
func (r Roots) isOwn(path string, info fs.FileInfo) bool {
	if rel, ok := paths.Below(path, r.LincoHome); ok && !inSessions(rel) && danger.AppState(filepath.Join(r.LincoHome, rel), r.LincoHome) {
		return true
	}
	// Hard links, and the targets of our symbolic ones.
	among := func(dir, prefix string) bool {
		entries, _ := os.ReadDir(dir)
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			return strings.HasPrefix(e.Name(), prefix) && sameFile(info, filepath.Join(dir, e.Name()))
		})
	}
	return among(r.LincoHome, "") || slices.ContainsFunc(r.Own, func(own string) bool {
		return sameFile(info, own) || among(filepath.Dir(own), filepath.Base(own)+".")
	})
}

// inSessions reports whether a path relative to our home is within <agent>/sessions/<id>.
func inSessions(rel string) bool {
	return paths.InChat(strings.Split(filepath.ToSlash(rel), "/")) != nil
}

func sameFile(info fs.FileInfo, path string) bool {
	other, err := os.Stat(path)
	return err == nil && os.SameFile(info, other)
}
