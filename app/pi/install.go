// Package pi gives a Pi that runs in a terminal our language servers, through an extension and the process behind it.
package pi

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"linco-tray/bridge/safefile"
)

//go:embed extension.js
var source []byte

// mark begins every version of the extension.
const mark = "// Written by `linco-tray pi install`"

// State says what is in the extension's place.
type State int

// The states.
const (
	Absent   State = iota
	Current        // as Install would write it now
	Outdated       // from another version, place or home
)

// Extension is our file among Pi's extensions.
type Extension struct {
	Dir     string // Pi's own folder
	content []byte
}

// Find returns the extension that runs a command, which must lead to Serve.
func Find(command ...string) (Extension, error) {
	dir := os.Getenv("PI_CODING_AGENT_DIR")
	if dir == "" {
		dir = "~/.pi/agent"
	}
	if dir == "~" || strings.HasPrefix(filepath.ToSlash(dir), "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return Extension{}, fmt.Errorf("Cannot find Pi's folder: %w. Set PI_CODING_AGENT_DIR.", err)
		}
		dir = filepath.Join(home, dir[1:])
	}
	argv, err := json.Marshal(command)
	return Extension{dir, bytes.Replace(source, []byte("LINCO_TRAY_COMMAND"), argv, 1)}, err
}

// Path is where Pi finds the extension.
func (e Extension) Path() string { return filepath.Join(e.Dir, "extensions", "linco-tray.js") }

// State fails if the file is someone else's.
func (e Extension) State() (State, error) {
	content, err := os.ReadFile(e.Path())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Absent, nil
	case err != nil:
		return Absent, fmt.Errorf("Cannot read the extension: %w. Check its permissions.", err)
	case bytes.Equal(content, e.content):
		return Current, nil
	case bytes.Contains(content, []byte(mark)):
		return Outdated, nil
	}
	return Absent, fmt.Errorf("%s was not written by linco-tray, so it is left alone. Rename it first.", e.Path())
}

// Install writes the extension, or brings it up to date.
func (e Extension) Install() error {
	if _, err := e.State(); err != nil {
		return err
	}
	if err := safefile.WriteFile(e.Path(), e.content); err != nil {
		return fmt.Errorf("Cannot write the extension: %w. Check the folder's permissions.", err)
	}
	return nil
}

// Remove deletes the extension, if it is there.
func (e Extension) Remove() error {
	if state, err := e.State(); state == Absent {
		return err
	}
	return os.Remove(e.Path())
}

// Predecessor reports whether Pi's settings load pi-lsp-manager, and returns that extension's settings file if there is one.
func (e Extension) Predecessor() (loaded bool, settings string) {
	content, _ := os.ReadFile(filepath.Join(e.Dir, "settings.json"))
	settings = filepath.Join(e.Dir, "pi-lsp-manager.json")
	if _, err := os.Stat(settings); err != nil {
		settings = ""
	}
	return bytes.Contains(content, []byte("pi-lsp-manager")), settings
}
