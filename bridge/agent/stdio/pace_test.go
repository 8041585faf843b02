//go:build unix

package stdio

import (
	"fmt"
	"os"
	"testing"
	"time"
)

func TestPacedOutputArrivesWholeAndCloseEndsIt(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	p := &pacedPipe{file: r, unhurried: true}
	lines, paced := make(chan string, 100), false
	go func() {
		defer close(lines)
		ReadLines(p, Handler{Line: func(line []byte) {
			p.mu.Lock()
			paced = paced || p.file == nil
			p.mu.Unlock()
			lines <- string(line)
		}})
	}()
	for i := range 3 * paceAfter {
		if i == 2*paceAfter { // the stream pauses, and the pipe is watched again
			time.Sleep(2 * beat)
		}
		fmt.Fprintln(w, i)
		if got := <-lines; got != fmt.Sprint(i) {
			t.Fatalf("line %d is %q", i, got)
		}
	}
	p.Close()
	if extra, open := <-lines; open || !paced {
		t.Errorf("paced: %v; after Close: %q", paced, extra)
	}
}
