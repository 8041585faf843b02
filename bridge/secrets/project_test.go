package secrets

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

func TestALargeFileOfCredentialsPushesNoOtherSecretOut(t *testing.T) {
	dir, k := t.TempDir(), knowing("API_KEY=hunter2&co")
	var many strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&many, "SHOP_KEY=value-%04d\n", i)
	}
	need.Must(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(many.String()), 0o600))
	need.Equal(t, k.Hider(dir)("own-token-1 hunter2&co value-0000 value-2999"), "‹hidden token› ‹hidden API_KEY› ‹hidden SHOP_KEY› ‹hidden SHOP_KEY›")
}

func TestTheHistoryOfAnotherProjectIsFilteredWithThatProjectsSecrets(t *testing.T) {
	dir := t.TempDir()
	need.Must(t, os.WriteFile(filepath.Join(dir, ".env"), []byte("API_KEY=hunter2&co"), 0o600))
	for _, data := range []any{event.Rounds{History: event.History{Dir: dir}}, event.Conversations{Dir: dir}} {
		var got recorder
		reply := knowing().Filter(channel.Address{}, t.TempDir(), &got)
		reply.Send(event.Result{Data: data})
		reply.Send(event.End{Text: "hunter2&co"})
		need.Equal(t, got[1].(event.End).Text, "‹hidden API_KEY›")
	}
}
