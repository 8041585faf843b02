package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

// Roots are the folders by which one chat's files are found and judged. All are absolute; empty ones are ignored.
type Roots struct {
	Project, Runtime, Attachments string
	LincoHome, UserHome           string
	// Own lists our credential files that may lie outside LincoHome. Their backups count too.
	Own []string
}

// Opened is a file that was judged while open. Whoever does not send it must Close it.
type Opened struct {
	event.File
	Class  Class
	Reason string // why it is not Ordinary, as in "is hidden"
	// Stamp differs once the file is replaced or changed, so that a later approval covers this file only.
	Stamp string
}

// Close closes the content.
func (o *Opened) Close() error { return o.Content.Close() }

// Open opens and judges the file that the argument of /get names.
func (r Roots) Open(arg string) (*Opened, error) {
	path, err := r.locate(arg)
	if err != nil {
		return nil, err
	}
	return r.open(path)
}

// locate returns the real path of the first regular file that the argument may mean.
func (r Roots) locate(arg string) (string, error) {
	if len(arg) > maxArgument {
		return "", errors.New("That is too long to be a path.")
	}
	paths := readings(arg, r.UserHome, runtime.GOOS == "windows")
	if len(paths) == 0 {
		return "", errors.New("Name a file on this computer, as in /get report.pdf.")
	}
	var refusal error
	for _, path := range r.candidates(paths) {
		resolved, err := r.resolve(path)
		if err == nil {
			return resolved, nil
		}
		if refusal == nil && !errors.Is(err, fs.ErrNotExist) {
			refusal = err
		}
	}
	if refusal != nil {
		return "", refusal
	}
	if filepath.IsAbs(paths[0]) {
		return "", fmt.Errorf("There is no file at %s. Check the path.", paths[0])
	}
	return "", fmt.Errorf("There is no file %s in this chat's project or attachments. Give its full path.", paths[0])
}

// candidates tries a relative path under each folder, and then as the name under which an attachment was sent.
func (r Roots) candidates(paths []string) []string {
	var all, relative []string
	for _, path := range paths {
		if filepath.IsAbs(path) {
			all = append(all, path)
		} else {
			relative = append(relative, path)
		}
	}
	for _, root := range []string{r.Project, r.Runtime, r.Attachments} {
		for _, path := range relative {
			if root != "" {
				// Not Join, which would undo ".." before the links in front of it are followed.
				all = append(all, root+string(filepath.Separator)+path)
			}
		}
	}
	for _, path := range relative {
		all = append(all, r.attachmentsNamed(path)...)
	}
	return all
}

// attachmentsNamed lists the saved attachments that were sent under a name, latest first.
func (r Roots) attachmentsNamed(name string) (found []string) {
	if baseName(name) != name {
		return nil
	}
	entries, _ := os.ReadDir(r.Attachments) // a chat may have none
	for _, entry := range slices.Backward(entries) {
		if parts := strings.SplitN(entry.Name(), "_", 3); danger.IsAttachment(entry.Name()) && parts[2] == safeName(name) {
			found = append(found, filepath.Join(r.Attachments, entry.Name()))
		}
	}
	return found
}

// resolve follows links, and refuses what must not even be opened.
func (r Roots) resolve(path string) (string, error) {
	if paths.Foreign(path, r.Project) {
		return "", fmt.Errorf("%s is a network or device path. Copy the file to this computer first.", path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	info, err := os.Lstat(resolved)
	if err != nil {
		return "", unreadable(resolved, err)
	}
	return resolved, regular(resolved, info)
}

func regular(path string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return fmt.Errorf("%s is a folder. Name a file in it, or ask the agent to zip it.", path)
	// Linux makes these up as they are read: their sizes are false, and they hold our memory and environment.
	case !info.Mode().IsRegular(), strings.HasPrefix(path, "/proc/"), strings.HasPrefix(path, "/sys/"):
		return fmt.Errorf("%s is not an ordinary file, so it cannot be sent.", path)
	}
	return nil
}

func unreadable(path string, err error) error {
	return fmt.Errorf("Cannot read %s: %w.", path, cause(err))
}

// open opens a real path. Anything may have taken its place since it was resolved.
func (r Roots) open(path string) (_ *Opened, err error) {
	f, err := os.OpenFile(path, openFlags, 0)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	info, err := f.Stat()
	if err != nil {
		return nil, unreadable(path, err)
	}
	if err := regular(path, info); err != nil {
		return nil, err
	}
	if !stillAt(f, info, path) {
		return nil, fmt.Errorf("%s was moved or replaced while it was being opened. Ask for it again.", path)
	}
	id, err := identity(f, info)
	if err != nil {
		return nil, unreadable(path, err)
	}
	o := &Opened{
		File:  event.File{Reference: r.reference(path), MIME: mimeType(path), Size: info.Size(), Content: f},
		Stamp: fmt.Sprintf("%s:%d:%d", id, info.Size(), info.ModTime().UnixNano()),
	}
	o.Class, o.Reason = r.judge(path, info)
	o.Picture = o.Class == Ordinary && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, o.MIME)
	return o, nil
}

// stillAt reports whether the open file is the one at the path, reached through no link.
func stillAt(f *os.File, info fs.FileInfo, path string) bool {
	// Linux can say where an open file is, which leaves no moment for a swap.
	if actual, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", f.Fd())); err == nil && runtime.GOOS == "linux" {
		return strings.EqualFold(actual, path) && sameFile(info, path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == path && sameFile(info, path)
}

func (r Roots) reference(path string) event.Reference {
	ref := event.Reference{Name: filepath.Base(path), Path: path, Relative: filepath.Base(path), Command: getCommand(path)}
	if rel, ok := paths.Below(path, r.Project); ok {
		ref.Relative = filepath.ToSlash(rel)
	}
	return ref
}

const unknownType = "application/octet-stream"

// mimeType is a fixed table, because the system's differs between computers and is slow to load.
func mimeType(path string) string {
	const office = "application/vnd.openxmlformats-officedocument."
	switch ext := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")); ext {
	case "png", "jpeg", "gif", "webp":
		return "image/" + ext
	case "jpg":
		return "image/jpeg"
	case "svg":
		return "image/svg+xml"
	case "txt":
		return "text/plain; charset=utf-8"
	case "md":
		return "text/markdown; charset=utf-8"
	case "csv":
		return "text/csv; charset=utf-8"
	case "json", "pdf", "sql", "zip":
		return "application/" + ext
	case "doc":
		return "application/msword"
	case "docx":
		return office + "wordprocessingml.document"
	case "xls":
		return "application/vnd.ms-excel"
	case "xlsx":
		return office + "spreadsheetml.sheet"
	}
	return unknownType
}
