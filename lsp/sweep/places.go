package sweep

import (
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// A place is one occurrence of the name.
type place struct {
	server.Mention
	file *file

	found     bool // it is in the server's own answer
	keepsName bool // its edit leaves the old name beside the new, as in {old: new}
	same      bool // it was shown to mean the symbol
	unrelated bool // it was shown to mean another, in some way other than by its definitions
	shorthand bool // it stands for a key and a value at once
	settled   bool // the server has shown how it would edit it
	defs      []Location
}

func (p *place) location() Location { return Location{p.file.path, p.Offset} }

// ours reports whether a name that is declared here is the symbol.
func (p *place) ours() bool { return (p.found || p.same) && !p.keepsName }

// open reports whether a place's meaning has yet to be settled.
func (p *place) open() bool { return !p.found && !p.same && !p.unrelated }

func (p *place) before() string { return p.file.text.Raw[:p.Offset] }

func (p *place) use() Use {
	return Use{p.file.path, p.file.text.Plain(p.file.text.Position(p.Offset)), slices.Contains(p.defs, p.location())}
}

// occurrences are all the places of one name.
type occurrences struct {
	*repository
	word    string
	origin  origin
	answer  map[Location]bool // the references that the server found
	sources []string          // all that hold the word
	places  []*place          // in order
	byPlace map[Location]*place
}

func (o *occurrences) listPlaces() {
	for _, path := range o.sources {
		f := o.file(path)
		for _, m := range server.Mentioned(path, f.text.Raw, o.word) {
			m.Prose = m.Prose || isMarkdown(path)
			p := &place{Mention: m, file: f}
			f.places, o.places, o.byPlace[p.location()] = append(f.places, p), append(o.places, p), p
		}
	}
}

// accept takes locations as part of the server's answer.
func (o *occurrences) accept(found []Location) {
	for _, l := range found {
		if o.answer[l] = true; o.byPlace[l] != nil {
			o.byPlace[l].found = true
		}
	}
}

func (o *occurrences) isOurs(l Location) bool {
	if p := o.byPlace[l]; p != nil {
		return p.ours()
	}
	return o.answer[l]
}

func (o *occurrences) holdsWord(l Location) bool {
	raw := o.file(l.Path).text.Raw
	return l.Offset >= 0 && strings.HasPrefix(raw[l.Offset:], o.word) && protocol.Widen(raw, l.Offset, l.Offset) == o.word
}

func (o *occurrences) after(p *place) string { return p.file.text.Raw[p.Offset+len(o.word):] }

// inScope reports whether an offset lies in the function that declares a local or a parameter.
func (o *occurrences) inScope(f *file, offset int) bool {
	return f.path == o.origin.Path && o.origin.scope.Holds(f.text.Position(offset))
}

// isCopyOfOurs reports whether an installed file may be one of the project's own package.
func (o *occurrences) isCopyOfOurs(path string) bool {
	if o.isInstalled(o.origin.Path) {
		return false
	}
	path = filepath.ToSlash(path)
	if strings.Contains(path, "/node_modules/"+o.packageName(o.origin.Path)+"/") {
		return true
	}
	name := filepath.Base(o.origin.Path)
	return strings.HasSuffix(path, "/site-packages/"+name) ||
		strings.Contains(path, "/site-packages/") && strings.HasSuffix(path, "/"+filepath.Base(filepath.Dir(o.origin.Path))+"/"+name)
}

// anyPlace reports whether some place passes a test.
func (o *occurrences) anyPlace(test func(*place) bool) bool {
	return slices.ContainsFunc(o.places, test)
}
