package server

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

// MaxFindings is how many findings are kept for one file.
const MaxFindings = 1000

// maxStrays is how many files are opened so that one request can see them.
const maxStrays = 2000

// A dialect holds what is particular to one server: how it starts, how it learns of changes, and when its answer is final.
type dialect interface {
	launch(*Server) launch
	// concerns reports whether a file that the server cannot open bears on its answers all the same.
	concerns(path string) bool
	// note records changes before the server is told of them, and catchUp does whatever more they call for.
	note(*Server, disk.Changes)
	catchUp(context.Context, *Server) error
	diagnose(context.Context, *Server, *Doc) (*Report, error)
	// load returns when the server knows the whole project, and every file that mentions the word, if there is one.
	load(ctx context.Context, s *Server, doc *Doc, word string) error
}

// launch says how a server starts, and which of its quirks the shared code must allow for.
type launch struct {
	args, env []string
	options   protocol.Object
	noPushes  bool
	greeting  string // a notification to send after the handshake

	dropsBOM      bool                                  // it counts positions in a file without its byte order mark
	checksDisk    bool                                  // its diagnostics describe the files on disk, not the open documents
	namesVersions bool                                  // a publication without a version only follows a close
	noticeIsSave  bool                                  // it takes a notice about an open file for a save. It reads the disk again at a close.
	includes      func(path string) bool                // whether a file of any name could be included by a source, as with #include
	describe      func(old, now string) protocol.Object // describes an edit to the server. If nil, the whole new text is sent.
}

func newDialect(name catalog.Dialect) dialect {
	switch name {
	case catalog.TypeScript, catalog.Vue:
		return &typescript{changed: map[string]bool{}, faulty: map[string]bool{}, projects: map[string]map[string]bool{}, followed: []projectVersion{}}
	case catalog.NativeTypeScript:
		return &nativeTypeScript{faulty: map[string]bool{}, packages: map[string]bool{}}
	case catalog.Pyright:
		return &pyright{created: map[string]bool{}, edited: map[string]bool{}, packages: map[string]bool{}}
	case catalog.Gopls:
		return &gopls{}
	case catalog.Ruby:
		return ruby{}
	case catalog.Java:
		return &java{}
	case catalog.PHP:
		return &php{}
	case catalog.Clangd:
		return &clangd{changed: map[string]bool{}, indexed: map[string]bool{}}
	case catalog.Rust:
		return &rust{changed: map[string]bool{}}
	}
	return generic{}
}

func (s *Server) generic() bool { return s.dialect == generic{} }

// Report is what a server finds in one file.
type Report struct {
	Findings []protocol.Diagnostic // the gravest, if there are too many; by severity, then position
	Counts   [protocol.Hint + 1]int
	// Doubt says why there may be more to find. If it is empty, the report is final.
	Doubt string
}

func newReport(findings []protocol.Diagnostic) *Report {
	var r Report
	for i := range findings {
		if d := &findings[i]; d.Severity < protocol.Error || d.Severity > protocol.Hint {
			d.Severity = protocol.Information
		}
		r.Counts[findings[i].Severity]++
	}
	slices.SortStableFunc(findings, func(a, b protocol.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), a.Range.Start.Compare(b.Range.Start))
	})
	r.Findings = slices.Clone(findings[:min(len(findings), MaxFindings)])
	return &r
}

// with returns the findings of both reports, those that both hold once.
func (r *Report) with(other *Report) *Report {
	if other == nil {
		return r
	}
	both := slices.Clone(r.Findings)
	for _, d := range other.Findings {
		if !slices.ContainsFunc(r.Findings, func(e protocol.Diagnostic) bool { return e.Range == d.Range && e.Message == d.Message }) {
			both = append(both, d)
		}
	}
	merged := newReport(both)
	for severity := range merged.Counts {
		merged.Counts[severity] = max(merged.Counts[severity], r.Counts[severity], other.Counts[severity])
	}
	return merged
}

func (r Report) doubted(why string) *Report {
	r.Doubt = why
	return &r
}

// Diagnose returns the findings for a file as it is now. It fails rather than report an unfinished check.
func (s *Server) Diagnose(ctx context.Context, path string) (*Doc, *Report, error) {
	doc, err := s.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	report, err := s.dialect.diagnose(ctx, s, doc)
	if _, late := errors.AsType[*timeout](err); late {
		err = s.unfinished()
	}
	return doc, withEncoding(doc, report), err
}

// Load returns when a question about the whole project, and about the word if there is one, would get a whole answer.
func (s *Server) Load(ctx context.Context, doc *Doc, word string) error {
	return s.dialect.load(ctx, s, doc, word)
}

// Warm has the server load the project, which most do only once a file of it is open.
func (s *Server) Warm(ctx context.Context) error {
	sources := s.sources()
	if len(sources) == 0 {
		return nil
	}
	slices.Sort(sources)
	doc, err := s.Open(ctx, sources[len(sources)/2]) // the first and last are often loose scripts
	if err != nil {
		return nil //nolint:nilerr // the server is running all the same
	}
	return s.Load(ctx, doc, "")
}

// openStrays opens the files that mention a word and that the server would not look at by itself.
func (s *Server) openStrays(ctx context.Context, word string, known func(path string) bool) ([]string, error) {
	if word == "" {
		return nil, nil
	}
	strays, err := s.Mentions(ctx, word, known)
	if len(strays) > maxStrays {
		return nil, fault.New(fault.NotLoaded, "%d files outside the project that %s loaded mention this name. Add them to the project's configuration.", len(strays), s.Route.ID)
	}
	for _, path := range strays {
		if _, err := s.Open(ctx, path); err != nil {
			return nil, err
		}
	}
	return strays, err
}

func (s *Server) pulls() bool {
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	return s.inbox.pulls || s.Can("diagnosticProvider")
}

func (s *Server) pull(ctx context.Context, doc *Doc) (*Report, error) {
	// The report's kind is not read: gopls leaves it empty, and "unchanged" needs an id that we never send.
	var reply *struct{ Items []protocol.Diagnostic }
	if err := s.Call(ctx, "textDocument/diagnostic", protocol.Object{"textDocument": doc.ID()}, &reply); err != nil {
		return nil, err
	}
	if reply == nil {
		return nil, s.unchecked()
	}
	return newReport(reply.Items), nil
}

type unchecked struct{ error }

func (u unchecked) Unwrap() error { return u.error }

func (s *Server) unchecked() error {
	return unchecked{fault.New(fault.NotLoaded, "%s did not check this file. Make sure that it is part of the project's build.", s.Route.ID)}
}

// Unchecked reports whether an error concerns one file only, which the server leaves out.
func Unchecked(err error) bool {
	_, is := errors.AsType[unchecked](err)
	return is
}

func (s *Server) unfinished() error {
	return &timeout{fault.New(fault.DiagnosticsTimedOut, "%s did not finish checking a file, so the result is not known. Try again.", s.Route.ID)}
}
