//go:build linux || darwin

package proc

import (
	"bytes"
	"sync"
	"time"
)

// snapshotGap is the least time between two snapshots, so that trees which end together share them.
const snapshotGap = 20 * time.Millisecond

// snapshot is one reading of the process table.
type snapshot struct {
	table []entry
	err   error
	began time.Time
	marks sync.Map // by identity
}

var snapshots struct {
	sync.Mutex
	latest *snapshot
}

// freshSnapshot returns a snapshot that began after the call did.
func freshSnapshot() *snapshot {
	asked := time.Now()
	snapshots.Lock()
	defer snapshots.Unlock()
	if snapshots.latest != nil {
		if snapshots.latest.began.After(asked) {
			return snapshots.latest
		}
		time.Sleep(snapshotGap - time.Since(snapshots.latest.began))
	}
	s := &snapshot{began: time.Now()}
	s.table, s.err = processes()
	if snapshots.latest != nil {
		s.keepMarks(snapshots.latest)
	}
	snapshots.latest = s
	return s
}

// keepMarks takes over the marks that an earlier snapshot found. A process that had none may since have run a program that has.
func (s *snapshot) keepMarks(earlier *snapshot) {
	for _, p := range s.table {
		if read, ok := earlier.marks.Load(p.identity); ok && read.(func() string)() != "" {
			s.marks.Store(p.identity, read)
		}
	}
}

// mark returns the mark in a process's environment, or "".
func (s *snapshot) mark(p identity) string {
	read, _ := s.marks.LoadOrStore(p, sync.OnceValue(func() string {
		env, key := environment(p.PID), []byte("\x00"+markVariable+"=")
		at := bytes.LastIndex(env, key)
		if at < 0 {
			return ""
		}
		value, _, _ := bytes.Cut(env[at+len(key):], []byte{0})
		return string(value)
	}))
	return read.(func() string)()
}
