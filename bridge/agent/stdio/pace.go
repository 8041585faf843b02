package stdio

import (
	"io"
	"time"
)

const (
	readInterval = 50 * time.Millisecond
	// paceAfter reads in a row that end in running text make a stream. A short answer never waits.
	paceAfter = 8
	// floodReads pass without waiting after a read that was nearly full, so that a fast program is not held up by its pipe.
	floodReads = 2000
)

// pacedPipe reads a program's output. While that is a trickle of text, it is read only at intervals, at the same moments
// for all programs: waking up for every token costs several times more than handling it.
type pacedPipe struct {
	io.ReadCloser
	unhurried bool // the latest line was running text
	streak    int
}

func (p *pacedPipe) Read(b []byte) (int, error) {
	if p.streak++; !p.unhurried {
		p.streak = min(p.streak, 0)
	}
	if p.streak > paceAfter {
		time.Sleep(readInterval - time.Duration(time.Now().UnixNano())%readInterval)
	}
	n, err := p.ReadCloser.Read(b)
	if n > len(b)/4*3 {
		p.streak = -floodReads
	}
	return n, err
}
