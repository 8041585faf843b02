package control

import (
	"bufio"
	"encoding/json"
	"errors"
	"net"
)

// maxLine bounds a request or a reply. The largest is a status that holds the diffs of open requests.
const maxLine = 256 << 20

type request struct {
	Call string          `json:"call"`
	Args json.RawMessage `json:"args"`
}

type reply struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// Stream is one end of a connection.
type Stream struct {
	net.Conn
	in *bufio.Reader
}

func newStream(conn net.Conn) *Stream { return &Stream{Conn: conn, in: bufio.NewReader(conn)} }

func (s *Stream) Read(p []byte) (int, error) { return s.in.Read(p) }

// CloseWrite makes the other end read EOF, while this end can go on reading.
func (s *Stream) CloseWrite() error {
	if half, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (s *Stream) send(message any) error { return json.NewEncoder(s.Conn).Encode(message) }

// receive reads exactly one line, so that raw bytes may follow it.
func (s *Stream) receive(message any) error {
	var line []byte
	for len(line) <= maxLine {
		part, err := s.in.ReadSlice('\n')
		line = append(line, part...)
		if err == nil {
			return json.Unmarshal(line, message)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	return errors.New("the message is larger than 256 MiB")
}
