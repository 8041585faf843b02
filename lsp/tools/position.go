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
	"linco-tray/lsp/sweep"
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
		if !s.Conn.Can(capability) {
			return missing(s)
		}
		doc, err := s.Docs.Open(ctx, path)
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
type spot = sweep.Spot

func (c *call) withSpot(ctx context.Context, role catalog.Role, capability string, do func(spot) error) error {
	if (c.Symbol == "") == (c.Character == nil) || c.Symbol == "" && c.Line == 0 {
		return fault.New(fault.InvalidInput, "Give line and character, line and symbol, or symbol alone.")
	}
	return c.withFile(ctx, role, capability, func(s *server.Server, doc *server.Doc) error {
		offset, err := c.locate(ctx, s, doc)
		if err != nil {
			return err
		}
		return do(spot{Server: s, Doc: doc, Offset: offset, Word: protocol.Widen(doc.Text.Raw, offset, offset)})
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
	outline, err := s.Outline(ctx, doc)
	if err != nil {
		return 0, err
	}
	outline = slices.DeleteFunc(outline, func(sym protocol.Symbol) bool { return !named(sym, c.Symbol) })
	if top := slices.DeleteFunc(slices.Clone(outline), func(sym protocol.Symbol) bool { return sym.Container != "" || sym.Name != c.Symbol }); len(top) == 1 {
		outline = top
	}
	if len(outline) > 1 {
		var lines []int
		for _, sym := range first(outline, 10) {
			lines = append(lines, sym.At.Line+1)
		}
		return 0, fault.New(fault.InvalidInput, "Several symbols have that name. Give line, one of %s.", fmt.Sprint(lines))
	}
	from := 0
	if len(outline) == 1 {
		from, _ = doc.Text.Offset(outline[0].At)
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
func loadAll(ctx context.Context, at spot) error { return at.Load(ctx, at.Doc, at.Word) }

// loadSome waits for the server too, but settles for less. It returns the fields that say so.
func loadSome(ctx context.Context, at spot) (protocol.Object, error) {
	err := at.Load(ctx, at.Doc, "")
	if fault.Is(err, fault.NotLoaded) {
		return protocol.Object{"unconfirmed": fault.Public(err).Hint}, nil
	}
	return protocol.Object{}, err
}

// atDeclaration moves a spot to where its name is declared, and waits for the whole project.
func (c *call) atDeclaration(ctx context.Context, at spot) (spot, error) {
	if err := loadAll(ctx, at); err != nil {
		return at, err
	}
	origin, err := sweep.Declaration(ctx, c.Project, at)
	if err == nil && origin.Doc != at.Doc {
		err = loadAll(ctx, origin)
	}
	return origin, err
}
