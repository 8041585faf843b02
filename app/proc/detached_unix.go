//go:build linux || darwin

package proc

// Detached counts the jobs that the program's commands left running when they ended, as `server &` does.
func (p *process) Detached() (jobs int) {
	select {
	case <-p.done: // its own helpers have lost their parent too
		return 0
	default:
	}
	t, now := p.tree, freshSnapshot()
	t.lastSnapshot.Store(now)
	ours := map[int]entry{}
	for _, e := range now.table {
		if !e.dead && e.Start >= t.root.Start && now.mark(e.identity) == t.mark {
			ours[e.PID] = e
		}
	}
	for _, e := range ours {
		if _, attached := ours[e.parent]; !attached && e.identity != t.root && e.parent != t.root.PID {
			jobs++
		}
	}
	return jobs
}
