package claude

import "sync"

// callNotes keeps what is known about a turn's tool calls, and is missing from their requests.
type callNotes struct {
	mu         sync.Mutex
	dirs       map[string]string // where each command runs, since a cd outlasts its command
	skillInUse bool              // a command or a skill may have allowed itself some tools
	granted    []string          // by the skills that the model chose, whose rules Claude Code does not list
}

func (n *callNotes) setDir(call, dir string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dirs[call] = dir
}

func (n *callNotes) dir(call string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.dirs[call]
}

func (n *callNotes) forgetDirs() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.dirs)
}

func (n *callNotes) useSkill(granted []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.skillInUse, n.granted = true, append(n.granted, granted...)
}

func (n *callNotes) skills() (inUse bool, granted []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.skillInUse, n.granted
}

func (n *callNotes) forgetSkills() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.skillInUse, n.granted = false, nil
}
