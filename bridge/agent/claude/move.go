package claude

import (
	"path/filepath"
	"strings"

	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

// here is where the session works now. Claude Code can move into a worktree and back.
func (s *session) here() workspace.Place {
	here := workspace.PlaceOf(s.agent.cfg, s.agent.sys, s.opts)
	if moved := s.moved.Load(); moved != nil {
		here.Dir = *moved
	}
	return here
}

// moveTo follows Claude Code into a folder. The caller holds the lock.
func (s *session) moveTo(dir string) {
	if filepath.IsAbs(dir) && !paths.SameFile(dir, s.here().Dir) {
		dir = strings.Clone(dir)
		s.moved.Store(&dir)
		if box := s.confinement.ours; box != nil {
			box.MoveTo(dir)
		}
		s.host.Emit(event.Moved{Dir: dir})
	}
}
