package server

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
)

const (
	maxHeaderBytes = 8 << 10
	maxFrameBytes  = 64 << 20
	maxQueuedBytes = 128 << 20
)

var errFraming = errors.New("a message is malformed or too large")

// stream frames JSON-RPC messages. It writes from a queue, so that a server that has stopped
// reading blocks neither a caller nor the answers to its own requests.
type stream struct {
	from   io.ReadCloser
	to     io.WriteCloser
	reader *bufio.Reader

	mu      sync.Mutex
	queue   []byte
	writing bool
}

func newStream(from io.ReadCloser, to io.WriteCloser) *stream {
	return &stream{from: from, to: to, reader: bufio.NewReaderSize(from, maxHeaderBytes)}
}

func (s *stream) ReadObject(v any) error {
	length := -1
	for budget := maxHeaderBytes; ; {
		line, err := s.reader.ReadSlice('\n')
		if err != nil {
			return err
		}
		if budget -= len(line); budget < 0 {
			return errFraming
		}
		name, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(":"))
		if len(name) == 0 && length >= 0 {
			break
		}
		if bytes.EqualFold(name, []byte("Content-Length")) {
			if length, err = strconv.Atoi(string(bytes.TrimSpace(value))); err != nil || length < 0 || length > maxFrameBytes {
				return errFraming
			}
		}
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(s.reader, body); err != nil {
		return err
	}
	return json.Unmarshal(body, v)
}

func (s *stream) WriteObject(v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) > maxQueuedBytes {
		return errors.Join(errFraming, s.Close())
	}
	s.queue = append(fmt.Appendf(s.queue, "Content-Length: %d\r\n\r\n", len(body)), body...)
	if !s.writing {
		s.writing = true
		go s.flush()
	}
	return nil
}

func (s *stream) flush() {
	for {
		s.mu.Lock()
		batch := s.queue
		s.queue, s.writing = nil, len(batch) > 0
		s.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if _, err := s.to.Write(batch); err != nil {
			s.Close()
		}
	}
}

func (s *stream) Close() error { return errors.Join(s.to.Close(), s.from.Close()) }
