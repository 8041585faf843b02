package server

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

const cargoCheck = "rust-analyzer/flycheck"

// rust merges rust-analyzer's own findings, which are asked for, with the compiler's, which it publishes.
//
// A check that is cancelled ends just as a finished one does. Only two things cancel one: the next check, and a reload,
// which the server announces. So where we alone start checks, one at a time, an end without a reload is final.
type rust struct {
	changed  map[string]bool // files that it would read again only in its own time
	checked  bool            // the compiler has seen the disk as it is
	activity int             // of the server, when that check ended
	sole     bool            // the server starts no check of its own accord
	asked    bool            // for a check of the disk as it is, which may still be under way
	expected int             // the number of checks that will have begun once the last that we asked for has
	saved    string          // the file whose save began the last check
	restart  bool
}

func (r *rust) launch(s *Server) launch {
	// A folder of its own keeps the check from waiting for the lock of a build.
	cargo := protocol.Object{"targetDir": true}
	if s.scratch != "" {
		cargo["sysrootSrc"] = s.scratch
	}
	l := launch{options: protocol.Object{"cargo": cargo}, env: rustEnv(s.Offline)}
	// It takes a byte order mark for a syntax error.
	l.dropsBOM, l.checksDisk, l.includes = true, true, func(path string) bool { return !s.Sources.skipped(path) }
	// With several workspaces, or with settings for the checks, it is left to run them its own way.
	own := string(s.Route.Initialization)
	r.sole = disk.Exists(s.Root, "Cargo.toml") && len(s.Sources.feed.Files(configuresRustAnalyzer)) == 0 &&
		!strings.Contains(own, `"check`) && !strings.Contains(own, `"linkedProjects"`) && !strings.Contains(own, `"discoverConfig"`)
	if r.sole {
		l.options["checkOnSave"] = false
	}
	return l
}

func rustEnv(offline bool) []string {
	if offline {
		return []string{"CARGO_NET_OFFLINE=true", "RUSTUP_AUTO_INSTALL=0"}
	}
	return nil
}

func configuresRustAnalyzer(path string) bool {
	name := strings.TrimPrefix(filepath.Base(path), ".")
	return name == "rust-analyzer.toml" || name == "rust-project.json"
}

func (*rust) concerns(path string) bool {
	return filepath.Base(path) == "Cargo.toml" || configuresRustAnalyzer(path)
}

func (r *rust) note(s *Server, changes disk.Changes) {
	r.checked, r.asked = false, false
	for path, kind := range changes {
		r.restart = r.restart || r.concerns(path) && disk.Within(s.Root, path)
		if kind != disk.Deleted && s.Route.Reads(path) && s.Docs.open[path] == nil {
			r.changed[path] = true
		}
	}
}

func (r *rust) catchUp(ctx context.Context, s *Server) error {
	if r.restart || len(r.changed) > maxStrays {
		return ErrRestart
	}
	for path := range r.changed {
		_, _ = s.Docs.Open(ctx, path) // if it is gone again, the next changes say so
		s.Docs.Trim()
	}
	clear(r.changed)
	return nil
}

func (*rust) load(ctx context.Context, s *Server, _ *Doc, word string) error {
	failed := false
	err := s.Conn.awaitLoad(ctx, s.Route.Timing.Request, func() bool {
		failed = s.inbox.status.Health == "error"
		return s.inbox.status.Quiescent
	})
	if err == nil && failed {
		return fault.New(fault.NotLoaded, "rust-analyzer could not load the project. Run `cargo check` to see why.")
	}
	if err != nil || word == "" {
		return err
	}
	// It reads a file with a byte order mark rightly only when it is sent the text without.
	paths, err := s.Sources.Holding(ctx, word, nil) // also in another workspace, which this one may depend on
	for _, path := range paths {
		if raw, _ := s.Docs.raw(path); strings.HasPrefix(raw, protocol.BOM) {
			_, _ = s.Docs.Open(ctx, path)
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
			return nil, s.Conn.unfinished()
		}
		if report != nil || err != nil {
			return report, err
		}
		r.checked, r.asked = false, false
	}
}

// activity changes whenever the server reloads the project or begins a check. The caller holds the inbox's lock.
func activity(n *inbox) int { return n.reloads + n.begun[cargoCheck] }

func checking(n *inbox) bool {
	for token := range n.working {
		if strings.HasPrefix(token, cargoCheck) {
			return true
		}
	}
	return false
}

