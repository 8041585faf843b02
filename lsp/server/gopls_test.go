package server

import (
	"math/rand/v2"
	"strings"
	"testing"

	"linco-tray/lsp/protocol"
)

func TestChangedLinesRebuildTheText(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(5, 6)), []string{"a", "b", "😀", "\n", "\n", "\r\n", "\r", protocol.BOM}
	text := func() (s string) {
		for range random.IntN(8) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 20_000 {
		before, after := text(), text()
		old, now := before+text()+after, before+text()+after
		change := changedLines(old, now)
		got := change["text"].(string)
		if span, ranged := change["range"].(protocol.Range); ranged {
			lines := strings.SplitAfter(old, "\n")
			got = strings.Join(lines[:span.Start.Line], "") + got + strings.Join(lines[span.End.Line:], "")
		}
		if got != now {
			t.Fatalf("%q to %q gave %v", old, now, change)
		}
	}
}
