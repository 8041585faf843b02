package stdio

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

func TestOnlyATrickleOfTextWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &pacedPipe{ReadCloser: io.NopCloser(iotest.OneByteReader(strings.NewReader(strings.Repeat("x", 100))))}
		want := func(what string, wait time.Duration, reads, size int, unhurried bool) {
			began := time.Now()
			for p.unhurried = unhurried; reads > 0; reads-- {
				_, _ = p.Read(make([]byte, size))
			}
			if got := time.Since(began); got != wait {
				t.Errorf("%s waited %v, want %v", what, got, wait)
			}
		}
		want("a short answer", 0, paceAfter, 100, true)
		want("a stream", 2*readInterval, 2, 100, true)
		want("what follows a request", 0, 1, 100, false)
		want("a flood", 0, 3*paceAfter, 1, true)
	})
}
