package sweep

import (
	"context"
	"slices"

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
			if why := w.language.doubtAbout(ctx, p); why != "" && (w.plan != nil || why != Kindred || !slices.Contains(p.defs, p.location())) {
				w.doubt(p, why)
			}
		}
	}
}

func (c *common) doubtAbout(_ context.Context, p *place) Reason { return c.judge(p, c.doubtAboutBuilt) }

// judge is doubtAbout, given a language's verdict on a definition that lies in the repository.
func (c *common) judge(p *place, verdict func(definition Location) Reason) Reason {
	switch {
	case len(p.defs) > 0:
	case p.Prose && c.isLookup(p):
		return ByName
	case p.Prose:
		return ""
	// What a module declares follows a dot only where that module, or one that passes it on, is at hand.
	case c.origin.reach != topLevel || !dotted(p.before()) || c.namesOurModule(p.file):
		return Unknown
	}
	for _, d := range p.defs {
		if !c.isInstalled(d.Path) {
			if why := verdict(d); why != "" {
				return why
			}
		} else if c.isCopyOfOurs(d.Path) {
			return Unknown
		}
	}
	return ""
}

// doubtAboutBuilt doubts a definition that a build made, which may be a copy of the symbol's.
func (c *common) doubtAboutBuilt(d Location) Reason {
	if c.byPlace[d] == nil && c.holdsWord(d) && c.isBuilt(d.Path) {
		return Unknown
	}
	return ""
}

// namesOurModule reports whether a file names a module that has the symbol. It is asked only once all of those are known.
func (c *common) namesOurModule(f *file) bool {
	if c.modules == nil {
		c.modules, c.importers = map[string]bool{}, map[*file]bool{}
		for _, p := range c.places {
			if p.ours() {
				c.modules[moduleName(p.file.path)] = true
			}
		}
	}
	if _, known := c.importers[f]; !known {
		c.importers[f] = false
		for module := range c.modules {
			if (module != moduleName(f.path) || module == moduleName(c.origin.Path)) && protocol.FindWord(f.text.Raw, module) >= 0 {
				c.importers[f] = true
				break
			}
		}
	}
	return c.importers[f]
}
