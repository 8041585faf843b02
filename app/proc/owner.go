package proc

// Owner returns the running program of ours that a process belongs to, or nil. It goes by what the system knows and
// not by the mark in the environment, which a process can copy or drop.
func (r *Runner) Owner(pid int) Process {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.live) == 0 {
		return nil
	}
	holds := membership(pid)
	for p := range r.live {
		if holds(p.tree) {
			return p
		}
	}
	return nil
}
