package claude

import (
	"path/filepath"
	"strings"
	"sync/atomic"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/workspace"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

// folder is where a session works. Claude Code can move into a worktree and back.
type folder struct {
	first       workspace.Place
	home        string
	host        agent.Host
	confinement *confinement
	moved       atomic.Pointer[string]
}

func (f *folder) here() workspace.Place {
	here := f.first
	if moved := f.moved.Load(); moved != nil {
		here.Dir = *moved
	}
	return here
}

func (f *folder) place() place { return place{f.home, f.here().Dir} }

// moveTo follows Claude Code into another folder.
func (f *folder) moveTo(dir string) {
	if filepath.IsAbs(dir) && !paths.SameFile(dir, f.here().Dir) {
		dir = strings.Clone(dir)
		f.moved.Store(&dir)
		if box := f.confinement.ours; box != nil {
			box.MoveTo(dir)
		}
		f.host.Emit(event.Moved{Dir: dir})
	}
}
