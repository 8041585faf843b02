//go:build linux || darwin

package proc

// membership returns a test of whether a tree holds the process: by parentage, or by the session of an ancestor.
func membership(pid int) func(*tree) bool {
	ancestors, sessions := map[identity]bool{}, map[int]bool{}
	for p, ok := lookUp(pid); ok && !ancestors[p.identity]; p, ok = lookUp(p.parent) {
		ancestors[p.identity], sessions[p.session] = true, true
	}
	return func(t *tree) bool { return ancestors[t.root] || sessions[t.root.PID] }
}
