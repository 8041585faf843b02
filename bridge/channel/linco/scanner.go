package linco

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

const maxDepth = 200

var (
	errMalformed = errors.New("malformed JSON")
	errTooLong   = errors.New("the frame is too long")
)

// scanner walks one JSON value in a stream. It exists because no JSON library hands out a string in pieces.
// After its first error every method returns at once.
type scanner struct {
	r     io.Reader
	buf   []byte
	rest  []byte // the unread part of buf
	left  int64  // bytes that may still be read
	depth int
	err   error
}

func newScanner() *scanner { return &scanner{buf: make([]byte, 128<<10)} }

func (s *scanner) reset(r io.Reader, limit int64) { *s = scanner{r: r, buf: s.buf, left: limit} }

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// fill reports whether there is a byte to read.
func (s *scanner) fill() bool {
	if len(s.rest) == 0 && s.err == nil {
		n, _ := io.ReadAtLeast(s.r, s.buf, 1) // the caller's reader remembers its own error
		if n > 0 && s.left == 0 {
			s.fail(errTooLong)
		}
		s.rest = s.buf[:min(int64(n), max(s.left, 0))]
		if s.left -= int64(n); s.left < 0 {
			s.left, s.r = 0, bytes.NewReader([]byte{0}) // what was cut off fails the next fill
		}
	}
	return s.err == nil && len(s.rest) > 0
}

// peek returns the next byte that is not white space, or 0.
func (s *scanner) peek() byte {
	for s.fill() {
		if c := s.rest[0]; c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
		s.rest = s.rest[1:]
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) require(c byte) {
	if !s.accept(c) {
		s.fail(errMalformed)
	}
}

// end checks that nothing follows.
func (s *scanner) end() {
	if s.peek(); s.fill() {
		s.fail(errMalformed)
	}
}

// object calls member for each key. It must consume the value.
func (s *scanner) object(member func(key string)) {
	s.list('{', '}', func() {
		key, _ := s.str(64)
		if s.require(':'); s.err == nil {
			member(key)
		}
	})
}

func (s *scanner) array(element func()) { s.list('[', ']', element) }

func (s *scanner) list(opening, closing byte, each func()) {
	if s.depth++; s.depth > maxDepth {
		s.fail(errMalformed)
	}
	if s.require(opening); s.err == nil && !s.accept(closing) {
		for each(); s.accept(','); {
			each()
		}
		s.require(closing)
	}
	s.depth--
}

// pieces hands over a string as it arrives: runs of plain bytes, and each escape sequence by itself.
func (s *scanner) pieces(plain, escape func([]byte)) {
	s.require('"')
	for s.fill() {
		run := s.rest
		if quote := bytes.IndexByte(run, '"'); quote >= 0 {
			run = run[:quote]
		}
		// The quote is searched once for all the escapes before it; an escape that reaches past it ends the run.
		for len(run) > 0 && s.err == nil {
			n := bytes.IndexByte(run, '\\')
			if n < 0 {
				plain(run)
				s.rest = s.rest[len(run):]
				break
			}
			plain(run[:n])
			s.rest = s.rest[n:]
			sequence := s.escape()
			if s.err == nil {
				escape(sequence)
			}
			run = run[min(len(run), n+len(sequence)):]
		}
		if len(s.rest) > 0 && s.rest[0] == '"' {
			s.rest = s.rest[1:]
			return
		}
	}
	s.fail(errMalformed)
}

func (s *scanner) escape() []byte {
	size := 2
	if len(s.rest) >= 6 && s.rest[1] != 'u' {
		sequence := s.rest[:size]
		s.rest = s.rest[size:]
		return sequence
	}
	sequence := make([]byte, 0, 6)
	for len(sequence) < size {
		if !s.fill() {
			s.fail(errMalformed)
			break
		}
		sequence, s.rest = append(sequence, s.rest[0]), s.rest[1:]
		if string(sequence) == `\u` {
			size = 6
		}
	}
	return sequence
}

// raw returns a string with its quotes and escapes, or nil if that is longer than limit.
func (s *scanner) raw(limit int) []byte {
	raw := []byte{'"'}
	keep := func(piece []byte) {
		if raw != nil && len(raw)+len(piece) <= limit {
			raw = append(raw, piece...)
		} else {
			raw = nil
		}
	}
	if s.pieces(keep, keep); raw == nil || s.err != nil {
		return nil
	}
	return append(raw, '"')
}

// str returns a string, and whether it was within limit.
func (s *scanner) str(limit int) (text string, ok bool) {
	raw := s.raw(limit)
	if raw != nil && json.Unmarshal(raw, &text) != nil {
		s.fail(errMalformed)
	}
	return text, raw != nil
}

// literal returns a number, true, false or null.
func (s *scanner) literal() string {
	var word []byte
	for s.peek(); s.fill() && len(word) < 400 && bytes.IndexByte([]byte(",]}[{\": \t\r\n"), s.rest[0]) < 0; s.rest = s.rest[1:] {
		word = append(word, s.rest[0])
	}
	if !json.Valid(word) {
		s.fail(errMalformed)
	}
	return string(word)
}

func (s *scanner) skip() {
	switch s.peek() {
	case '{':
		s.object(func(string) { s.skip() })
	case '[':
		s.array(s.skip)
	case '"':
		s.pieces(func([]byte) {}, func([]byte) {})
	default:
		s.literal()
	}
}
