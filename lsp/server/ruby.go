package server

import (
	"context"

	"linco-tray/lsp/disk"
)

// ruby drives Ruby LSP, which answers a pull with a file's syntax errors and what the project's linter finds.
type ruby struct{ generic }

func (ruby) launch(*Server) launch { return launch{env: []string{utf8Locale()}} }

// note closes the changed documents. The server takes no change that holds a whole text, and would go on checking
// the old one. It also indexes a file anew only if that is closed.
func (ruby) note(s *Server, changes disk.Changes) {
	for path := range changes {
		if doc := s.Docs.open[path]; doc != nil {
			s.Docs.close(doc)
		}
	}
}

func (ruby) load(ctx context.Context, s *Server, _ *Doc, _ string) error {
	return s.Conn.awaitLoad(ctx, s.Route.Timing.Request, func() bool { return s.inbox.begun[anyWork] > 0 && len(s.inbox.working) == 0 })
}

func (ruby) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	return s.Conn.pull(ctx, doc)
}
