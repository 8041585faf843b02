// Package script is what the benchmarks and the stand-in agent agree on.
package script

import (
	"fmt"
	"strings"
	"time"
)

// Stamp is a prompt whose answer is the Unix nanoseconds at which the agent wrote it.
const Stamp = "bench-stamp"

const stream = "bench-stream"

// Stream returns a prompt whose answer is count deltas, gap apart, and that answer.
func Stream(count int, gap time.Duration) (prompt, answer string) {
	var b strings.Builder
	for i := range count {
		b.WriteString(Delta(i))
	}
	return fmt.Sprintf("%s %d %d .", stream, count, gap), strings.TrimSpace(b.String())
}

// ParseStream finds a Stream prompt in what a connector made of it.
func ParseStream(text string) (count int, gap time.Duration, ok bool) {
	_, args, _ := strings.Cut(text, stream)
	_, err := fmt.Sscan(args, &count, &gap)
	return count, gap, err == nil
}

// Delta returns the 20 bytes of one delta.
func Delta(i int) string { return fmt.Sprintf("word number %07d ", i) }
