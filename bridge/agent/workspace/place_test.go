package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/bridge/agent/wire"

	"github.com/tidwall/gjson"
)

func TestAToolsOwnCommandDoesNotHideItsFile(t *testing.T) {
	input := wire.Input(gjson.Parse(`{"command":"view","path":".env"}`))
	if use := (Place{Dir: t.TempDir()}).Secrets().Input(input); len(use.Files) != 1 {
		t.Errorf("%s uses %+v", input, use)
	}
}

func TestFilesOfAnUntrustedFolder(t *testing.T) {
	dir, private := t.TempDir(), filepath.Join(t.TempDir(), "private")
	if err := errors.Join(
		os.WriteFile(private, []byte("cassowary"), 0o600),
		os.WriteFile(filepath.Join(dir, "CLAUDE.md"), []byte("platypus"), 0o600),
		os.Symlink(private, filepath.Join(dir, "AGENTS.md")),
	); err != nil {
		t.Skip(err)
	}
	if got := Instructions("ours", dir, "AGENTS.md", "CLAUDE.md"); strings.Contains(got, "cassowary") || !strings.HasSuffix(got, "platypus") {
		t.Errorf("instructions = %q", got)
	}
}
