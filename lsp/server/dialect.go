package server

import (
	"context"
	"errors"
	"slices"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
)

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

// A preparer is a dialect that must ask other programs before its server can start.
type preparer interface {
	prepare(context.Context, *Server) error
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

// Text indexes a file's content the way that this server counts positions in it.
func (l launch) Text(raw string) protocol.Text {
	return protocol.NewText(raw, !l.dropsBOM)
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

// Diagnose returns the findings for a file as it is now. It fails rather than report an unfinished check.
func (s *Server) Diagnose(ctx context.Context, path string) (*Doc, *Report, error) {
	doc, err := s.Docs.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	report, err := s.dialect.diagnose(ctx, s, doc)
	if _, late := errors.AsType[*timeout](err); late {
		err = s.Conn.unfinished()
	}
	return doc, withEncoding(doc, report), err
}

// Load returns when a question about the whole project, and about the word if there is one, would get a whole answer.
func (s *Server) Load(ctx context.Context, doc *Doc, word string) error {
	return s.dialect.load(ctx, s, doc, word)
}

// Warm has the server load the project, which most do only once a file of it is open.
func (s *Server) Warm(ctx context.Context) error {
	sources := s.Sources.own()
	if len(sources) == 0 {
		return nil
	}
	slices.Sort(sources)
	doc, err := s.Docs.Open(ctx, sources[len(sources)/2]) // the first and last are often loose scripts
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
	strays, err := s.Sources.Mentions(ctx, word, known)
	if len(strays) > maxStrays {
		return nil, fault.New(fault.NotLoaded, "%d files outside the project that %s loaded mention this name. Add them to the project's configuration.", len(strays), s.Route.ID)
	}
	for _, path := range strays {
		if _, err := s.Docs.Open(ctx, path); err != nil {
			return nil, err
		}
	}
	return strays, err
}
