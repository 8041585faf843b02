package sweep

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/protocol"
)

// A Reason says why a line is in doubt, in words for the agent.
type Reason string

// The reasons. With the first five, the old name stays on the line.
const (
	Unknown   Reason = "No server can tell what the name means there."
	Kindred   Reason = "A declaration of the same name may have to match this one."
	ByName    Reason = "A string may look the symbol up by its name."
	Example   Reason = "An example in a comment, which may run as a test, uses the name."
	NotEdited Reason = "The name means this symbol there, but cannot be changed safely."

	Taken     Reason = "The new name is already in use there."
	Outside   Reason = "Code outside the project may use this symbol by its old name."
	Breaks    Reason = "The rename would cause an error there."
	Unchecked Reason = "The server did not finish checking the result."
)

// KeepsOldName reports whether the doubt is about an occurrence of the old name.
func (r Reason) KeepsOldName() bool {
	return slices.Contains([]Reason{Unknown, Kindred, ByName, Example, NotEdited}, r)
}

func (w *Sweep) findDoubts(ctx context.Context) {
	for _, p := range w.places {
		if p.open() {
			// Another declaration can stand in a rename's way, but it is no reference.
			if why := w.doubtAbout(ctx, p); why != "" && (w.plan != nil || why != Kindred || !slices.Contains(p.defs, p.location())) {
				w.doubt(p, why)
			}
		}
	}
}

// doubtAbout returns nothing if the place is shown to mean another symbol.
func (w *Sweep) doubtAbout(ctx context.Context, p *place) Reason {
	switch {
	case w.language == python && w.origin.reach == topLevel && inImport(w.file(w.origin.Path).code(), w.origin.Offset) &&
		takenFrom(p.file.code(), p.Offset, moduleName(w.origin.Path)):
		return Unknown // its definition leads through the renamed alias, to what that stands for
	case len(p.defs) > 0:
	case p.Prose && w.isLookup(p):
		return ByName
	case p.Prose && w.isExample(p) && w.origin.reach != parameter:
		return Example
	case p.Prose || w.outOfReach(p):
		return ""
	default:
		return Unknown
	}
	for _, d := range p.defs {
		if why := w.doubtAboutDefinition(ctx, p, d); why != "" {
			return why
		}
	}
	return ""
}

// outOfReach reports whether a place without a definition is written as no use of the symbol can be.
func (w *Sweep) outOfReach(p *place) bool {
	if w.origin.reach != topLevel || w.language == golang {
		return false
	}
	if w.language == python && w.isKeyword(p) {
		return true
	}
	// What a module declares follows a dot only where that module, or one that passes it on, is at hand.
	return dotted(p.before()) && !w.namesOurModule(p.file)
}

// namesOurModule reports whether a file names a module that has the symbol. It is asked only once all of those are known.
func (w *Sweep) namesOurModule(f *file) bool {
	if w.modules == nil {
		w.modules, w.importers = map[string]bool{}, map[*file]bool{}
		for _, p := range w.places {
			if p.ours() {
				w.modules[moduleName(p.file.path)] = true
			}
		}
	}
	if _, known := w.importers[f]; !known {
		w.importers[f] = false
		for module := range w.modules {
			if (module != moduleName(f.path) || module == moduleName(w.origin.Path)) && protocol.FindWord(f.text.Raw, module) >= 0 {
				w.importers[f] = true
				break
			}
		}
	}
	return w.importers[f]
}

func (w *Sweep) doubtAboutDefinition(ctx context.Context, p *place, d Location) Reason {
	declaration := w.byPlace[d]
	switch {
	case w.isInstalled(d.Path):
		if w.isCopyOfOurs(d.Path) {
			return Unknown
		}
		return ""
	case w.language == scripts:
		return w.doubtInScript(p, d)
	case declaration == nil: // an alias of another name, or something that a build made
		if w.holdsWord(d) && w.language != golang && w.isBuilt(d.Path) {
			return Unknown
		}
		return ""
	case w.language == golang:
		return w.doubtInGo(declaration)
	case w.language == python && w.origin.reach == topLevel && inImport(declaration.file.code(), d.Offset):
		return Unknown // an import that leads nowhere counts as its own declaration
	case w.language == python && declaration == p && w.kinship(ctx, p) == unsure:
		return Kindred
	}
	return ""
}

// isCopyOfOurs reports whether an installed file may be one of the project's own package.
func (w *Sweep) isCopyOfOurs(path string) bool {
	if w.isInstalled(w.origin.Path) {
		return false
	}
	path = filepath.ToSlash(path)
	if w.language == scripts {
		return strings.Contains(path, "/node_modules/"+w.packageName(w.origin.Path)+"/")
	}
	name := filepath.Base(w.origin.Path)
	return strings.HasSuffix(path, "/site-packages/"+name) ||
		strings.Contains(path, "/site-packages/") && strings.HasSuffix(path, "/"+filepath.Base(filepath.Dir(w.origin.Path))+"/"+name)
}

// isLookup reports whether a place is in a string that can name a symbol at run time, as in getattr(x, "name").
func (w *Sweep) isLookup(p *place) bool {
	dynamic := w.language == python || w.language == scripts || slices.Contains([]string{"ruby", "php"}, catalog.Language(p.file.path))
	return dynamic && namesSymbols(p.file.text.Raw, p.Start, p.End)
}

// isExample reports whether a place is in a documentation test.
func (w *Sweep) isExample(p *place) bool {
	return w.language == rust && inRustExample(p.before()) && w.inRustLibrary() || w.language == python && inPythonExample(p.before())
}

// inRustLibrary reports whether a documentation test could reach the symbol, as it cannot a program's or a private function.
func (w *Sweep) inRustLibrary() bool {
	line := lastLine(w.file(w.origin.Path).text.Raw[:max(0, w.origin.Offset)])
	return !slices.Contains([]string{"examples", "tests", "benches", "bin"}, filepath.Base(filepath.Dir(w.origin.Path))) && filepath.Base(w.origin.Path) != "main.rs" &&
		(w.origin.symbol.Kind != protocol.Function || strings.Contains(line, "pub") || indentation(line) > 0)
}
