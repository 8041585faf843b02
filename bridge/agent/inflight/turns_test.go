package inflight

import (
	"context"
	"errors"
	"testing"
)

type link struct{ context.Context }

func TestWaitIsForOneTurn(t *testing.T) {
	var turns Turns
	if turns.End("nobody's", nil) {
		t.Error("nobody was waiting")
	}
	defer turns.Begin()()
	gone, end := context.WithCancel(t.Context())
	ours := errors.New("ours")
	turns.End("another", nil)
	turns.End("1", ours)
	end() // an outcome that came first still counts
	if err := turns.Wait(t.Context(), link{gone}, "1", nil); !errors.Is(err, ours) {
		t.Errorf("got %v", err)
	}
	interrupts := 0
	err := turns.Wait(gone, link{t.Context()}, "2", func() { interrupts++; turns.End("2", nil) })
	if !errors.Is(err, context.Canceled) || interrupts != 1 {
		t.Errorf("got %v after %d interrupts", err, interrupts)
	}
}
