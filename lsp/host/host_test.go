package host

import (
	"fmt"
	"testing"
)

func TestTailIsBounded(t *testing.T) {
	var tail Tail
	for i := range 100_000 {
		fmt.Fprintln(&tail, "line", i)
	}
	if len(tail.String()) > tailBytes || !tail.Has("line 99999") {
		t.Errorf("it keeps %d bytes", len(tail.String()))
	}
}
