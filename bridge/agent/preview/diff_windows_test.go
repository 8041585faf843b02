package preview

import (
	"os"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestADiffReadsOnlyTheProjectsOwnShare(t *testing.T) {
	plain := t.TempDir()
	dir := `\\?\` + plain // a volume that is no drive letter, as a share is
	need.Must(t, os.WriteFile(dir+`\a`, []byte("old\n"), 0o600))
	need.Has(t, WriteDiff(dir, dir+`\a`, "new\n"), "-old\n+new\n")
	need.Has(t, WriteDiff(plain, dir+`\a`, "new\n"), "network share")
}
