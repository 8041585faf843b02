package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"linco-tray/lsp/fault"
	"linco-tray/lsp/project"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
	"linco-tray/lsp/sweep"
)

// A view turns what servers report into what a result shows.
type view struct {
	project       *project.Project
	offset, limit int // of the page that the call asks for
}

const maxSourceLine = 160

// place is a location as results show it.
type place struct {
	Path      string `json:"path"`
	Line      int    `json:"line"`
	Character int    `json:"character"`
	// PackagePath names a dependency's file from its package on, where Path can only say that it is external.
	PackagePath string `json:"packagePath,omitempty"`
	Body        string `json:"body,omitempty"`
	Text        string `json:"text,omitempty"`
	Caller      string `json:"caller,omitempty"`

	file  string
	at    protocol.Position
	plain bool // its position already gives a byte order mark no column
}

func (v view) place(uri string, at protocol.Position) place {
	file, _ := protocol.Path(uri)
	return place{Path: v.project.Name(file), Line: at.Line + 1, Character: at.Character, file: file, at: at}
}

func (p place) external() int { return strings.Count(p.Path, "<external>") }

// list sorts places, and returns the page that the call asks for, each with its line of source.
func (v view) list(s *server.Server, key string, places []place, other protocol.Object) json.RawMessage {
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(a.external()-b.external(), cmp.Compare(a.file, b.file), a.at.Compare(b.at))
	})
	places = slices.CompactFunc(places, func(a, b place) bool { return a.file == b.file && a.at == b.at })
	shown := first(places[min(v.offset, len(places)):], v.limit)
	var text protocol.Text
	var packagePath string
	for i := range shown {
		p := &shown[i]
		if i == 0 || p.file != shown[i-1].file {
			text, packagePath = v.readable(s, p.file)
		}
		if !p.plain {
			p.Character = text.Plain(p.at).Character
		}
		p.Text = fault.Cut(strings.TrimSpace(strings.TrimPrefix(text.Line(p.at.Line), protocol.BOM)), maxSourceLine)
		if p.PackagePath = packagePath; packagePath != "" && key == "definitions" {
			p.Body = fault.Cut(declarationText(text, p.at.Line), maxBody/len(shown))
		}
	}
	if v.offset > 0 {
		other["offset"] = v.offset
	}
	return page(key, shown, len(places), other)
}

// someOf lists the first items, and counts the rest.
func someOf(items []string, n int) string {
	list := strings.Join(first(items, n), ", ")
	if len(items) > n {
		list += fmt.Sprintf(" and %d more", len(items)-n)
	}
	return list
}

func shortName(p *project.Project, path string) string { return fault.Cut(p.Name(path), 160) }

func (v view) names(paths []string) (names []string) {
	for _, path := range paths {
		names = append(names, shortName(v.project, path))
	}
	return names
}

func (v view) places(found []protocol.Location) (places []place) {
	for _, l := range found {
		places = append(places, v.place(l.URI, l.Range.Start))
	}
	return places
}

func (v view) placeOf(use sweep.Use) place {
	p := v.place(protocol.URI(use.Path), use.At)
	p.plain = true
	return p
}
