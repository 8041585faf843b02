package server

import (
	"cmp"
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
	changed  map[string]bool // files that it would read again only in its own time
	checked  bool            // the compiler has seen the disk as it is
	activity int             // of the server, when that check ended
	restart  bool
}

func (*rust) launch(s *Server) launch {
	// A folder of its own keeps the check from waiting for the lock of a build.
	l := launch{options: protocol.Object{"cargo": protocol.Object{"targetDir": true}}}
	if s.Offline {
		l.env = []string{"CARGO_NET_OFFLINE=true", "RUSTUP_AUTO_INSTALL=0"}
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

func (*rust) load(ctx context.Context, s *Server, _ *Doc, word string) error {
	failed := false
	err := s.awaitLoad(ctx, s.Route.Timing.Request, func() bool {
		failed = s.news.status.Health == "error"
		return s.news.status.Quiescent
	})
	if err == nil && failed {
		return fault.New(fault.NotLoaded, "rust-analyzer could not load the project. Run `cargo check` to see why.")
	}
	if err != nil || word == "" {
		return err
	}
	// It reads a file with a byte order mark rightly only when it is sent the text without.
	paths, err := s.Mentions(ctx, word, nil)
	for _, path := range paths {
		if raw, _ := s.raw(path); strings.HasPrefix(raw, protocol.BOM) {
			_, _ = s.Open(ctx, path)
		}
	}
	return err
}

func (r *rust) diagnose(caller context.Context, s *Server, doc *Doc) (*Report, error) {
	ctx, cancel := context.WithTimeout(caller, 2*s.Route.Timing.Request)
	defer cancel()
	for {
		report, err := r.attempt(ctx, s, doc)
		if ctx.Err() != nil && caller.Err() == nil {
			return nil, s.unfinished()
		}
		if report != nil || err != nil {
			return report, err
		}
		r.checked = false
	}
}

// activity changes whenever the server reloads the project or begins a check. The caller holds the news' lock.
func activity(n *news) int { return n.reloads + n.begun[cargoCheck] }

func checking(n *news) bool {
	for token := range n.working {
		if strings.HasPrefix(token, cargoCheck) {
			return true
		}
	}
	return false
}

// attempt returns nothing if a reload or another check cut in.
func (r *rust) attempt(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	n := &s.news
	if !r.checked {
		s.roundTrip(ctx) // so that a reload that the changes call for has been announced
	}
	if err := r.load(ctx, s, doc, ""); err != nil {
		return nil, err
	}
	ran := true
	if !r.checked {
		var runs int
		n.update(func() { runs = n.begun[cargoCheck] })
		s.notify("textDocument/didSave", protocol.Object{"textDocument": doc.ID()})
		var err error
		if ran, err = s.await(ctx, s.Route.Timing.PushGrace, func() bool { return n.begun[cargoCheck] > runs }); err != nil {
			return nil, err
		}
	}
	for {
		var seen int
		ended, err := s.await(ctx, s.Route.Timing.Request, func() bool {
			seen = activity(n)
			return !checking(n)
		})
		if err != nil || !ended {
			return nil, cmp.Or(err, s.unfinished())
		}
		if r.checked && seen == r.activity {
			break
		}
		// A cancelled check ends just as a finished one does. Only the start of the next tells them apart.
		again, err := s.await(ctx, s.Route.Timing.PullGrace, func() bool { return activity(n) != seen })
		if err != nil {
			return nil, err
		}
		if r.activity = seen; !again {
			break
		}
	}
	// The compiler's last publications follow the end of its progress, and precede this reply.
	report, err := s.pull(ctx, doc)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(report.Findings, func(d protocol.Diagnostic) bool { return string(d.Code) == `"unlinked-file"` }) {
		return nil, s.unchecked()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if activity(n) != r.activity || !n.status.Quiescent {
		return nil, nil
	}
	r.checked, report = ran, report.with(n.published[doc.Path])
	if !ran || strings.Contains(n.status.Message, "cargo check failed") || strings.Contains(n.status.Message, "build scripts") {
		return report.doubted("The compiler did not get through the project, so errors may be missing. Run `cargo check`."), nil
	}
	for path, other := range n.published {
		if path != doc.Path && other.Counts[protocol.Error] > 0 && report.Counts[protocol.Error] == 0 {
			return report.doubted("The compiler stopped at errors in other files, and may not have reached this one."), nil
		}
	}
	return report, nil
}
