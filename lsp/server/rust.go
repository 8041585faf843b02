package server

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

const cargoCheck = "rust-analyzer/flycheck"

// rust merges rust-analyzer's own findings, which are asked for, with the compiler's, which follow a save.
type rust struct {
	generic
	changed map[string]bool // files that it would read again only in its own time
	checked bool            // the compiler has seen the disk as it is
	restart bool
}

func (*rust) launch(s *Server) launch {
	// A folder of its own keeps the check from waiting for the lock of a build.
	l := launch{options: protocol.Object{"cargo": protocol.Object{"targetDir": true}}}
	if s.Offline {
		l.env = []string{"CARGO_NET_OFFLINE=true"}
	}
	return l
}

func (*rust) concerns(path string) bool { return filepath.Base(path) == "Cargo.toml" }

func (r *rust) note(s *Server, changes disk.Changes) {
	r.checked = false
	for path, kind := range changes {
		r.restart = r.restart || r.concerns(path) && disk.Within(s.Root, path)
		if kind != disk.Deleted && s.Route.Reads(path) && s.docs[path] == nil {
			r.changed[path] = true
		}
	}
}

func (r *rust) catchUp(ctx context.Context, s *Server) error {
	if r.restart || len(r.changed) > maxStrays {
		return ErrRestart
	}
	for path := range r.changed {
		_, _ = s.Open(ctx, path) // if it is gone again, the next changes say so
		s.Trim()
	}
	clear(r.changed)
	return nil
}

func (*rust) load(ctx context.Context, s *Server, _ *Doc, _ string) error {
	failed := false
	err := s.awaitLoad(ctx, s.Route.Timing.Request, func() bool {
		failed = s.news.status.Health == "error"
		return s.news.status.Quiescent
	})
	if err == nil && failed {
		return fault.New(fault.NotLoaded, "rust-analyzer could not load the project. Run `cargo check` to see why.")
	}
	return err
}

func (r *rust) diagnose(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	if err := r.load(ctx, s, doc, ""); err != nil {
		return nil, err
	}
	n := &s.news
	idle := func() bool {
		for token := range n.working {
			if strings.HasPrefix(token, cargoCheck) {
				return false
			}
		}
		return true
	}
	// A check that began before this save does not count.
	runs := -1
	if !r.checked {
		s.roundTrip(ctx)
		n.update(func() { runs = n.begun[cargoCheck] })
		s.notify("textDocument/didSave", protocol.Object{"textDocument": doc.ID()})
		began, err := s.await(ctx, s.Route.Timing.PushGrace, func() bool { return n.begun[cargoCheck] > runs })
		if err != nil {
			return nil, err
		}
		if !began {
			report, err := s.pull(ctx, doc)
			if err != nil {
				return nil, err
			}
			return report.doubted("The compiler did not run, so its errors are missing. Run `cargo check`."), nil
		}
	}
	for {
		ended, err := s.await(ctx, s.Route.Timing.Request, func() bool {
			runs = n.begun[cargoCheck]
			return idle()
		})
		if err != nil {
			return nil, err
		}
		if !ended {
			return nil, s.unfinished()
		}
		// The compiler's last publications follow the end of its progress, and precede this reply.
		report, err := s.pull(ctx, doc)
		if err != nil {
			return nil, err
		}
		final, doubt := false, ""
		n.update(func() {
			final = runs == n.begun[cargoCheck] && idle()
			report = report.with(n.published[doc.Path])
			for path, other := range n.published {
				if path != doc.Path && other.Counts[protocol.Error] > 0 && report.Counts[protocol.Error] == 0 {
					doubt = "The compiler stopped at errors in other files, and may not have reached this one."
				}
			}
		})
		if slices.ContainsFunc(report.Findings, func(d protocol.Diagnostic) bool { return string(d.Code) == `"unlinked-file"` }) {
			return nil, s.unchecked()
		}
		if final {
			r.checked = true
			return report.doubted(doubt), nil
		}
	}
}
