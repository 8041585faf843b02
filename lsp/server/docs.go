package server

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// keptOpen is how many documents stay open between operations.
const keptOpen = 24

// Doc is a file that the server has open.
type Doc struct {
	Path    string
	Text    protocol.Text
	Version int

	info    fs.FileInfo // of the file before it was read
	used    int
	parsed  int    // the version that Intelephense is known to have parsed
	scanned int    // the version whose imports are followed
	stale   bool   // it must be closed and opened again before the server sees a change
	project string // the TypeScript project that holds it, once known
}

// ID is the document's name in a request.
func (d *Doc) ID() protocol.Object { return protocol.Object{"uri": protocol.URI(d.Path)} }

// At returns the parameters of a request about a position.
func (d *Doc) At(p protocol.Position) protocol.Object {
	return protocol.Object{"textDocument": d.ID(), "position": p}
}

// Text indexes a file's content the way that this server counts positions in it.
func (s *Server) Text(raw string) protocol.Text {
	return protocol.NewText(raw, !s.dropsBOM)
}

// Read returns a file's text as the server should have it.
func (s *Server) Read(path string) (protocol.Text, error) {
	raw, err := s.raw(path)
	return s.Text(raw), err
}

func (s *Server) raw(path string) (string, error) {
	if raw, ok := s.pretended[path]; ok {
		return raw, nil
	}
	return disk.Read(path)
}

// Version returns the version of a document, or 0 if it is not open.
func (s *Server) Version(path string) int {
	if doc := s.docs[path]; doc != nil {
		return doc.Version
	}
	return 0
}

// Sync tells the server of every change on disk so far, and returns those that concern it.
func (s *Server) Sync(ctx context.Context) (disk.Changes, error) {
	if s.readSince.IsZero() {
		s.readSince = time.Now()
	}
	changes := s.feed.Drain()
	if changes == nil {
		return nil, s.died() // it was stopped
	}
	if !s.feed.Whole() {
		s.conn.Close()
		return nil, errTooLarge()
	}
	if s.outside.Changed() { // servers read installed packages once, and have no sure way to be told
		return nil, ErrRestart
	}
	maps.DeleteFunc(changes, func(path string, _ disk.Kind) bool {
		if disk.DecidesSkipping(path) {
			s.skip, s.words = disk.NewSkipper(s.Exclude), nil
		}
		return !s.Route.Reads(path) && !s.dialect.concerns(path) && (s.includes == nil || !s.includes(path)) && !s.inbox.watches(path)
	})
	for path, doc := range s.docs { // an open file may lie where the tree is not followed
		if _, known := changes[path]; known || doc.info == nil {
			continue
		}
		if info, err := os.Lstat(path); err != nil {
			changes[path] = disk.Deleted
		} else if info.Size() != doc.info.Size() || !info.ModTime().Equal(doc.info.ModTime()) {
			changes[path] = disk.Changed
		}
	}
	s.tell(changes)
	return changes, s.dialect.catchUp(ctx, s)
}

// tell only queues notifications, so a cancelled request cannot lose a change.
func (s *Server) tell(changes disk.Changes) {
	if len(changes) == 0 {
		return
	}
	s.dialect.note(s, changes)
	var events []protocol.Object
	for path, kind := range changes {
		if kind == disk.Replaced {
			kind = disk.Changed
		}
		if s.words != nil && s.source(path) {
			s.words.Update(path, kind)
		}
		if doc := s.docs[path]; doc != nil {
			if s.reload(doc); s.noticeIsSave && kind == disk.Changed && s.docs[path] != nil {
				continue
			}
		}
		events = append(events, protocol.Object{"uri": protocol.URI(path), "type": kind})
	}
	if len(events) > 0 {
		s.notify("workspace/didChangeWatchedFiles", protocol.Object{"changes": events})
	}
}

func (s *Server) reload(doc *Doc) {
	doc.info, _ = os.Lstat(doc.Path)
	raw, err := s.raw(doc.Path)
	if err != nil {
		s.close(doc)
	} else if raw != doc.Text.Raw {
		s.change(doc, raw)
	}
}

// change sends a document's new content.
func (s *Server) change(doc *Doc, raw string) {
	old := doc.Text.Raw
	doc.Text = s.Text(raw)
	change := protocol.Object{"text": doc.Text.Body()}
	if s.describe != nil {
		change = s.describe(old, raw)
	}
	s.number(doc)
	s.notify("textDocument/didChange", protocol.Object{
		"textDocument":    protocol.Object{"uri": protocol.URI(doc.Path), "version": doc.Version},
		"contentChanges":  []protocol.Object{change},
		"wantDiagnostics": true, // makes clangd publish for this very version
	})
}

