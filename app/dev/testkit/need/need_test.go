package need

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEachSkipIsListedForMake(t *testing.T) {
	t.Setenv("LINCO_TEST_QUICK", "")
	list := filepath.Join(t.TempDir(), "missing")
	t.Setenv("LINCO_TEST_MISSING", list)
	t.Setenv("CI", "")
	for range 2 {
		t.Run("skipped on purpose", func(t *testing.T) {
			Program(t, "no-such-program", "nothing")
			t.Error("the test went on")
		})
	}
	lines, err := os.ReadFile(list)
	Must(t, err)
	Equal(t, string(lines), "no-such-program (package nothing)\nno-such-program (package nothing)\n")
}
