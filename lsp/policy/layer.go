package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/fault"
)

const (
	maxFileBytes = 256 << 10
	maxString    = 4096
	maxItems     = 128
	maxDepth     = 8
)

// A layer is one settings file. The errors about it name keys and never values, which may be secret.
type layer struct {
	Version             int    `json:"version"`
	Network             string `json:"network"`
	AutoInstall         *bool  `json:"autoInstall"`
	PostEditDiagnostics *bool  `json:"postEditDiagnostics"`
	PythonInterpreter   string `json:"pythonInterpreter"`
	Diagnostics         struct {
		timingLayer
		ExcludeDirectories []string `json:"excludeDirectories"`
	} `json:"diagnostics"`
	Servers map[string]serverLayer `json:"servers"`
}

type timingLayer struct {
	PushGraceMs      *int `json:"pushGraceMs"`
	SettleMs         *int `json:"settleMs"`
	PullGraceMs      *int `json:"pullGraceMs"`
	RequestTimeoutMs *int `json:"requestTimeoutMs"`
}

type serverLayer struct {
	Enabled     *bool `json:"enabled"`
	AutoInstall *bool `json:"autoInstall"`
	Priority    *int  `json:"priority"`
	routeLayer
}

// routeLayer is what only the user's own file may say about a server.
type routeLayer struct {
	Command               *string           `json:"command"`
	Args                  []string          `json:"args"`
	Extensions            []string          `json:"extensions"`
	LanguageIDs           []string          `json:"languageIds"`
	Roles                 []catalog.Role    `json:"roles"`
	Env                   map[string]string `json:"env"`
	Initialization        json.RawMessage   `json:"initialization"`
	LanguageIDByExtension map[string]string `json:"languageIdByExtension"`
	Diagnostics           *timingLayer      `json:"diagnostics"`
}

func readLayer(path string, project bool) (*layer, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !project { // people link their own settings from a repository of them
		info, err = os.Stat(path)
	}
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, errors.New("it must be a regular file of at most 256 KiB, and in a project not a link")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.New("it cannot be read")
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var tree any
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &tree)); bad {
		return nil, fmt.Errorf("line %d is not valid JSON", 1+bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n")))
	}
	if !bounded(tree, maxDepth) {
		return nil, fmt.Errorf("it may nest %d deep, with lists of %d items and strings of %d bytes without NUL", maxDepth, maxItems, maxString)
	}
	if key := repeated(gjson.ParseBytes(data)); key != "" {
		return nil, fmt.Errorf("%q is there twice", fault.Cut(key, 64))
	}
	var l layer
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&l)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%q has a value of the wrong type", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:])
	}
	if err != nil {
		return nil, errors.New(fault.Cut(strings.TrimPrefix(err.Error(), "json: "), 80))
	}
	l.Network = strings.ToLower(strings.TrimSpace(l.Network))
	return &l, nil
}

// repeated returns a key that one of our objects holds twice. The decoder would drop the first, with whatever it forbids.
func repeated(object gjson.Result) (found string) {
	seen := map[string]bool{}
	object.ForEach(func(key, value gjson.Result) bool {
		name := strings.ToLower(key.Str)
		if seen[name] {
			found = key.Str
		} else if value.IsObject() && name != "env" && name != "initialization" {
			found = repeated(value)
		}
		seen[name] = true
		return found == ""
	})
	return found
}

func bounded(value any, depth int) bool {
	var items []any
	switch v := value.(type) {
	case string:
		return len(v) <= maxString && !strings.ContainsRune(v, 0)
	case []any:
		items = v
	case map[string]any:
		items = slices.Collect(maps.Values(v))
	default:
		return true
	}
	return depth > 0 && len(items) <= maxItems && !slices.ContainsFunc(items, func(item any) bool { return !bounded(item, depth-1) })
}

func (l *layer) check(p *Policy, project bool) error {
	switch {
	case l.Version != 1:
		return errors.New(`it needs "version": 1`)
	case l.Network != "" && l.Network != "auto" && l.Network != "offline":
		return errors.New(`network must be "auto" or "offline"`)
	case project && (l.Network == "auto" || isTrue(l.AutoInstall) || isTrue(l.PostEditDiagnostics) || l.PythonInterpreter != ""):
		return errors.New("a project can only switch things off")
	case l.PythonInterpreter != "" && !filepath.IsAbs(l.PythonInterpreter):
		return errors.New("pythonInterpreter must be an absolute path")
	case slices.ContainsFunc(l.Diagnostics.ExcludeDirectories, func(name string) bool { return name == "" || strings.ContainsAny(name, `/\`) }):
		return errors.New("excludeDirectories takes names, not paths")
	}
	for _, id := range slices.Sorted(maps.Keys(l.Servers)) {
		if id == "" || len(id) > 64 || id[0] < 'a' || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return errors.New("a server's id must start with a letter, and hold only lower-case letters, digits and hyphens")
		}
		if err := l.Servers[id].check(p.Route(id) != nil, project); err != nil {
			return fmt.Errorf("server %s %w", id, err)
		}
	}
	return l.Diagnostics.check()
}

func (t timingLayer) check() error {
	for _, ms := range []*int{t.PushGraceMs, t.SettleMs, t.PullGraceMs, t.RequestTimeoutMs} {
		if ms != nil && (*ms < 1 || *ms > 60000) {
			return errors.New("timings must be from 1 to 60000 ms")
		}
	}
	return nil
}

func (s serverLayer) check(known, project bool) error {
	switch {
	case project && (!known || isTrue(s.Enabled) || isTrue(s.AutoInstall) || !reflect.ValueOf(s.routeLayer).IsZero()):
		return errors.New("cannot be added, enabled or changed by a project")
	case !known && (s.Command == nil || s.Args == nil || len(s.Extensions) == 0 || len(s.LanguageIDs) == 0 || len(s.Roles) == 0):
		return errors.New("needs command, args, extensions, languageIds and roles")
	case s.Command != nil && strings.TrimSpace(*s.Command) == "":
		return errors.New("has an empty command")
	case s.Priority != nil && (*s.Priority < -10000 || *s.Priority > 10000):
		return errors.New("needs a priority from -10000 to 10000")
	case slices.ContainsFunc(s.Extensions, func(ext string) bool { return len(ext) < 2 || filepath.Ext(ext) != ext }):
		return errors.New(`needs extensions such as ".rs"`)
	case slices.ContainsFunc(s.Roles, func(r catalog.Role) bool {
		return r != catalog.Diagnostics && r != catalog.Semantic && r != catalog.Mutation
	}):
		return errors.New("may have the roles diagnostics, semantic and mutation")
	case s.Initialization != nil && s.Initialization[0] != '{':
		return errors.New("needs an object as its initialization")
	case slices.ContainsFunc(slices.Collect(maps.Keys(s.Env)), func(name string) bool { return name == "" || strings.ContainsAny(name, "=\x00") }):
		return errors.New("has a bad name in env")
	case s.Diagnostics != nil:
		return s.Diagnostics.check()
	}
	return nil
}
