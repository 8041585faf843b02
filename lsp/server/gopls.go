package server

import (
	"context"
	"errors"
	"path/filepath"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/host"
	"linco-tray/lsp/protocol"
)

// gopls answers each request from the state that the notifications before it left, and loads what that needs.
type gopls struct{ generic }

func (gopls) launch(s *Server) launch {
	l := launch{env: []string{host.NoGoTelemetry}, options: protocol.Object{"pullDiagnostics": true, "diagnosticsTrigger": "Save"}}
	if s.Offline {
		l.env = append(l.env, "GOPROXY=off", "GOTOOLCHAIN=local")
	}
	return l
}

func (gopls) concerns(path string) bool {
	name := filepath.Base(path)
	return name == "go.mod" || name == "go.sum" || name == "go.work"
}

func (gopls) note(*Server, disk.Changes) {}

func (gopls) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	report, err := s.pull(ctx, doc)
	if _, refused := errors.AsType[*Refusal](err); refused {
		return nil, s.unchecked()
	}
	return report, err
}

func (gopls) load(context.Context, *Server, *Doc, string) error { return nil }
