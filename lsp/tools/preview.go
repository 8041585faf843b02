package tools

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/lsp/edit"
	"linco-tray/lsp/server"
)

const (
	previewLife = 10 * time.Minute
	maxPreviews = 256
)

// A preview is the only way to a commit. It belongs to one session, and is used once.
type preview struct {
	id      string
	expires time.Time
	rename  bool
	title   string
	left    doubts // of a rename
	rebuild bool   // it changes a package that imports another's built files
	server  string
	file    string // the one that was asked about
	content [sha256.Size]byte
	plan    *edit.Plan
}

func newPreview(s *server.Server, doc *server.Doc, title string, plan *edit.Plan) *preview {
	return &preview{
		id: strings.ToLower(rand.Text()), expires: time.Now().Add(previewLife), title: title,
		server: s.Route.ID, file: doc.Path, content: sha256.Sum256([]byte(doc.Text.Raw)), plan: plan,
	}
}

// previews are those that a session holds.
type previews struct {
	mu  sync.Mutex
	all []*preview // oldest first
}

func (s *previews) keep(p *preview) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = slices.DeleteFunc(append(s.all, p), func(old *preview) bool { return time.Now().After(old.expires) })
	s.all = slices.Delete(s.all, 0, max(0, len(s.all)-maxPreviews))
}

// shown returns the id of a preview that the session holds for the same change, or nothing.
func (s *previews) shown(p *preview) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, old := range slices.Backward(s.all) {
		if !old.rename && old.server == p.server && old.file == p.file && old.content == p.content &&
			old.plan.Hash() == p.plan.Hash() && time.Now().Before(old.expires) {
			return old.id
		}
	}
	return ""
}

// take uses a preview up. It returns nil if there is none with the id, or if that has expired.
func (s *previews) take(id string) *preview {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.all, func(p *preview) bool { return p.id == id && !time.Now().After(p.expires) })
	if i < 0 {
		return nil
	}
	p := s.all[i]
	s.all = slices.Delete(s.all, i, i+1)
	return p
}
