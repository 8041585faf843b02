package sweep

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/protocol"
)

// reach is how a name can be reached, which decides where an occurrence could mean it.
type reach int

const (
	topLevel  reach = iota // by itself, or after its module
	member                 // after any value
	parameter              // in its function, and as a keyword in a call (Python)
	local                  // in its function
)

// An origin is the declaration of the symbol.
type origin struct {
	Location
	symbol protocol.Symbol // zero if the outline does not list it
	reach  reach
	scope  protocol.Range // of the outermost function around a local or a parameter
}

func (c *common) findOrigin(ctx context.Context, at Spot, defs []Location) error {
	c.placeOrigin(at, defs, true)
	_, inFunction, err := c.outlineOrigin(ctx, at, functionKinds)
	symbol := c.origin.symbol
	isMember := slices.Contains([]protocol.Kind{protocol.Method, protocol.Property, protocol.Field}, symbol.Kind) ||
		(symbol.Container != "" || symbol.Name == "") && c.anyPlace(func(p *place) bool { return p.found && dotted(p.before()) })
	c.setReach(isMember, inFunction)
	return err
}

// placeOrigin takes the spot for the declaration, unless follow lets it move to a definition that the answer has too.
// Any other definition is not the symbol: the spot is then only a local name for that, as an import's alias is.
func (c *common) placeOrigin(at Spot, defs []Location, follow bool) {
	start := at.Offset - len(protocol.Widen(at.Doc.Text.Raw[:at.Offset], at.Offset, at.Offset))
	c.origin.Location = Location{at.Doc.Path, start}
	if i := slices.IndexFunc(defs, c.isOurs); i >= 0 && c.holdsWord(defs[i]) && follow {
		c.origin.Location = defs[i]
	} else if c.plan == nil && len(defs) > 0 && c.holdsWord(defs[0]) {
		c.origin.Location, c.answer[defs[0]] = defs[0], true
	}
}

// outlineOrigin looks the declaration up in its file's outline. It moves the spot there, if the server can open that file.
func (c *common) outlineOrigin(ctx context.Context, at Spot, functions []protocol.Kind) (_ Spot, inFunction bool, err error) {
	doc := at.Doc
	if c.origin.Path != doc.Path {
		if c.isInstalled(c.origin.Path) || !at.Route.Reads(c.origin.Path) {
			return at, false, nil
		}
		if doc, err = at.Docs.Open(ctx, c.origin.Path); err != nil {
			return at, false, err
		}
	}
	outline, err := at.Outline(ctx, doc)
	c.origin.symbol, c.origin.scope, inFunction = describe(outline, doc.Text.Position(c.origin.Offset), functions)
	return Spot{at.Server, doc, c.origin.Offset, c.word}, inFunction, ignoreRefusal(err)
}

func (c *common) setReach(isMember, inFunction bool) {
	if isMember {
		c.origin.reach = member
	} else if inFunction && !c.anyPlace(func(p *place) bool { return p.found && p.file.path != c.origin.Path }) {
		c.origin.reach = local
	}
}

var functionKinds = []protocol.Kind{protocol.Function, protocol.Method, protocol.Constructor}

// describe returns the symbol that is declared at a position, and the outermost function around it.
func describe(outline protocol.Symbols, at protocol.Position, functions []protocol.Kind) (own protocol.Symbol, scope protocol.Range, inFunction bool) {
	for _, s := range outline {
		if s.At == at {
			own = s
		} else if !inFunction && slices.Contains(functions, s.Kind) && s.Range.Holds(at) {
			scope, inFunction = s.Range, true
		}
	}
	return own, scope, inFunction
}

// moduleName is the name under which other files import a file.
func moduleName(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	if name == "index" || name == "__init__" || name == "mod" {
		return filepath.Base(filepath.Dir(path))
	}
	return name
}
