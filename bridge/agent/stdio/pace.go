package stdio

import (
	"io"
	"os"
	"sync"
	"time"
)

const (
	beat = 50 * time.Millisecond
	// paceAfter reads in a row that end in an unhurried line make a stream. A short answer never waits.
	paceAfter = 8
	// floodReads pass unpaced after a read that was nearly full, so that a fast program is not held up by its pipe.
	floodReads = 2000
)

// pacedPipe reads a program's output. While that is a trickle of text, it is read once a beat, on the same beat
// for all programs: waking up for every token costs several times more than handling it.
type pacedPipe struct {
	// The reader's own.
	unhurried bool // the latest line was
	streak    int

	mu     sync.Mutex
	file   *os.File // nil while the pipe is held as fd, which does not wake the runtime
	fd     int
	closed bool
}

func (p *pacedPipe) Read(b []byte) (n int, err error) {
	if p.unhurried {
		p.streak++
	} else {
		p.streak = min(p.streak, 0)
	}
	pace := p.streak > paceAfter && p.unwatch()
	if pace {
		time.Sleep(beat - time.Duration(time.Now().UnixNano())%beat)
	}
	n, file := p.readUnwatched(b, pace)
	if file != nil {
		n, err = file.Read(b)
	} else if n == 0 {
		err = io.EOF
	}
	if n > len(b)/4*3 {
		p.streak = -floodReads
	} else if pace && file != nil { // a whole beat brought nothing
		p.streak = 0
	}
	return n, err
}

func (p *pacedPipe) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	p.closed = true
	return p.watch().Close()
}

// watch returns the pipe as a file again. The caller holds mu.
func (p *pacedPipe) watch() *os.File {
	if p.file == nil {
		p.file = os.NewFile(uintptr(p.fd), "stdout")
	}
	return p.file
}

// readUnwatched returns what is there already, or else the file to wait on.
func (p *pacedPipe) readUnwatched(b []byte, try bool) (int, *os.File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if try && p.file == nil {
		if n := readNow(p.fd, b); n >= 0 {
			return n, nil
		}
	}
	return 0, p.watch()
}

func (p *pacedPipe) unwatch() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file != nil && !p.closed {
		if fd := duplicate(p.file); fd >= 0 {
			_ = p.file.Close()
			p.file, p.fd = nil, fd
		}
	}
	return p.file == nil
}
