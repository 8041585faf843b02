package pool

import (
	"context"

	"linco-tray/lsp/server"
)

// minGrowth keeps a small server from being replaced to gain a few megabytes.
const minGrowth = 128 << 20

// replaceIfBloated gives an unused server a successor if it holds twice the memory that its first work took.
// Servers keep much of what each checkout or reload made them read.
func (p *Pool) replaceIfBloated(s *slot) {
	select {
	case s.turn <- struct{}{}:
	case <-s.life.Done():
		return
	}
	var files []string
	bloated := false
	if s.baseline > 0 {
		now := s.server.Conn.Memory()
		files, bloated = s.server.Docs.Paths(), now >= 2*s.baseline && now-s.baseline >= minGrowth
	}
	<-s.turn

	p.mu.Lock()
	if bloated = bloated && s.users == 0 && s.life.Err() == nil; bloated {
		p.remove(s, server.ErrRestart)
	}
	p.mu.Unlock()
	if !bloated {
		return
	}
	// The successor loads the same files, so it is as warm, and is measured with all that they need.
	ctx := context.Background()
	_ = p.Use(ctx, s.Target, func(successor *server.Server) error {
		for _, path := range files {
			if _, _, err := successor.Diagnose(ctx, path); !successor.Conn.Alive() {
				return err
			}
		}
		return nil
	})
}