// checkAlone has the compiler check the whole workspace, and reports whether it ran.
func (r *rust) checkAlone(ctx context.Context, s *Server, doc *Doc) (ran bool, err error) {
	n := s.inbox
	ended := func() error {
		ended, err := s.Conn.await(ctx, s.Route.Timing.Request, func() bool { return !checking(n) })
		if err == nil && !ended {
			return s.Conn.unfinished()
		}
		return err
	}
	begun := func() (bool, error) {
		return s.Conn.await(ctx, s.Route.Timing.PushGrace, func() bool { return n.begun[cargoCheck] >= r.expected })
	}
	if !r.asked {
		// A request that gave up may have left a check of older content behind.
		if _, err := begun(); err != nil {
			return false, err
		}
		s.Conn.notify("rust-analyzer/cancelFlycheck", nil)
		if err := ended(); err != nil {
			return false, err
		}
		s.Conn.notify("textDocument/didSave", protocol.Object{"textDocument": doc.ID()}) // it rebuilds changed macros then
		s.Conn.roundTrip(ctx)
		if err := r.load(ctx, s, doc, ""); err != nil {
			return false, err
		}
		n.update(func() { r.asked, r.expected, r.activity = true, n.begun[cargoCheck]+1, activity(n)+1 })
		s.Conn.notify("rust-analyzer/runFlycheck", protocol.Object{"textDocument": nil})
	}
	if ran, err = begun(); err != nil {
		return false, err
	}
	if !ran {
		r.asked, r.expected, r.activity = false, r.expected-1, r.activity-1
	}
	return ran, ended()
}

// checkOnSave is checkAlone for a server that starts checks too. There only a quiet period shows that none was cancelled.
func (r *rust) checkOnSave(ctx context.Context, s *Server, doc *Doc) (ran bool, err error) {
	n := s.inbox
	s.Conn.roundTrip(ctx) // so that a reload that the changes call for has been announced
	if err := r.load(ctx, s, doc, ""); err != nil {
		return false, err
	}
	var runs int
	n.update(func() { runs = n.begun[cargoCheck] })
	r.saved = doc.Path
	s.Conn.notify("textDocument/didSave", protocol.Object{"textDocument": doc.ID()})
	if ran, err = s.Conn.await(ctx, s.Route.Timing.PushGrace, func() bool { return n.begun[cargoCheck] > runs }); err != nil {
		return false, err
	}
	for again := true; again; {
		ended, err := s.Conn.await(ctx, s.Route.Timing.Request, func() bool {
			r.activity = activity(n)
			return !checking(n)
		})
		if err != nil || !ended {
			return false, cmp.Or(err, s.Conn.unfinished())
		}
		if again, err = s.Conn.await(ctx, s.Route.Timing.PullGrace, func() bool { return activity(n) != r.activity }); err != nil {
			return false, err
		}
	}
	return ran, nil
}

// standsAlone reports whether a file may belong to a program, test or example, whose save has nothing else checked.
func standsAlone(path string) bool {
	root, found := disk.Nearest("", filepath.Dir(path), "Cargo.toml")
	rel, _ := disk.Rel(root, path)
	return !found || !strings.HasPrefix(rel, "src/") || disk.Exists(root, "src", "main.rs") || disk.Exists(root, "src", "bin")
}

// attempt returns nothing if a reload or another check cut in.
func (r *rust) attempt(ctx context.Context, s *Server, doc *Doc) (*Report, error) {
	n, ran := s.inbox, true
	if !r.checked || !r.sole && r.saved != doc.Path && standsAlone(r.saved) {
		check := r.checkOnSave
		if r.sole {
			check = r.checkAlone
		}
		var err error
		if ran, err = check(ctx, s, doc); err != nil {
			return nil, err
		}
	}
	// The compiler's last publications follow the end of its progress, and precede this reply.
	report, err := s.Conn.pull(ctx, doc)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(report.Findings, func(d protocol.Diagnostic) bool { return string(d.Code) == `"unlinked-file"` }) {
		return nil, s.Conn.unchecked()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if activity(n) != r.activity || !n.status.Quiescent {
		return nil, nil
	}
	finished := ran && !strings.Contains(n.status.Message, "cargo check failed") && !strings.Contains(n.status.Message, "build scripts")
	if finished && r.sole && !slices.ContainsFunc(slices.Collect(maps.Values(n.published)), func(r *Report) bool { return r.Counts[protocol.Error] > 0 }) {
		report = overruled(report)
	}
	if r.checked, report = ran, report.with(n.published[doc.Path]); !finished {
		return report.doubted("The compiler did not get through the project, so errors may be missing. Run `cargo check`."), nil
	}
	for path, other := range n.published {
		if path != doc.Path && other.Counts[protocol.Error] > 0 && report.Counts[protocol.Error] == 0 {
			return report.doubted("The compiler stopped at errors in other files, and may not have reached this one."), nil
		}
	}
	return report, nil
}

// overruled turns rust-analyzer's own errors into warnings, for a project that the compiler accepts. Its inference is
// not the compiler's, and errs on sound code. A syntax error stays, since the file may be in no target that was checked.
func overruled(report *Report) *Report {
	findings := slices.Clone(report.Findings)
	for i, d := range findings {
		if d.Severity == protocol.Error && string(d.Code) != `"syntax-error"` {
			findings[i].Severity = protocol.Warning
		}
	}
	return newReport(findings)
}
