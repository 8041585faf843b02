package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// withFile runs do with the call's file open in its main server, which must have the capability.
func (c *call) withFile(ctx context.Context, role catalog.Role, capability string, do func(*server.Server, *server.Doc) error) error {
	path, err := disk.Resolve(c.Workspace, c.FilePath)
	if err != nil {
		return err
	}
	target, err := c.Main(ctx, path, role, strings.Fields(c.Server)...)
	if err != nil {
		return err
	}
	return c.Pool.Use(ctx, target, func(s *server.Server) error {
		if !s.Can(capability) {
			return missing(s)
		}
		doc, err := s.Open(ctx, path)
		if err != nil {
			return err
		}
		return do(s, doc)
	})
}

func missing(s *server.Server) error {
	return fault.New(fault.CapabilityMissing, "%s cannot do this. Use a text search, or another server.", s.Route.ID)
}

// A spot is the place that a call asks about.
type spot struct {
	*server.Server
	doc  *server.Doc
	at   protocol.Position
	word string // the identifier there, if any
}

func (c *call) withSpot(ctx context.Context, role catalog.Role, capability string, do func(spot) error) error {
	if (c.Symbol == "") == (c.Character == nil) || c.Symbol == "" && c.Line == 0 {
		return fault.New(fault.InvalidInput, "Give line and character, line and symbol, or symbol alone.")
	}
	return c.withFile(ctx, role, capability, func(s *server.Server, doc *server.Doc) error {
		offset, err := c.locate(ctx, s, doc)
		if err != nil {
			return err
		}
		return do(spot{s, doc, doc.Text.Position(offset), protocol.Widen(doc.Text.Raw, offset, offset)})
	})
}

// locate returns the byte offset that the call's arguments name.
func (c *call) locate(ctx context.Context, s *server.Server, doc *server.Doc) (int, error) {
	text, name := protocol.NewText(doc.Text.Raw, false), lastPart(c.Symbol)
	if c.Line == 0 {
		return c.declared(ctx, s, doc)
	}
	if c.Line > text.Lines() {
		return 0, fault.New(fault.InvalidFile, "The file has only %d lines.", text.Lines())
	}
	if c.Character != nil {
		offset, ok := text.Offset(protocol.Position{Line: c.Line - 1, Character: *c.Character})
		if !ok {
			return 0, fault.New(fault.InvalidFile, "Line %d has no such character. Give symbol in place of character.", c.Line)
		}
		return offset, nil
	}
	start, _ := text.Offset(protocol.Position{Line: c.Line - 1})
	if i := protocol.FindWord(text.Line(c.Line-1), c.Symbol); i >= 0 {
		return start + i + len(c.Symbol) - len(name), nil
	}
	if i := protocol.FindWord(text.Line(c.Line-1), name); i >= 0 {
		return start + i, nil
	}
	return 0, fault.New(fault.InvalidFile, "That symbol is not on line %d. Leave line out to look for its declaration.", c.Line)
}

func lastPart(name string) string { return name[strings.LastIndexAny(name, ".:")+1:] }

// declared finds a symbol by its declaration in the file or, failing that, by its first mention.
func (c *call) declared(ctx context.Context, s *server.Server, doc *server.Doc) (int, error) {
	name := lastPart(c.Symbol)
	var outline []symbol
	if s.Can("documentSymbolProvider") {
		var err error
		if outline, err = documentSymbols(ctx, s, doc); err != nil {
			return 0, err
		}
	}
	plain := strings.NewReplacer("(", "", ")", "", "*", "", "::", ".", "impl ", "") // Go says (*T).m, and Rust impl T
	outline = slices.DeleteFunc(outline, func(sym symbol) bool {
		return !strings.HasSuffix("."+plain.Replace(sym.Container+"."+sym.Name), "."+plain.Replace(c.Symbol))
	})
	if top := slices.DeleteFunc(slices.Clone(outline), func(sym symbol) bool { return sym.Container != "" || sym.Name != c.Symbol }); len(top) == 1 {
		outline = top
	}
	if len(outline) > 1 {
		var lines []int
		for _, sym := range first(outline, 10) {
			lines = append(lines, sym.at.Line+1)
		}
		return 0, fault.New(fault.InvalidInput, "Several symbols have that name. Give line, one of %s.", fmt.Sprint(lines))
	}
	from := 0
	if len(outline) == 1 {
		from, _ = doc.Text.Offset(outline[0].at)
	}
	if i := protocol.FindWord(doc.Text.Raw[from:], name); i >= 0 && (len(outline) == 1 || strings.Contains(doc.Text.Raw, c.Symbol)) {
		if len(outline) == 0 && name != c.Symbol {
			return strings.Index(doc.Text.Raw, c.Symbol) + len(c.Symbol) - len(name), nil
		}
		return from + i, nil
	}
	return 0, fault.New(fault.InvalidFile, "That symbol is not in this file. lsp_symbols can search the workspace for it.")
}

// loadAll waits until the server would give a whole answer about the spot.
func (at spot) loadAll(ctx context.Context) error { return at.Load(ctx, at.doc, at.word) }

// loadSome waits for the server too, but settles for less. It returns the fields that say so.
func (at spot) loadSome(ctx context.Context) (protocol.Object, error) {
	err := at.Load(ctx, at.doc, "")
	if fault.Is(err, fault.NotLoaded) {
		return protocol.Object{"unconfirmed": fault.Public(err).Hint}, nil
	}
	return protocol.Object{}, err
}
