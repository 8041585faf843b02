package fake

import (
	"os"
	"path/filepath"
	"regexp"

	"linco-tray/app/dev/testkit/need"
)

// RestartUnconfirmed is Restart after a kill that came when the latest outcome had been sent, and before that was noted.
func (b *Bridge) RestartUnconfirmed() {
	b.t.Helper()
	b.Hub.Close()
	path := filepath.Join(b.Home, "journal.jsonl")
	journal, err := os.ReadFile(path)
	need.Must(b.t, err)
	delivered := regexp.MustCompile(`\{"key":"\w+"\}\n$`).FindIndex(journal)
	if delivered == nil {
		b.t.Fatalf("the journal does not end in a delivery:\n%s", journal)
	}
	need.Must(b.t, os.WriteFile(path, journal[:delivered[0]], 0o600))
	b.Restart()
}
