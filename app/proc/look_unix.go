//go:build linux || darwin

package proc

import (
	"bytes"
	"sync"
	"time"
)

// lookGap is the least time between two looks, so that trees which end together share them.
const lookGap = 20 * time.Millisecond

// look is one reading of the process table.
type look struct {
	table []entry
	err   error
	began time.Time
	marks sync.Map // by identity
}

var looks struct {
	sync.Mutex
	latest *look
}

// freshLook returns a look that began after the call did.
func freshLook() *look {
	asked := time.Now()
	looks.Lock()
	defer looks.Unlock()
	if looks.latest != nil {
		if looks.latest.began.After(asked) {
			return looks.latest
		}
		time.Sleep(lookGap - time.Since(looks.latest.began))
	}
	l := &look{began: time.Now()}
	l.table, l.err = processes()
	if looks.latest != nil {
		l.keepMarks(looks.latest)
	}
	looks.latest = l
	return l
}

// keepMarks takes over the marks that an earlier look found. A process that had none may since have run a program that has.
func (l *look) keepMarks(earlier *look) {
	for _, p := range l.table {
		if read, ok := earlier.marks.Load(p.identity); ok && read.(func() string)() != "" {
			l.marks.Store(p.identity, read)
		}
	}
}

// mark returns the mark in a process's environment, or "".
func (l *look) mark(p identity) string {
	read, _ := l.marks.LoadOrStore(p, sync.OnceValue(func() string {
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
