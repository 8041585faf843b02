package hooks

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"linco-tray/bridge/jsonedit"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/safefile"
)

const maxFileBytes = 4 << 20

// settingsFile is an agent's file, as it was read.
type settingsFile struct {
	root     *jsonedit.Value
	path     string // with links resolved: people link it into a folder of dotfiles
	original string
	missing  bool
	mode     fs.FileMode
}

func (a Agent) read() (*settingsFile, error) {
	f := &settingsFile{path: paths.Real(a.File()), mode: 0o600}
	info, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f.missing = true
	case err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes):
		return nil, fmt.Errorf("%s must be an ordinary file of at most 4 MiB. Move it away, and try again.", a.File())
	default:
		data, err := os.ReadFile(f.path)
		if err != nil {
			return nil, fmt.Errorf("Cannot read %s's settings: %w", a.Label, err)
		}
		f.original, f.mode = string(data), info.Mode().Perm()
	}
	text := f.original
	if strings.Trim(text, " \t\r\n"+jsonedit.BOM) == "" {
		text += "{}\n"
	}
	f.root, err = jsonedit.ParseLoose(text)
	return f, a.broken(err)
}

func (a Agent) broken(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s, %w. The file was left as it is: correct it, and try again.", a.File(), err)
}

func (f *settingsFile) write(text string) error {
	if f.mode&0o200 == 0 { // a rename would get round that
		return fmt.Errorf("%s is read-only, and was left as it is. Make it writable, and try again.", f.path)
	}
	err := os.MkdirAll(filepath.Dir(f.path), 0o700)
	if err == nil {
		err = safefile.Replace(f.path, []byte(text), f.mode)
	}
	if err != nil {
		return fmt.Errorf("Cannot save %s, which is unchanged: %w", f.path, err)
	}
	return nil
}

// undo is what taking our hooks out cannot tell: whether the file, or an empty list in it, was there before.
// It holds none of the user's settings.
type undo struct {
	Sum     string       `json:"sum"` // of the text that the rest applies to
	Edits   []udiff.Edit `json:"edits,omitempty"`
	Missing bool         `json:"missing,omitempty"`
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (f *settingsFile) undoFile(home string) string {
	return filepath.Join(home, "hooks", sum(f.path)[:16]+".json")
}

// Install adds the hook to the agent's settings, or brings it up to date. It reports whether that changed them.
func (a Agent) Install(home string, c Command) (changed bool, err error) {
	f, err := a.read()
	if err != nil {
		return false, err
	}
	first := len(entries(f.root)) == 0
	for _, event := range a.allEvents() {
		h, err := a.handler(c, event, runtime.GOOS == "windows")
		if err != nil {
			return false, err
		}
		if err := setEntry(f.root, event, h); err != nil {
			return false, a.broken(err)
		}
	}
	text := f.root.String()
	if text == f.original {
		return false, nil
	}
	if first {
		removeEntries(f.root)
		bare := f.root.String()
		data, _ := json.Marshal(undo{sum(bare), udiff.Strings(bare, f.original), f.missing})
		record := settingsFile{path: f.undoFile(home), mode: 0o600}
		if err := record.write(string(data)); err != nil {
			return false, err
		}
	}
	return true, f.write(text)
}

// Remove takes the hook out, and reports whether it was there.
func (a Agent) Remove(home string) (found bool, err error) {
	f, err := a.read()
	if err != nil || len(entries(f.root)) == 0 {
		return false, err
	}
	removeEntries(f.root)
	text := f.root.String()
	var u undo
	data, _ := os.ReadFile(f.undoFile(home))
	unchanged := json.Unmarshal(data, &u) == nil && u.Sum == sum(text)
	if original, err := udiff.Apply(text, u.Edits); unchanged && err == nil {
		text = original
	}
	if unchanged && u.Missing {
		err = os.Remove(f.path)
	} else {
		err = f.write(text)
	}
	if err == nil {
		_ = os.Remove(f.undoFile(home)) // there may be none
	}
	return true, err
}
