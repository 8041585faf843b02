package sweep

import (
	"context"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/project"
)

// Declaration moves a spot in a script, in Python or in Rust's use to where the project's source declares its name. At a use of an
// imported name, the server would only give the import an alias, and it would search or edit a sibling's built files.
func Declaration(ctx context.Context, p *project.Project, at Spot) (Spot, error) {
	w := newSweep(p, at)
	script, isScript := w.language.(*scripts)
	_, isPython := w.language.(*python)
	_, isRust := w.language.(*rust)
	if moves := isScript || isPython || isRust && inUse(at.Doc.Text.Raw[:at.Offset]); !moves || at.Word == "" {
		return at, nil
	}
	// A few steps lead from a use to an export, from there to a built file, and from there to the source.
	for range 4 {
		defs, err := w.servers.lookUp(ctx, at.Server, at.Doc, "definition", at.Offset)
		if err != nil || len(defs) == 0 || !w.holdsWord(defs[0]) || w.isInstalled(defs[0].Path) {
			return at, err
		}
		d, f := defs[0], w.file(defs[0].Path)
		if !isScript {
			if !w.isBuilt(d.Path) && disk.Within(at.Root, d.Path) {
				at = moved(ctx, p, at, d)
			}
			break
		}
		if w.isBuilt(d.Path) || isDeclarationFile(d.Path) {
			if len(w.places) == 0 {
				if err := w.findSources(ctx, at, nil); err != nil {
					return at, err
				}
				w.listPlaces()
			}
			if sources := script.twins.sourcesOf(d); len(sources) > 0 {
				at = moved(ctx, p, at, sources[0].location())
				continue
			}
		}
		// Asked at {name}, the server takes the value and not the key. Only in an export are the two one symbol.
		if d == (Location{at.Doc.Path, at.Offset}) || looksShorthand(f.code(), d.Offset, len(w.word)) && !isExported(f.code(), d.Offset) {
			break
		}
		at = moved(ctx, p, at, d)
	}
	return at, nil
}

// moved returns the spot at another location, if the server can open that.
func moved(ctx context.Context, p *project.Project, at Spot, to Location) Spot {
	if disk.Within(p.Workspace, to.Path) && at.Route.Reads(to.Path) {
		if doc, err := at.Docs.Open(ctx, to.Path); err == nil {
			at.Doc, at.Offset = doc, to.Offset
		}
	}
	return at
}
