package sweep

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// rust also looks into documentation tests, in which rust-analyzer resolves no name.
type rust struct {
	*common
	includers map[string]string // of each Markdown file that is part of a crate's documentation
	examples  map[*file]*examples
}

var includedDocs = pattern(`\bdoc\s*=\s*include_str!\s*\(\s*"([^"]+)"`)

func isMarkdown(path string) bool { return catalog.Extension(path) == ".md" }

func (r *rust) otherSources(ctx context.Context, at Spot, answered []string) ([]string, error) {
	others, err := r.common.otherSources(ctx, at, answered)
	if err != nil {
		return nil, err
	}
	includers, err := at.Sources.Holding(ctx, "include_str", nil)
	for _, includer := range includers {
		for _, match := range includedDocs().FindAllStringSubmatch(r.file(includer).text.Raw, -1) {
			path := disk.Absolute(filepath.Dir(includer), match[1])
			if isMarkdown(path) && r.includers[path] == "" && !r.isInstalled(path) && protocol.FindWord(r.file(path).text.Raw, r.word) >= 0 {
				r.includers[path], others = includer, append(others, path)
			}
		}
	}
	return others, err
}

// host returns the source file whose documentation a file holds.
func (r *rust) host(f *file) string { return cmp.Or(r.includers[f.path], f.path) }

func (r *rust) examplesIn(f *file) *examples {
	if r.examples[f] == nil {
		r.examples[f] = findExamples(f.text.Raw, isMarkdown(f.path), r.word, r.library(r.host(f)))
	}
	return r.examples[f]
}

var (
	libraryName = pattern(`(?m)^\[lib\][^[]*?^\s*name\s*=\s*["']([\w-]+)`)
	packageName = pattern(`(?ms)^\[package\].*?^\s*name\s*=\s*["']([\w-]+)`)
)

// library returns the name of the library that a file may belong to, or nothing. Only a library has documentation tests.
func (r *rust) library(path string) string {
	dir, _ := disk.Nearest(r.root, filepath.Dir(path), "Cargo.toml")
	manifest := r.file(filepath.Join(dir, "Cargo.toml")).text.Raw
	rel, _ := disk.Rel(dir, path)
	isProgram := slices.ContainsFunc([]string{"examples/", "tests/", "benches/", "src/bin/", "src/main.rs", "build.rs"}, func(prefix string) bool {
		return strings.HasPrefix(rel, prefix)
	})
	if isProgram || !strings.Contains(manifest, "[lib]") && !disk.Exists(dir, "src", "lib.rs") {
		return ""
	}
	name := "unknown"
	for _, key := range []*regexp.Regexp{packageName(), libraryName()} {
		if match := key.FindStringSubmatch(strings.TrimPrefix(manifest, protocol.BOM)); match != nil {
			name = match[1]
		}
	}
	return strings.ReplaceAll(name, "-", "_")
}

func (r *rust) couldMean(p *place) bool {
	if !p.Prose || r.origin.reach == local {
		return r.common.couldMean(p)
	}
	_, inExample := r.examplesIn(p.file).offsets[p.Offset]
	return inExample && r.isPublic()
}

// isPublic reports whether a documentation test may reach the symbol, as it cannot a program's or a private function.
func (r *rust) isPublic() bool {
	if r.origin.Path == "" || r.isInstalled(r.origin.Path) { // the first, until the declaration has been found
		return true
	}
	line := lastLine(r.file(r.origin.Path).text.Raw[:max(0, r.origin.Offset)])
	return r.library(r.origin.Path) != "" && (r.origin.symbol.Kind != protocol.Function || strings.Contains(line, "pub") || indentation(line) > 0)
}

func (r *rust) findDefinitions(ctx context.Context) {
	r.servers.byFile(ctx, r.places, openCode, func(s *server.Server, doc *server.Doc, _ *file) error {
		// The server of another workspace must first be sent the files that it would misread.
		if s.Root != r.servers.target.Root {
			if err := s.Load(ctx, doc, r.word); err != nil {
				return err
			}
		}
		return r.servers.define(ctx, s, doc, openCode)
	})
	for _, path := range r.sources {
		if f := r.file(path); slices.ContainsFunc(f.places, func(p *place) bool { return p.Prose && p.open() }) && ctx.Err() == nil {
			_ = r.servers.use(ctx, r.host(f), func(s *server.Server, doc *server.Doc) error {
				start := len(doc.Text.Raw)
				return s.Pretend(ctx, map[string]string{doc.Path: doc.Text.Raw + r.examplesIn(f).code}, func() error {
					return r.defineExamples(ctx, s, doc, start, f)
				})
			})
		}
	}
}