// number gives a document a version that none has had, so that no late publication can match it.
func (s *Server) number(doc *Doc) {
	s.clock++
	doc.Version = s.clock
	s.inbox.update(func() {
		s.inbox.versions[doc.Path] = doc.Version
		if !s.checksDisk {
			delete(s.inbox.published, doc.Path)
		}
	})
}

// Open returns a document, opening it if need be.
func (s *Server) Open(ctx context.Context, path string) (*Doc, error) {
	doc := s.docs[path]
	if doc != nil && doc.stale {
		s.close(doc)
		doc = nil
	}
	if doc == nil {
		info, _ := os.Lstat(path)
		text, err := s.Read(path)
		if err != nil {
			return nil, err
		}
		if s.closed[path] {
			if s.roundTrip(ctx); ctx.Err() != nil {
				return nil, ctx.Err()
			}
			clear(s.closed)
		}
		doc = &Doc{Path: path, Text: text, info: info}
		s.announce(doc)
	}
	s.clock++
	doc.used = s.clock
	return doc, nil
}

// announce tells the server that a document is open.
func (s *Server) announce(doc *Doc) {
	s.docs[doc.Path] = doc
	s.number(doc)
	s.notify("textDocument/didOpen", protocol.Object{"textDocument": protocol.Object{
		"uri": protocol.URI(doc.Path), "languageId": s.Route.Language(doc.Path), "version": doc.Version, "text": doc.Text.Body(),
	}})
}

func (s *Server) close(doc *Doc) {
	delete(s.docs, doc.Path)
	s.inbox.update(func() {
		delete(s.inbox.versions, doc.Path)
		if !s.checksDisk {
			delete(s.inbox.published, doc.Path)
		}
	})
	if s.generic() && !s.pulls() {
		s.closed[doc.Path] = true
	}
	s.notify("textDocument/didClose", protocol.Object{"textDocument": doc.ID()})
}

// OpenFiles returns the paths of the open documents.
func (s *Server) OpenFiles() []string { return slices.Sorted(maps.Keys(s.docs)) }

// unscanned returns the documents that were opened or changed since the last call.
func (s *Server) unscanned() (docs []*Doc) {
	for _, doc := range s.docs {
		if doc.scanned != doc.Version {
			docs, doc.scanned = append(docs, doc), doc.Version
		}
	}
	return docs
}

// Trim closes all but the most recently used documents.
func (s *Server) Trim() {
	if len(s.docs) <= keptOpen {
		return
	}
	docs := slices.SortedFunc(maps.Values(s.docs), func(a, b *Doc) int { return cmp.Compare(b.used, a.used) })
	for _, doc := range docs[keptOpen:] {
		if _, held := s.pretended[doc.Path]; !held {
			s.close(doc)
		}
	}
}

// CanPretend reports whether the server checks what it is sent. Rust's compiler reads the disk.
func (s *Server) CanPretend() bool { return !s.checksDisk }

// Pretend runs do while the server believes that files have other content. The disk is not touched.
func (s *Server) Pretend(ctx context.Context, content map[string]string, do func() error) error {
	changes := disk.Changes{}
	defer func() {
		s.pretended = nil
		for path := range changes {
			if !disk.Exists(path) {
				changes[path] = disk.Deleted
			}
		}
		s.tell(changes)
	}()
	for path := range content {
		changes[path] = disk.Changed
	}
	s.pretended = content
	s.tell(changes)
	for path := range content {
		if _, err := s.Open(ctx, path); err != nil {
			return err
		}
	}
	return do()
}

// skipped reports whether a file lies in a folder that holds no source.
func (s *Server) skipped(path string) bool {
	if disk.Within(s.Root, path) {
		return s.skip.Below(s.Root, path)
	}
	return s.skip.Below(s.feed.Root(), path)
}

// source reports whether a file of the repository is source in the server's language.
func (s *Server) source(path string) bool { return s.Route.Reads(path) && !s.skipped(path) }

// ownSource is source for the files under the server's root.
func (s *Server) ownSource(path string) bool { return disk.Within(s.Root, path) && s.source(path) }

func (s *Server) sources() []string {
	return slices.DeleteFunc(s.feed.Files(s.Route.Reads), func(path string) bool { return !s.ownSource(path) })
}

func (s *Server) index() *disk.Words {
	if s.words == nil {
		s.words = disk.NewWords(slices.DeleteFunc(s.feed.Files(s.Route.Reads), s.skipped))
	}
	return s.words
}

// Mentions returns the files under the server's root that hold a word, less those to skip.
func (s *Server) Mentions(ctx context.Context, word string, skip func(path string) bool) ([]string, error) {
	return s.index().Find(ctx, word, func(path string) bool { return skip != nil && skip(path) || !disk.Within(s.Root, path) })
}
