//go:build linux || darwin

package proc

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
)

// identity tells a process from a later one with the same id.
type identity struct {
	PID   int
	Start uint64 // in the system's own unit, comparable within one boot
}

// entry is a row of the process table.
type entry struct {
	identity
	parent, session int
	dead            bool
	flags           int // Linux's
}

// tree is one started program with its descendants.
type tree struct {
	mark  string
	root  identity
	note  string            // the file that records it for Sweep, if any
	known map[identity]bool // the members seen so far, which stay members when their parent dies
	// leftByCrash is set for a tree of an earlier run, whose session id may since have gone to a stranger.
	leftByCrash bool
	// lastSnapshot is the snapshot that Detached took last, which it does just before most ends.
	lastSnapshot atomic.Pointer[snapshot]
}

func (r *Runner) startTree(cmd *exec.Cmd) (*tree, error) {
	t := &tree{mark: rand.Text()}
	cmd.Env = setenv(cmd.Env, markVariable, t.mark)
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// A session of its own also keeps it from our terminal, and our Ctrl-C from it.
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setpgid = true, false
	if err := start(cmd); err != nil {
		return nil, err
	}
	t.root.PID = cmd.Process.Pid
	if root, ok := lookUp(t.root.PID); ok {
		t.root = root.identity
	}
	if err := r.note(t); err != nil {
		r.log.Warn("could not note a process, so a crash may leave it running", "error", err)
	}
	return t, nil
}

// end asks the program to end, then what it leaves behind, and kills whatever is left after grace.
// exited is closed once the program has ended.
func (t *tree) end(exited <-chan struct{}, grace time.Duration) error {
	deadline := time.Now().Add(grace)
	asked := map[identity]bool{}
	if root, ok := lookUp(t.root.PID); ok && root.identity == t.root && !root.dead && !t.leftByCrash {
		before := t.lastSnapshot.Load()
		if before == nil || time.Since(before.began) > snapshotGap {
			before = freshSnapshot()
		}
		_, _ = t.members(before) // learn them while parentage still shows them; a failure repeats below
		asked[t.root] = true
		_ = syscall.Kill(t.root.PID, syscall.SIGTERM)
		waitFor(exited, grace)
	}
	// One empty snapshot proves little: a process can fork and exit between two of its reads.
	for pause, empty := time.Millisecond, 0; empty < 2; pause = min(2*pause, 100*time.Millisecond) {
		left, err := t.members(freshSnapshot())
		if err != nil {
			if !t.leftByCrash { // out of file descriptors, perhaps; the process group needs none
				_ = syscall.Kill(-t.root.PID, syscall.SIGKILL)
			}
			return err
		}
		if empty++; len(left) > 0 {
			empty = 0
		}
		late := time.Since(deadline)
		var refused []error
		for _, p := range left {
			signal := syscall.SIGKILL
			if late < 0 {
				if asked[p] {
					continue
				}
				asked[p], signal = true, syscall.SIGTERM
			}
			if err := syscall.Kill(p.PID, signal); errors.Is(err, syscall.EPERM) {
				refused = append(refused, fmt.Errorf("process %d: %w", p.PID, err))
			}
		}
		if len(left) > 0 && late >= 0 && (len(refused) == len(left) || late > killWait) {
			return errors.Join(append(refused, fmt.Errorf("%d processes are still running", len(left)))...)
		}
		if empty < 2 {
			time.Sleep(pause)
		}
	}
	if t.note != "" {
		_ = os.Remove(t.note)
	}
	return nil
}

// members returns the tree's living processes. It never includes us or those that we descend from.
func (t *tree) members(now *snapshot) ([]identity, error) {
	table, err := now.table, now.err
	if err != nil {
		return nil, fmt.Errorf("cannot list processes: %w", err)
	}
	byPID := make(map[int]entry, len(table))
	children, sessions := map[int][]entry{}, map[int][]entry{}
	for _, p := range table {
		byPID[p.PID] = p
		children[p.parent] = append(children[p.parent], p)
		sessions[p.session] = append(sessions[p.session], p)
	}
	seen := map[int]bool{}
	for p, ok := byPID[os.Getpid()]; ok && !seen[p.PID]; p, ok = byPID[p.parent] {
		seen[p.PID] = true
		delete(sessions, p.session)
	}

	var queue []entry
	// A session's id is not given to a new process while the session has members.
	if leader, taken := byPID[t.root.PID]; !t.leftByCrash && (!taken || leader.identity == t.root) {
		queue = append(queue, sessions[t.root.PID]...)
	}
	for _, p := range table {
		if p.identity == t.root || t.known[p.identity] || p.Start >= t.root.Start && !p.dead && t.mark != "" && now.mark(p.identity) == t.mark {
			queue = append(queue, p)
		}
	}
	var living []identity
	t.known = map[identity]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if seen[p.PID] || p.Start < t.root.Start {
			continue
		}
		seen[p.PID], t.known[p.identity] = true, true
		if !p.dead {
			living = append(living, p.identity)
		}
		queue = append(queue, children[p.PID]...)
		// The program began a session, so any session that a member is in was begun by a member.
		if leader, ok := byPID[p.session]; p.session > 1 && (!ok || leader.Start >= t.root.Start) {
			queue = append(queue, sessions[p.session]...)
			delete(sessions, p.session)
		}
	}
	return living, nil
}
