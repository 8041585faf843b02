// Package policy works out the settings in force: the catalog, then the user's file, then what a
// trusted project takes away.
package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/fault"
)

// The names of the settings files.
const (
	GlobalFile  = "lsp.json"
	ProjectFile = ".linco-lsp.json"
	eitherFile  = GlobalFile + " or " + ProjectFile
)

// Timing bounds the waits for a server.
type Timing struct {
	PushGrace time.Duration // for a first publication
	Settle    time.Duration // for another, after one with findings
	PullGrace time.Duration // for another, after an empty answer
	Request   time.Duration
}

// Route is a server as the settings leave it.
type Route struct {
	catalog.Entry
	Manual         bool // the user named its command
	AutoInstall    bool
	Env            map[string]string
	Initialization json.RawMessage
	Languages      map[string]string // by extension
	Timing         Timing
}

// Language returns the id of a file's language.
func (r Route) Language(path string) string {
	return cmp.Or(r.Languages[catalog.Extension(path)], catalog.Language(path))
}

// Reads reports whether the server can open the file.
func (r Route) Reads(path string) bool {
	ext := catalog.Extension(path)
	return slices.Contains(r.Extensions, ext) || slices.Contains(r.Adopts, ext)
}

// Policy is the settings in force.
type Policy struct {
	Offline     bool
	AutoInstall bool
	PostEdit    bool
	Timing      Timing
	Python      string   // the interpreter whose packages Python imports resolve to
	Exclude     []string // names of folders that a search for files leaves out
	Routes      []Route  // by priority, then id
	// Problem says why a settings file cannot be used. While there is one, everything is switched off.
	Problem string
}

// Load reads the user's settings in home and those in a project's folders, which must be trusted.
func Load(home string, project ...string) *Policy {
	p := &Policy{
		AutoInstall: true, PostEdit: true,
		Timing: Timing{5 * time.Second, 50 * time.Millisecond, 250 * time.Millisecond, 30 * time.Second},
		Exclude: strings.Fields(".git .hg .svn node_modules bower_components vendor dist .nyc_output " +
			".cache .parcel-cache .turbo .next .nuxt .tmp .venv venv .env __pycache__ .tox .gradle"),
	}
	for _, entry := range catalog.Entries() {
		p.Routes = append(p.Routes, Route{Entry: entry, AutoInstall: entry.Recipe != "", Timing: p.Timing})
	}
	p.add(filepath.Join(home, GlobalFile), false)
	for _, dir := range project {
		p.add(filepath.Join(dir, ProjectFile), true)
	}
	if p.Problem != "" { // the file may have forbidden any of this, and a typo must not undo that
		p.Offline, p.AutoInstall, p.PostEdit = true, false, false
		for i := range p.Routes {
			p.Routes[i].Disabled = true
		}
	}
	slices.SortFunc(p.Routes, func(a, b Route) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.ID, b.ID))
	})
	return p
}

// Route returns the server with the id, or nil.
func (p *Policy) Route(id string) *Route {
	if i := slices.IndexFunc(p.Routes, func(r Route) bool { return r.ID == id }); i >= 0 {
		return &p.Routes[i]
	}
	return nil
}

// Broken returns the error that every request gets while a settings file cannot be used, or nil.
func (p *Policy) Broken() error {
	if p.Problem == "" {
		return nil
	}
	return fault.New(fault.InvalidSettings, "%s", p.Problem)
}

// ErrDisabled is the error for a server that the settings switch off.
func ErrDisabled(id string) error {
	return fault.New(fault.Disabled, `%s is disabled. Its "enabled" setting in %s decides that.`, id, eitherFile)
}

// Secrets returns the values that no output may hold.
func (p *Policy) Secrets() (values []string) {
	for _, route := range p.Routes {
		for _, value := range route.Env {
			values = append(values, value)
		}
	}
	return values
}

