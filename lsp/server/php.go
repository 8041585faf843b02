package server

import (
	"context"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// php drives Intelephense. It checks a file once when that is opened, against whatever it has indexed by then.
// So the answer is final if the file is opened after indexing has ended.
type php struct {
	generic
	edited    map[string]bool // open files that it would parse again only after a second
	indexings int             // that will have begun once it has taken up all the notices
}

func (p *php) launch(*Server) launch {
	p.indexings = 1
	// Without noticeIsSave, each edit would start an indexing, which takes half a second.
	return launch{options: protocol.Object{"intelephense": protocol.Object{"telemetry": protocol.Object{"enabled": false}}}, noticeIsSave: true}
}

func (p *php) note(s *Server, changes disk.Changes) {
	for path, kind := range changes {
		if doc := s.docs[path]; doc != nil && kind != disk.Deleted && kind != disk.Created {
			p.edited[path] = true
		} else if s.source(path) {
			s.news.update(func() { p.indexings = s.news.begun[anyWork] + 1 })
		}
	}
}

func (p *php) load(ctx context.Context, s *Server, _ *Doc, _ string) error {
	s.roundTrip(ctx)
	limit := s.Route.Timing.PushGrace // it starts none for a file that its settings exclude
	if p.indexings == 1 {
		limit = s.Route.Timing.Request
	}
	if _, err := s.await(ctx, limit, func() bool { return s.news.begun[anyWork] >= p.indexings }); err != nil {
		return err
	}
	if err := s.awaitLoad(ctx, s.Route.Timing.Request, func() bool { return s.news.begun[anyWork] > 0 && len(s.news.working) == 0 }); err != nil {
		return err
	}
	p.indexings = 0
	for path := range p.edited {
		if doc := s.docs[path]; doc != nil {
			if _, err := p.check(ctx, s, doc); err != nil {
				return err
			}
		}
		delete(p.edited, path)
	}
	return nil
}

// check opens a document again, and takes the publication that follows.
func (*php) check(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	s.close(doc)
	s.roundTrip(ctx) // past the empty publication that answers the close
	s.announce(doc)
	return s.firstReport(ctx, doc, s.Route.Timing.Request)
}

func (p *php) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	if s.skipped(doc.Path) { // it checks nothing in vendor
		return nil, s.unchecked()
	}
	delete(p.edited, doc.Path)
	if err := p.load(ctx, s, doc, ""); err != nil {
		return nil, err
	}
	return p.check(ctx, s, doc)
}
