package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
	"linco-tray/lsp/sweep"
)

// doubts are a sweep's, as results show them.
type doubts struct {
	places    []string // PATH:LINE
	reasons   []string // each with its first place
	keepsName bool     // at every place, the doubt is that the old name stays
	taken     []string // the places that have a rename's new name already
}

func (c *call) describe(all []sweep.Doubt) doubts {
	d, seen := doubts{keepsName: true}, map[sweep.Reason]bool{}
	for _, doubt := range all {
		at := fmt.Sprintf("%s:%d", c.names([]string{doubt.Path})[0], doubt.Line)
		if d.places = append(d.places, at); !seen[doubt.Reason] {
			seen[doubt.Reason], d.reasons = true, append(d.reasons, at+": "+string(doubt.Reason))
		}
		if doubt.Reason == sweep.Taken {
			d.taken = append(d.taken, at)
		}
		d.keepsName = d.keepsName && doubt.Reason.KeepsOldName()
	}
	return d
}

func (d doubts) any() bool { return len(d.places) > 0 }

// summary words a rename's doubts.
func (d doubts) summary() string {
	if len(d.taken) == len(d.places) {
		return "The new name is already in use at " + someOf(d.taken, 10)
	}
	if d.keepsName {
		return "The old name stays at " + someOf(d.places, 10)
	}
	return "It may be wrong at " + someOf(d.places, 10)
}

// A search is a server's answer about the whole project, with what a sweep adds to it.
type search struct {
	server *server.Server // only for its way of counting positions, since its turn is over
	places []place
	more   []sweep.Use
	calls  []sweep.Use
	doubts []sweep.Doubt
}

func references(ctx context.Context, at spot, declarations bool) (found protocol.Locations, err error) {
	params := at.Params()
	params["context"] = protocol.Object{"includeDeclaration": declarations}
	err = at.Conn.Call(ctx, "textDocument/references", params, &found)
	return found, err
}

// search runs ask, and checks the symbol's references against the text. ask is given those references.
func (c *call) search(ctx context.Context, capability string, ask func(at spot, all protocol.Locations) ([]place, error)) (s search, err error) {
	var rest *sweep.Sweep
	err = c.withSpot(ctx, catalog.Semantic, capability, func(at spot) (err error) {
		if !at.Conn.Can("referencesProvider") {
			return missing(at.Server)
		}
		if at, err = c.atDeclaration(ctx, at); err != nil {
			return err
		}
		all, err := references(ctx, at, c.IncludeDeclaration)
		if err != nil {
			return err
		}
		if s.places, err = ask(at, all); err != nil {
			return err
		}
		s.server = at.Server
		rest, err = sweep.ForReferences(ctx, c.Project, at, all, c.IncludeDeclaration)
		return err
	})
	if err != nil {
		return s, err
	}
	err = rest.Run(ctx)
	s.more, s.calls, s.doubts = rest.Uses(), rest.Calls(), rest.Doubts()
	return s, err
}

func (c *call) result(key string, s search) json.RawMessage {
	other := protocol.Object{}
	if len(s.doubts) > 0 {
		other["unconfirmed"] = "The name also occurs where no server can tell what it means, so the list may lack some. " +
			"Look at: " + someOf(c.describe(s.doubts).places, 10)
	}
	return c.list(s.server, key, s.places, other)
}

func (c *call) placeOf(use sweep.Use) place {
	p := c.place(protocol.URI(use.Path), use.At)
	p.plain = true
	return p
}

func (c *call) references(ctx context.Context) (any, error) {
	s, err := c.search(ctx, "referencesProvider", func(_ spot, found protocol.Locations) ([]place, error) { return c.places(found), nil })
	if err != nil {
		return nil, err
	}
	for _, use := range s.more {
		if c.IncludeDeclaration || !use.Declares {
			s.places = append(s.places, c.placeOf(use))
		}
	}
	return c.result("references", s), nil
}

func (c *call) implementations(ctx context.Context) (any, error) {
	s, err := c.search(ctx, "implementationProvider", func(at spot, _ protocol.Locations) ([]place, error) {
		var found protocol.Locations
		err := at.Conn.Call(ctx, "textDocument/implementation", at.Params(), &found)
		return c.places(found), err
	})
	if err != nil {
		return nil, err
	}
	// Where the server missed a use of the name, it may have missed an implementation.
	for _, use := range s.more {
		if !slices.ContainsFunc(s.places, func(p place) bool { return p.file == use.Path }) {
			s.doubts = append(s.doubts, sweep.Doubt{Path: use.Path, Line: use.At.Line + 1})
		}
	}
	return c.result("implementations", s), nil
}

func (c *call) callers(ctx context.Context) (any, error) {
	s, err := c.search(ctx, "callHierarchyProvider", func(at spot, _ protocol.Locations) ([]place, error) { return c.incomingCalls(ctx, at) })
	if err != nil {
		return nil, err
	}
	var added []place
	for _, use := range s.calls {
		if p := c.placeOf(use); !slices.ContainsFunc(s.places, func(known place) bool { return known.file == p.file && known.at.Line == p.at.Line }) {
			added = append(added, p)
		}
	}
	for i := range first(added, c.Offset+c.Limit) {
		added[i].Caller = c.callerOf(ctx, added[i])
	}
	s.places = append(s.places, added...)
	return c.result("callers", s), nil
}

// callerOf names the innermost function around a call, or else its file.
func (c *call) callerOf(ctx context.Context, call place) string {
	name := filepath.Base(call.file)
	target, err := c.Main(ctx, call.file, catalog.Semantic)
	if err != nil {
		return name
	}
	_ = c.Pool.Use(ctx, target, func(s *server.Server) error {
		outline, err := outlineOf(ctx, s, call.file)
		for _, symbol := range outline {
			if symbol.Range.Holds(call.at) && slices.Contains([]protocol.Kind{protocol.Function, protocol.Method, protocol.Constructor}, symbol.Kind) {
				name = symbol.Name
			}
		}
		return err
	})
	return c.Scrub.Line(name, 120)
}

func (c *call) incomingCalls(ctx context.Context, at spot) (places []place, err error) {
	var functions []json.RawMessage
	if err := at.Conn.Call(ctx, "textDocument/prepareCallHierarchy", at.Params(), &functions); err != nil {
		return nil, err
	}
	if len(functions) == 0 {
		return nil, fault.New(fault.InvalidFile, "There is no function at that place.")
	}
	for _, function := range first(functions, 8) {
		var calls []struct {
			From       struct{ Name, URI string }
			FromRanges []protocol.Range
		}
		if err := at.Conn.Call(ctx, "callHierarchy/incomingCalls", protocol.Object{"item": function}, &calls); err != nil {
			return nil, err
		}
		for _, call := range calls {
			for _, r := range call.FromRanges {
				p := c.place(call.From.URI, r.Start)
				p.Caller = c.Scrub.Line(call.From.Name, 120)
				places = append(places, p)
			}
		}
	}
	return places, nil
}
