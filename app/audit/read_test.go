package audit

import (
	"os"
	"path/filepath"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestRecordsSpanTheFilesLatestFirst(t *testing.T) {
	f := Open(filepath.Join(t.TempDir(), "a [home]"), nil, nil)
	defer f.Close()
	none, err := f.Records()
	need.Must(t, err)
	need.Equal(t, len(none), 0)

	_, err = f.Write([]byte(`{"subject":"one"}` + "\n" + `{"subject":"two"}` + "\n"))
	need.Must(t, err)
	need.Must(t, f.Rotate())
	need.Must(t, os.WriteFile(f.Filename, []byte(`{"subject":"three"}`+"\n"+`{"subject":"cut sh`), 0o600))
	records, err := f.Records()
	need.Must(t, err)
	subjects := ""
	for _, r := range records {
		subjects += r.Subject + " "
	}
	need.Equal(t, subjects, "three two one ")
}