// WhyNoInstall says what forbids installing the server, or nothing. A person's request is not automatic.
func (p *Policy) WhyNoInstall(r *Route, automatic bool) string {
	switch {
	case p.Problem != "":
		return p.Problem
	case r.Disabled:
		return "It is disabled in the settings."
	case r.Manual:
		return "Correct its command in " + GlobalFile + "."
	case r.Install != "":
		return "Install it yourself, with: " + r.Install
	case r.Recipe == "":
		return "There is no recipe for it: put it on your PATH, or give its command in " + GlobalFile + "."
	case p.Offline:
		return "The network setting is offline. Put the server on your PATH, or take that setting out of " + eitherFile + "."
	case automatic && (!p.AutoInstall || !r.AutoInstall):
		return "Automatic installation is off. Run: linco-tray lsp install " + r.ID
	}
	return ""
}

func (p *Policy) add(path string, project bool) {
	l, err := readLayer(path, project)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err == nil {
		err = l.check(p, project)
	}
	if err != nil {
		whose := map[bool]string{false: "linco-tray's", true: "the project's"}[project]
		p.Problem = cmp.Or(p.Problem, fmt.Sprintf("Language servers are off until %s %s is corrected: %v.", whose, filepath.Base(path), err))
		return
	}
	p.Offline = p.Offline || l.Network == "offline"
	p.AutoInstall = p.AutoInstall && !isFalse(l.AutoInstall)
	p.PostEdit = p.PostEdit && !isFalse(l.PostEditDiagnostics)
	p.Python = cmp.Or(l.PythonInterpreter, p.Python)
	p.Exclude = append(p.Exclude, l.Diagnostics.ExcludeDirectories...)
	l.Diagnostics.apply(&p.Timing, project)
	for i := range p.Routes {
		l.Diagnostics.apply(&p.Routes[i].Timing, project)
	}
	for id, settings := range l.Servers {
		if p.Route(id) == nil {
			p.Routes = append(p.Routes, Route{Entry: catalog.Entry{ID: id}, Timing: p.Timing})
		}
		settings.apply(p.Route(id), project)
	}
}

func isFalse(b *bool) bool { return b != nil && !*b }
func isTrue(b *bool) bool  { return b != nil && *b }

func (t timingLayer) apply(to *Timing, onlyLower bool) {
	set := func(field *time.Duration, ms *int) {
		if ms != nil && (!onlyLower || time.Duration(*ms)*time.Millisecond < *field) {
			*field = time.Duration(*ms) * time.Millisecond
		}
	}
	set(&to.PushGrace, t.PushGraceMs)
	set(&to.Settle, t.SettleMs)
	set(&to.PullGrace, t.PullGraceMs)
	set(&to.Request, t.RequestTimeoutMs)
}

func (s serverLayer) apply(r *Route, project bool) {
	if s.Enabled != nil {
		r.Disabled = !*s.Enabled
	}
	r.AutoInstall = r.AutoInstall && !isFalse(s.AutoInstall)
	if s.Priority != nil && (!project || *s.Priority < r.Priority) {
		r.Priority = *s.Priority
	}
	if project {
		return
	}
	if s.Command != nil && !slices.Equal(r.Commands, []string{*s.Command}) {
		r.Commands, r.Manual, r.Recipe, r.AutoInstall = []string{*s.Command}, true, "", false
		if dialect, known := catalog.DialectOf(*s.Command); known {
			r.Dialect = dialect
		}
		r.Adopts, r.Needs = nil, nil
	}
	if s.Args != nil {
		r.Args = s.Args
	}
	if s.Roles != nil {
		r.Roles = s.Roles
	}
	if s.Extensions != nil {
		r.Extensions = nil
		for _, ext := range s.Extensions {
			r.Extensions = append(r.Extensions, strings.ToLower(ext))
		}
	}
	r.Env, r.Initialization, r.Languages = s.Env, s.Initialization, map[string]string{}
	for i, ext := range r.Extensions {
		switch {
		case len(s.LanguageIDs) == 0 || slices.Contains(s.LanguageIDs, catalog.Language(ext)):
		case len(s.LanguageIDs) == len(r.Extensions):
			r.Languages[ext] = s.LanguageIDs[i]
		default:
			r.Languages[ext] = s.LanguageIDs[0]
		}
	}
	for ext, id := range s.LanguageIDByExtension {
		r.Languages[strings.ToLower(ext)] = id
	}
	if s.Diagnostics != nil {
		s.Diagnostics.apply(&r.Timing, false)
	}
}
