package server

import (
	"context"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// php drives Intelephense. It checks a file when that is saved, against whatever it has parsed by then. So an answer
// is final if the save comes after indexing has ended, and after a publication for each edited file.
type php struct {
	generic
	indexings int // that will have begun once it has taken up all the notices
}

func (p *php) launch(*Server) launch {
	p.indexings = 1
	settings := protocol.Object{
		"diagnostics": protocol.Object{"run": "onSave"}, // otherwise each check waits a second for more typing
		"telemetry":   protocol.Object{"enabled": false},
	}
	// Without noticeIsSave, each edit would start an indexing, which takes half a second.
	return launch{options: protocol.Object{"intelephense": settings}, noticeIsSave: true}
}

func (p *php) note(s *Server, changes disk.Changes) {
	for path, kind := range changes {
		if s.Sources.has(path) && (s.Docs.open[path] == nil || kind == disk.Deleted || kind == disk.Created) {
			s.inbox.update(func() { p.indexings = s.inbox.begun[anyWork] + 1 })
		}
	}
}

func (p *php) load(ctx context.Context, s *Server, _ *Doc, _ string) error {
	s.Conn.roundTrip(ctx)
	// It starts no indexing for a file that its settings exclude, so none is no failure.
	if _, err := s.Conn.await(ctx, s.Route.Timing.PushGrace, func() bool { return s.inbox.begun[anyWork] >= p.indexings }); err != nil {
		return err
	}
	if err := s.Conn.awaitLoad(ctx, s.Route.Timing.Request, func() bool { return s.inbox.begun[anyWork] > 0 && len(s.inbox.working) == 0 }); err != nil {
		return err
	}
	p.indexings = 0
	for _, doc := range s.Docs.open {
		if doc.parsed != doc.Version && !s.Sources.skipped(doc.Path) {
			if _, err := p.check(ctx, s, doc); err != nil {
				return err
			}
			doc.parsed = doc.Version
		}
	}
	return nil
}

// check announces a save, and takes the publication that follows.
func (*php) check(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	s.Conn.roundTrip(ctx) // past the publications that are already on their way
	s.inbox.update(func() { delete(s.inbox.published, doc.Path) })
	s.Conn.notify("textDocument/didSave", protocol.Object{"textDocument": doc.ID()})
	return s.Conn.firstReport(ctx, doc, s.Route.Timing.Request)
}

func (p *php) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	if s.Sources.skipped(doc.Path) { // it checks nothing in vendor
		return nil, s.Conn.unchecked()
	}
	if err := p.load(ctx, s, doc, ""); err != nil {
		return nil, err
	}
	return p.check(ctx, s, doc)
}
