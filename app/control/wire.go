package control

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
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

func send(conn net.Conn, message any) error { return json.NewEncoder(conn).Encode(message) }

// receive reads the one line that the other end sends.
func receive(conn net.Conn, message any) error {
	line, err := bufio.NewReader(io.LimitReader(conn, maxLine)).ReadBytes('\n')
	switch {
	case err == nil:
		return json.Unmarshal(line, message)
	case len(line) == maxLine:
		return errors.New("the message is larger than 256 MiB")
	}
	return err
}
