package confinement

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// nobody is the user and group that owns nothing.
const nobody = 65534

// scratch returns a folder outside /tmp, which sandboxes treat apart from the rest of the disk.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("/var/tmp", "linco")
	need.Must(t, err)
	t.Cleanup(func() { _ = exec.Command("rm", "-rf", dir).Run() })
	return dir
}

// againVariable marks the process that runs a test again.
const againVariable = "LINCO_TEST_AGAIN"

// ranAsOrdinaryUser runs the test again in a process of its own, which chooses its sandbox anew, and without privileges
// if we are root. It reports whether it did.
// That user may not be able to enter the source tree, so it gets links to the programs that it needs from the cache.
func ranAsOrdinaryUser(t *testing.T, programs ...string) bool {
	if os.Getenv(againVariable) != "" {
		return false
	}
	stage := scratch(t)
	self, err := os.Executable()
	need.Must(t, err)
	copies := map[string]string{self: "test", filepath.Join(need.Root(), "go.mod"): "go.mod"}
	for _, program := range programs {
		if rel, cached := strings.CutPrefix(program, need.Cache()+"/"); cached {
			top, _, _ := strings.Cut(strings.Replace(rel, "/node_modules/", "/bin/", 1), "/bin/")
			copies[need.Cache(top)] = filepath.Join(".cache", top)
		}
	}
	for from, to := range copies {
		to = filepath.Join(stage, to)
		need.Must(t, os.MkdirAll(filepath.Dir(to), 0o755))
		if to == filepath.Join(stage, "test") || exec.Command("cp", "-alT", from, to).Run() != nil {
			need.Must(t, exec.Command("cp", "-aTf", from, to).Run())
		}
		if info, _ := os.Stat(to); info.IsDir() {
			need.Must(t, os.Chmod(to, 0o755))
		}
	}
	cmd := exec.Command(filepath.Join(stage, "test"), "-test.v", "-test.run", "^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Dir, cmd.Env = stage, append(os.Environ(), "HOME="+stage, "TMPDIR="+stage, againVariable+"=1")
	if os.Getuid() == 0 {
		need.Must(t, os.Chown(stage, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(out), "--- SKIP: "+t.Name()+" ") {
		t.Skip("skipped for the ordinary user")
	}
	return true
}
