package server

import (
	"context"
	"time"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// generic is the dialect of a server that gets no special treatment. Others embed it for its defaults.
type generic struct{}

func (generic) launch(s *Server) launch {
	l, off := launch{dropsBOM: s.Route.Dialect == catalog.Immediate}, protocol.Object{"enable": false}
	switch s.Route.ID {
	case "yaml-language-server": // it would download lists of schemas, and change its mind when they arrive
		l.options = protocol.Object{"yaml": protocol.Object{"validate": true, "schemaStore": off, "kubernetesCRDStore": off}}
		if s.Offline { // it then asks us for a schema that a file names, and is refused
			l.greeting = "yaml/registerContentRequest"
		}
	case "json":
		if s.Offline {
			l.options = protocol.Object{"handledSchemaProtocols": []string{"file"}}
		}
	case "eslint":
		l.options = protocol.Object{
			"validate": "on", "nodePath": nil, "rulesCustomizations": []any{}, "problems": protocol.Object{},
			"experimental": protocol.Object{}, "workingDirectory": protocol.Object{"mode": "auto"},
		}
	}
	return l
}

func (generic) concerns(string) bool                   { return false }
func (generic) catchUp(context.Context, *Server) error { return nil }

func (generic) note(s *Server, _ disk.Changes) {
	// Only reopening is sure to make a server that cannot be asked publish again.
	if !s.Conn.pulls() {
		for _, doc := range s.Docs.open {
			doc.stale = true
		}
	}
}

func (generic) load(ctx context.Context, s *Server, _ *Doc, word string) error {
	if _, err := s.openStrays(ctx, word, nil); err != nil {
		return err
	}
	if s.Route.Dialect == catalog.Immediate {
		return nil
	}
	s.Conn.roundTrip(ctx)
	return s.Conn.awaitLoad(ctx, s.Route.Timing.Request, func() bool { return len(s.inbox.working) == 0 })
}

func (g generic) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	if s.Route.Dialect != catalog.Unknown {
		return s.Conn.firstReport(ctx, doc, s.Route.Timing.PushGrace)
	}
	if err := g.load(ctx, s, doc, ""); err != nil {
		return nil, err
	}
	first, err := s.Conn.firstReport(ctx, doc, s.Route.Timing.PushGrace)
	if err != nil {
		return nil, err
	}
	pulled := s.Conn.pulls()
	if pulled && len(first.Findings) > 0 {
		return first, nil
	}
	// An empty list is often followed by the real one. Take each next publication until there is quiet.
	latest := first
	for deadline := time.Now().Add(s.Route.Timing.PushGrace); time.Now().Before(deadline); {
		quiet := s.Route.Timing.Settle
		if len(latest.Findings) == 0 {
			quiet = s.Route.Timing.PullGrace
		}
		more, err := s.Conn.await(ctx, quiet, func() bool {
			next := s.inbox.published[doc.Path]
			if next == nil || next == latest {
				return false
			}
			latest = next
			return true
		})
		if err != nil {
			return nil, err
		}
		if !more {
			break
		}
	}
	if pulled {
		return latest, nil
	}
	return latest.doubted("The server does not say when it has finished, so more may follow."), nil
}
