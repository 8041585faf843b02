package server

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
)

func FuzzFrames(f *testing.F) {
	f.Add("Content-Type: x\r\ncontent-length:  2 \r\n\r\n{}", "中文")
	f.Add("Content-Length: -1\r\n\r\n", "")
	f.Fuzz(func(t *testing.T, rest, text string) {
		body, _ := json.Marshal(text)
		s := newStream(io.NopCloser(strings.NewReader(fmt.Sprintf("Content-Length: %d\r\n\r\n%s%s", len(body), body, rest))), nil)
		var got json.RawMessage
		if err := s.ReadObject(&got); err != nil || string(got) != string(body) {
			t.Fatalf("the first frame came as %s, %v", got, err)
		}
		for s.ReadObject(&got) == nil {
			if !strings.Contains(rest, string(got)) {
				t.Fatalf("%s was never sent", got)
			}
		}
	})
}
