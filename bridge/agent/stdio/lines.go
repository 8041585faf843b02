package stdio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"runtime/debug"
	"strings"
	"sync"
)

// MaxLine is the longest line that is delivered. A longer one is skipped, and the program goes on.
const MaxLine = 128 << 20

const (
	readBuffer = 32 << 10 // lines that fit are delivered without a copy; it holds what the fastest models write between two paced reads
	hugeLine   = 8 << 20  // after one of these, memory goes back to the system at once
	tailBytes  = 2 << 10
	tailLines  = 5
)

// Handler receives a program's output, one call at a time. The bytes are only valid during the call.
type Handler struct {
	// Line gets each line that is not blank, without its ending. Reading waits for it.
	Line func(line []byte)
	// Skipped, if set, gets the start of a line that is longer than MaxLine.
	Skipped func(start []byte)
	// Unhurried, if set, picks the lines of running text. After several in a row, the next may wait 50 ms.
	Unhurried func(line []byte) bool
}

// ReadLines feeds the handler until r ends or fails. A last line needs no ending.
func ReadLines(r io.Reader, h Handler) { readLines(r, h, MaxLine) }

func readLines(r io.Reader, h Handler, limit int) {
	br := bufio.NewReaderSize(r, readBuffer)
	for {
		line, err := br.ReadSlice('\n')
		size := len(line)
		if errors.Is(err, bufio.ErrBufferFull) {
			line, size, err = readLong(br, line, limit)
		}
		if size > limit {
			if h.Skipped != nil {
				h.Skipped(line)
			}
		} else if line = bytes.TrimRight(line, "\r\n"); len(line) > 0 {
			h.Line(line)
		}
		if size > hugeLine {
			debug.FreeOSMemory()
		}
		if err != nil {
			return
		}
	}
}

// readLong finishes a line that overflowed the buffer. Past the limit it keeps only the start.
func readLong(br *bufio.Reader, start []byte, limit int) (line []byte, size int, err error) {
	parts, size := [][]byte{bytes.Clone(start)}, len(start)
	for {
		part, err := br.ReadSlice('\n')
		if size += len(part); size > limit {
			clear(parts[1:])
			parts = parts[:1]
		} else {
			parts = append(parts, bytes.Clone(part))
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(parts, nil), size, err
		}
	}
}

// tail keeps the end of what a program wrote to stderr.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) drain(r io.Reader) {
	buf := make([]byte, tailBytes)
	for {
		n, err := r.Read(buf)
		t.mu.Lock()
		t.text = append(t.text, buf[:n]...)
		if extra := len(t.text) - tailBytes; extra > 0 {
			t.text = t.text[:copy(t.text, t.text[extra:])]
		}
		t.mu.Unlock()
		if err != nil {
			return
		}
	}
}

var terminalCodes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]`)
})

// Plain takes colours and other terminal codes out of a program's text.
func Plain(text string) string {
	return terminalCodes().ReplaceAllString(strings.ToValidUTF8(text, ""), "")
}

// String returns the last few lines, without colours.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(Plain(string(t.text))), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
