package tools

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
	"linco-tray/lsp/sweep"
)

// A search is a server's answer about the whole project, with what a sweep adds to it.
type search struct {
	*call
	server *server.Server // only for its way of counting positions, since its turn is over
	places []place
	sweep  *sweep.Sweep
	doubts []sweep.Doubt
}

func askReferences(ctx context.Context, at spot, declarations bool) (found protocol.Locations, err error) {
	params := at.Params()
	params["context"] = protocol.Object{"includeDeclaration": declarations}
	err = at.Conn.Call(ctx, "textDocument/references", params, &found)
	return found, err
}

// run runs ask, and checks the symbol's references against the text. ask is given those references.
func (s *search) run(ctx context.Context, capability string, ask func(at spot, all protocol.Locations) ([]place, error)) error {
	err := s.withSpot(ctx, catalog.Semantic, capability, func(at spot) (err error) {
		if !at.Conn.Can("referencesProvider") {
			return missing(at.Server)
		}
		if at, err = s.atDeclaration(ctx, at); err != nil {
			return err
		}
		all, err := askReferences(ctx, at, s.IncludeDeclaration)
		if err != nil {
			return err
		}
		if s.places, err = ask(at, all); err != nil {
			return err
		}
		s.server = at.Server
		s.sweep, err = sweep.ForReferences(ctx, s.Project, at, all, s.IncludeDeclaration)
		return err
	})
	if err != nil {
		return err
	}
	err = s.sweep.Run(ctx)
	s.doubts = s.sweep.Doubts()
	return err
}

func (s *search) result(key string) json.RawMessage {
	other := protocol.Object{}
	if len(s.doubts) > 0 {
		other["unconfirmed"] = "The name also occurs where no server can tell what it means, so the list may lack some. " +
			"Look at: " + someOf(s.view().describe(s.doubts).places, 10)
	}
	return s.view().list(s.server, key, s.places, other)
}

func references(ctx context.Context, c *call) (any, error) {
	s := search{call: c}
	err := s.run(ctx, "referencesProvider", func(_ spot, found protocol.Locations) ([]place, error) { return c.view().places(found), nil })
	if err != nil {
		return nil, err
	}
	for _, use := range s.sweep.Uses() {
		if c.IncludeDeclaration || !use.Declares {
			s.places = append(s.places, c.view().placeOf(use))
		}
	}
	return s.result("references"), nil
}

func implementations(ctx context.Context, c *call) (any, error) {
	s := search{call: c}
	err := s.run(ctx, "implementationProvider", func(at spot, _ protocol.Locations) ([]place, error) {
		var found protocol.Locations
		err := at.Conn.Call(ctx, "textDocument/implementation", at.Params(), &found)
		return c.view().places(found), err
	})
	if err != nil {
		return nil, err
	}
	// Where the server missed a use of the name, it may have missed an implementation.
	for _, use := range s.sweep.Uses() {
		if !slices.ContainsFunc(s.places, func(p place) bool { return p.file == use.Path }) {
			s.doubts = append(s.doubts, sweep.Doubt{Path: use.Path, Line: use.At.Line + 1})
		}
	}
	return s.result("implementations"), nil
}

func callers(ctx context.Context, c *call) (any, error) {
	s := search{call: c}
	err := s.run(ctx, "callHierarchyProvider", func(at spot, _ protocol.Locations) ([]place, error) { return s.incomingCalls(ctx, at) })
	if err != nil {
		return nil, err
	}
	var added []place
	for _, use := range s.sweep.Calls() {
		if p := c.view().placeOf(use); !slices.ContainsFunc(s.places, func(known place) bool { return known.file == p.file && known.at.Line == p.at.Line }) {
			added = append(added, p)
		}
	}
	for i := range first(added, c.Offset+c.Limit) {
		added[i].Caller = s.callerOf(ctx, added[i])
	}
	s.places = append(s.places, added...)
	return s.result("callers"), nil
}

// callerOf names the innermost function around a call, or else its file.
func (s *search) callerOf(ctx context.Context, call place) string {
	name := filepath.Base(call.file)
	target, err := s.Main(ctx, call.file, catalog.Semantic)
	if err != nil {
		return name
	}
	_ = s.Pool.Use(ctx, target, func(owner *server.Server) error {
		outline, err := outlineOf(ctx, owner, call.file)
		for _, symbol := range outline {
			if symbol.Range.Holds(call.at) && slices.Contains([]protocol.Kind{protocol.Function, protocol.Method, protocol.Constructor}, symbol.Kind) {
				name = symbol.Name
			}
		}
		return err
	})
	return s.Scrub.Line(name, 120)
}

func (s *search) incomingCalls(ctx context.Context, at spot) (places []place, err error) {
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
				p := s.view().place(call.From.URI, r.Start)
				p.Caller = s.Scrub.Line(call.From.Name, 120)
				places = append(places, p)
			}
		}
	}
	return places, nil
}
