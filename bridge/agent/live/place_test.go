package live

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestAToolsOwnCommandDoesNotHideItsFile(t *testing.T) {
	input := Input(gjson.Parse(`{"command":"view","path":".env"}`))
	if use := (Place{Dir: t.TempDir()}).Secrets().Input(input); len(use.Files) != 1 {
		t.Errorf("%s uses %+v", input, use)
	}
}
