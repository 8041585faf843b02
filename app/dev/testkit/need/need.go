// Package need states what a test needs from the machine and from the code, and waits for conditions.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Missing skips the test, naming what to install. In CI, which installs everything, it fails instead.
// Since `go test` reports a skip as "ok", it also adds a line to the file LINCO_TEST_MISSING, which `make test` sums up.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("this test needs %s", what)
	}
	if path := os.Getenv("LINCO_TEST_MISSING"); path != "" {
		list, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
		Must(t, err)
		defer list.Close()
		_, err = list.WriteString(what + "\n")
		Must(t, err)
	}
	t.Skipf("this test needs %s", what)
}

// Real marks a test that builds, fetches or starts a real program, or waits out a real limit. `make check` skips it.
func Real(t testing.TB) {
	t.Helper()
	if os.Getenv("LINCO_TEST_QUICK") != "" {
		t.Skip("not quick: runs under `make test`")
	}
}

// Program returns the path of a system program, which the named package provides.
func Program(t testing.TB, name, pkg string) string {
	t.Helper()
	Real(t)
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" (package "+pkg+")")
	}
	return path
}

// Slow skips the test unless it runs under `make test-all`.
func Slow(t testing.TB) {
	t.Helper()
	if os.Getenv("LINCO_TEST_ALL") == "" {
		t.Skip("slow: runs under `make test-all`")
	}
}

// Root returns the top of the source tree, found upwards from the working directory.
func Root() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	panic("tests and benchmarks must run inside the source tree")
}

// Cache returns a path in the ignored folder that holds what tests fetch.
func Cache(elem ...string) string {
	return filepath.Join(append([]string{Root(), ".cache"}, elem...)...)
}

// Patience is how long a test waits for a condition. It is long because only a failing test ever spends it.
const Patience = 90 * time.Second

// Until waits for the condition, and fails the test if it does not come.
func Until(t testing.TB, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
