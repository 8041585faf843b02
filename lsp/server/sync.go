package server

import (
	"context"
	"maps"
	"os"
	"time"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

// Sync tells the server of every change on disk so far, and returns those that concern it.
func (s *Server) Sync(ctx context.Context) (disk.Changes, error) {
	if s.readSince.IsZero() {
		s.readSince = time.Now()
	}
	changes := s.Sources.feed.Drain()
	if changes == nil {
		return nil, s.Conn.died() // it was stopped
	}
	if !s.Sources.feed.Whole() {
		s.Conn.rpc.Close()
		return nil, errTooLarge()
	}
	if s.Sources.outside.Changed() { // servers read installed packages once, and have no sure way to be told
		return nil, ErrRestart
	}
	s.Sources.note(changes)
	maps.DeleteFunc(changes, func(path string, _ disk.Kind) bool {
		return !s.Route.Reads(path) && !s.dialect.concerns(path) && (s.includes == nil || !s.includes(path)) && !s.inbox.watches(path)
	})
	for path, doc := range s.Docs.open { // an open file may lie where the tree is not followed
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
		if doc := s.Docs.open[path]; doc != nil {
			if s.Docs.reload(doc); s.noticeIsSave && kind == disk.Changed && s.Docs.open[path] != nil {
				continue
			}
		}
		events = append(events, protocol.Object{"uri": protocol.URI(path), "type": kind})
	}
	if len(events) > 0 {
		s.Conn.notify("workspace/didChangeWatchedFiles", protocol.Object{"changes": events})
	}
}

// CanPretend reports whether the server checks what it is sent. Rust's compiler reads the disk.
func (s *Server) CanPretend() bool { return !s.checksDisk }

// Pretend runs do while the server believes that files have other content. The disk is not touched.
func (s *Server) Pretend(ctx context.Context, content map[string]string, do func() error) error {
	changes := disk.Changes{}
	defer func() {
		s.Docs.pretended = nil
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
	s.Docs.pretended = content
	s.tell(changes)
	for path := range content {
		if _, err := s.Docs.Open(ctx, path); err != nil {
			return err
		}
	}
	return do()
}

// A follower is a dialect that can tell which files its server has read beyond the project's own:
// installed packages, and sources outside the repository. It adds their folders to the server's watchlist.
type follower interface {
	follow(ctx context.Context, s *Server, since time.Time) error
}

// Follow starts to follow what the server has read since the last call. A change there, even one that came before
// this call, makes the next Sync ask for a new server. It is meant for the time after an answer has been given.
func (s *Server) Follow(ctx context.Context) {
	if f, ok := s.dialect.(follower); !ok || f.follow(ctx, s, s.readSince) == nil {
		s.readSince = time.Time{}
	}
}

// isInput reports whether a change to a file of this name, in a folder on the watchlist, can change an answer.
func (s *Server) isInput(name string) bool {
	return s.Route.Reads(name) || s.dialect.concerns(name)
}
