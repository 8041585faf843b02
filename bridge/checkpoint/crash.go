package checkpoint

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// noteAfter spares short turns the writing of a note, which lists all of the project's files.
const noteAfter = time.Second

// note is what the next start needs to end a turn that a crash cut short.
type note struct {
	Chat, Conversation, Root string
	Began                    time.Time
	Before                   snapshot
}

// SurviveCrash has the turn's changes kept even if End is never called. conversation tells which one the turn is in.
func (o *Open) SurviveCrash(conversation func() string) {
	path, written := filepath.Join(o.store.dir, projectName(o.root), "open", o.store.run+rand.Text()), make(chan struct{})
	timer := time.AfterFunc(noteAfter, func() {
		defer close(written)
		_ = writeNote(path, note{o.chat, conversation(), o.root, o.began, o.before}) // End meets a full disk too, and tells
	})
	o.dropNote = func() {
		if !timer.Stop() {
			<-written
			_ = os.Remove(path)
		}
	}
}

// writeNote does not wait for the disk. Half a note cannot be decoded, and so counts as none.
func writeNote(path string, n note) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(file).Encode(n), file.Close())
}

// endCutShort saves the turns that an earlier run left open, with all that has changed until now.
func (p *project) endCutShort(ctx context.Context) {
	entries, _ := os.ReadDir(p.path("open")) // most projects have none
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), p.run) {
			continue
		}
		var n note
		if load(p.path("open", e.Name()), &n) == nil && isDir(n.Root) {
			p.root = n.Root
			// If this fails, the turn has no checkpoint, like any other in a project that has grown too large.
			_, _ = p.end(ctx, &Open{root: n.Root, began: n.Began, before: n.Before}, &Turn{Chat: n.Chat, Conversation: n.Conversation, CutShort: true})
		}
		if ctx.Err() == nil {
			_ = os.Remove(p.path("open", e.Name()))
		}
	}
}

// isDir keeps a disk that is not mounted yet from looking like a turn that deleted everything.
func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
