package notify

import (
	"bytes"
	"os"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/icons"
)

func TestAHeldIconIsUsedAndATornOneMended(t *testing.T) {
	t.Setenv("LocalAppData", t.TempDir())
	path := iconFile()
	held, err := os.Open(path)
	need.Must(t, err)
	defer held.Close()
	need.Equal(t, iconFile(), path)

	need.Must(t, os.Truncate(path, 10))
	saved, err := os.ReadFile(iconFile())
	need.Must(t, err)
	need.Equal(t, bytes.Equal(saved, icons.App()), true)
}
