// Package protocol holds the few Language Server Protocol types that we use, and converts between
// its addresses and ours. Unions stay raw, because real servers depart from the specification.
package protocol

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Object is a JSON object that we send.
type Object = map[string]any

// Position counts lines from 0, and characters from 0 in UTF-16 code units.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// Compare orders positions as they stand in a text.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Character, q.Character))
}

// Range excludes its end.
type Range struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Location is a range in a file.
type Location struct {
	URI   string `json:"uri"`
	Range Range  `json:"range"`
}

// The severities of a diagnostic.
const (
	Error = iota + 1
	Warning
	Information
	Hint
)

// Diagnostic is one finding of a server.
type Diagnostic struct {
	Range    Range           `json:"range"`
	Severity int             `json:"severity,omitempty"`
	Code     json.RawMessage `json:"code,omitempty"` // a number or a string
	Source   string          `json:"source,omitempty"`
	Message  string          `json:"message"`
	Data     json.RawMessage `json:"data,omitempty"` // handed back when asking for fixes
}

// TextEdit replaces a range.
type TextEdit struct {
	Range        Range  `json:"range"`
	NewText      string `json:"newText"`
	AnnotationID string `json:"annotationId,omitempty"`
}

// WorkspaceEdit is a server's proposal to change files.
type WorkspaceEdit struct {
	Changes           map[string][]TextEdit      `json:"changes"`
	DocumentChanges   []DocumentChange           `json:"documentChanges"`
	ChangeAnnotations map[string]json.RawMessage `json:"changeAnnotations"`
}

// DocumentChange edits one file or, if it has a Kind, creates, renames or deletes one.
type DocumentChange struct {
	Kind         string `json:"kind"`
	TextDocument struct {
		URI     string `json:"uri"`
		Version *int   `json:"version"`
	} `json:"textDocument"`
	Edits []TextEdit `json:"edits"`
}

// URI returns the address of an absolute path.
func URI(path string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	return (&url.URL{Scheme: "file", Path: path}).String()
}

// Path returns the absolute path that a URI names. Only files on this computer have one.
func Path(uri string) (string, bool) {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", false
	}
	path := u.Path
	if runtime.GOOS == "windows" && len(path) > 2 && path[2] == ':' {
		path = strings.ToUpper(path[1:2]) + path[2:]
	}
	path = filepath.Clean(filepath.FromSlash(path))
	return path, filepath.IsAbs(path)
}

// Locations is a reply that may be one location, a list of them, or a list of links.
type Locations []Location

func (l *Locations) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	var items []struct {
		Location
		TargetURI            string
		TargetSelectionRange Range
	}
	err := json.Unmarshal(data, &items)
	for _, item := range items {
		if item.TargetURI != "" {
			item.Location = Location{URI: item.TargetURI, Range: item.TargetSelectionRange}
		}
		*l = append(*l, item.Location)
	}
	return err
}

// Edits returns the edits to one file, from whichever list holds them.
func (w WorkspaceEdit) Edits(path string) (edits []TextEdit) {
	add := func(uri string, some []TextEdit) {
		if file, _ := Path(uri); file == path {
			edits = append(edits, some...)
		}
	}
	for uri, some := range w.Changes {
		add(uri, some)
	}
	for _, change := range w.DocumentChanges {
		add(change.TextDocument.URI, change.Edits)
	}
	return edits
}
