package tray

import (
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/status"
)

func TestTerminalsAreListed(t *testing.T) {
	b, s := newBench(t), connected()
	at := time.Date(2026, 3, 1, 9, 30, 0, 0, time.Local)
	s.Terminals = []status.Terminal{
		{ID: "codex-1", Agent: "codex", Project: "/src/shop", State: status.Working, News: "Run make", Active: at},
		{ID: "codex-2", Agent: "codex", Project: "/src/gone", Closed: true, Active: at},
		{ID: "claude-1", Agent: "claude", Project: "/src/blog", News: "Finished in blog: Done.", Active: at.Add(-time.Hour)},
	}
	var stopped string
	s.StopTerminal = func(id string) { stopped = id }
	b.draw(s)
	need.Equal(t, b.top.find("Terminals").labels(), "blog · claude · 08:30 | shop · codex · 09:30")
	need.Equal(t, b.top.find("Terminals", "shop").labels(), "Stop at its next step | Changes… | Open folder | Run make")
	b.top.find("Terminals", "shop", "Stop").clicked()
	need.Equal(t, stopped, "codex-1")
	b.top.find("Terminals", "shop", "Open folder").clicked()
	need.Has(t, b.calls[0], "/src/shop")
}