// defineExamples finds the definitions of the places in a file's examples, whose code a document has from start on.
func (r *rust) defineExamples(ctx context.Context, s *server.Server, doc *server.Doc, start int, f *file) error {
	offsets, inComment := r.examplesIn(f).offsets, map[int]int{}
	for inFile, inCode := range offsets {
		inComment[start+inCode] = inFile
	}
	for _, p := range f.places {
		if !p.Prose || !p.open() {
			continue
		}
		var found protocol.Locations
		if err := s.Conn.Call(ctx, "textDocument/definition", doc.At(doc.Text.Position(start+offsets[p.Offset])), &found); ignoreRefusal(err) != nil {
			return err
		}
		p.defs = r.locate(s, found)
		for i, l := range found { // an example can have declarations of its own
			offset, _ := doc.Text.Offset(l.Range.Start)
			if inFile, own := inComment[offset]; own && p.defs[i].Path == doc.Path {
				p.defs[i] = Location{f.path, inFile}
			}
		}
	}
	return nil
}

func (r *rust) findSame(ctx context.Context) {
	if r.plan == nil { // the server's rename takes a trait's method along, but its references do not
		r.joinOverrides(ctx)
	}
	r.markSame(r.leadsToOurs)
	for _, p := range r.places {
		p.same = p.same || r.origin.symbol.Kind == protocol.Field && r.losesShorthand(p)
	}
}

// losesShorthand reports whether the server's edit turns S { old } into S { new }, as it does in a macro's arguments.
// That renames both a field and a variable.
func (r *rust) losesShorthand(p *place) bool {
	return r.plan != nil && p.found && !p.keepsName && looksShorthand(p.file.code(), p.Offset, len(r.word))
}

func (r *rust) doubtAbout(ctx context.Context, p *place) Reason {
	// A definition of another name stands behind an alias, which may be the symbol.
	unclear := len(p.defs) == 0 || slices.ContainsFunc(p.defs, func(d Location) bool { return !r.holdsWord(d) && !r.isInstalled(d.Path) })
	if p.Prose && unclear {
		return Example
	}
	if slices.ContainsFunc(p.defs, r.isAstray) {
		return Unknown
	}
	if len(p.defs) == 0 && r.isOtherKind(p) {
		return ""
	}
	return r.common.doubtAbout(ctx, p)
}

// isOtherKind reports whether the syntax shows a field where the symbol is a function, or the reverse. That holds
// also in code that #[cfg] switches off.
func (r *rust) isOtherKind(p *place) bool {
	field, method := rustMember(p.file.code(), p.Offset, len(r.word))
	return field && slices.Contains(functionKinds, r.origin.symbol.Kind) || method && r.origin.symbol.Kind == protocol.Field
}

// isAstray reports whether a definition misses the name in the symbol's own file, as when a server has read another
// text. A module's is the start of its file.
func (r *rust) isAstray(d Location) bool {
	return d.Path == r.origin.Path && !r.holdsWord(d) && (d.Offset < 0 || d.Offset > len(protocol.BOM))
}

func (r *rust) replacement(p *place) string {
	code, offset := p.file.code(), p.Offset
	if p.Prose {
		code, offset = server.Code("example.rs", r.examplesIn(p.file).code), r.examplesIn(p.file).offsets[p.Offset]
	}
	switch {
	case slices.ContainsFunc(p.defs, func(d Location) bool { return !r.isOurs(d) }):
		return "" // a macro uses the word for several things, or it is a field and a value at once
	case r.origin.symbol.Kind != protocol.Field || dotted(code[:offset]) || strings.HasPrefix(next(code[offset+len(r.word):]), ":"):
		return r.newName
	case looksShorthand(code, offset, len(r.word)):
		return r.newName + ": " + r.word
	}
	return ""
}

// findHazards makes no trial, because the compiler reads the disk.
func (r *rust) findHazards(_ context.Context, origin *place) {
	r.findClashes(func(path string) bool { return !isMarkdown(path) })
	r.doubtMain(origin)
	for _, p := range r.places {
		if code := p.file.code(); r.origin.reach == local && r.losesShorthand(p) && inBracesAfter(structName(), code, p.Offset) && inMacro(code, p.Offset) {
			r.doubt(p, Breaks)
		}
	}
	for f, e := range r.examples {
		i := slices.IndexFunc(f.places, func(p *place) bool { return p.Prose && p.same && !dotted(p.before()) })
		if i >= 0 && slices.ContainsFunc(server.Mentioned("example.rs", e.code, r.newName), func(m server.Mention) bool { return !m.Prose && !dotted(e.code[:m.Offset]) }) {
			r.doubt(f.places[i], Taken)
		}
	}
}
