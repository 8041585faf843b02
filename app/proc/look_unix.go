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
	marks sync.Map // by process id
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
	looks.latest = l
	return l
}

// mark returns the mark in a process's environment, or "".
func (l *look) mark(pid int) string {
	read, _ := l.marks.LoadOrStore(pid, sync.OnceValue(func() string {
		env, key := environment(pid), []byte("\x00"+markVariable+"=")
		at := bytes.LastIndex(env, key)
		if at < 0 {
			return ""
		}
		value, _, _ := bytes.Cut(env[at+len(key):], []byte{0})
		return string(value)
	}))
	return read.(func() string)()
}
