package server

import (
	"context"
	"errors"
	"path/filepath"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/host"
	"linco-tray/lsp/protocol"
)

// gopls answers each request from the state that the notifications before it left, and loads what that needs.
type gopls struct{ generic }

func (gopls) launch(s *Server) launch {
	// It is always asked, so the checks of the whole workspace that it would make unasked are put off.
	options := protocol.Object{"pullDiagnostics": true, "diagnosticsTrigger": "Save", "diagnosticsDelay": "1h"}
	l := launch{env: []string{host.NoGoTelemetry}, options: options}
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

// Glance is Diagnose for a file that will not be asked about again. gopls checks one without opening it, which is far quicker.
func (s *Server) Glance(ctx context.Context, path string) (*Doc, *Report, error) {
	if s.Route.Dialect == catalog.Gopls && s.docs[path] == nil {
		if text, err := s.Read(path); err == nil {
			doc := &Doc{Path: path, Text: text}
			if report, err := s.dialect.diagnose(ctx, s, doc); !Unchecked(err) {
				return doc, report, err
			}
		}
	}
	return s.Diagnose(ctx, path)
}

func (gopls) load(context.Context, *Server, *Doc, string) error { return nil }
