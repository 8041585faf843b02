package pinned

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"golang.org/x/mod/semver"

	"linco-tray/app/dev/testkit/need"
)

// nodeVersion is the oldest Node.js that runs every pinned agent.
const nodeVersion = "24.16.0"

// Node returns the path of a Node.js for Pi, OpenClaw and Gemini CLI: the machine's if it is new enough,
// else one from conda-forge.
func Node(t testing.TB) string {
	t.Helper()
	need.Real(t)
	if node, err := exec.LookPath("node"); err == nil {
		out, _ := exec.Command(node, "--version").Output()
		if v := strings.TrimSpace(string(out)); semver.Compare(v, "v"+nodeVersion) >= 0 && semver.Major(v) != "v25" {
			// A folder of its own, because the real one may hold agents that the user installed.
			real, err := exec.Command(node, "--print", "process.execPath").Output()
			link := filepath.Join(t.TempDir(), filepath.Base(node))
			if err == nil && os.Symlink(strings.TrimSpace(string(real)), link) == nil {
				return link
			}
		}
	}
	dir := need.Cache("node-" + nodeVersion)
	node, whole := filepath.Join(dir, "bin", "node"), filepath.Join(dir, "whole")
	if exists(whole) {
		return node
	}
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		need.Missing(t, "Node.js "+nodeVersion+" or later, or micromamba to fetch it")
	}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.MkdirAll(filepath.Dir(dir), 0o700))
	lock := flock.New(dir + ".lock")
	must(lock.Lock())
	defer lock.Close()
	if !exists(whole) {
		must(os.RemoveAll(dir))
		if out, err := exec.Command(micromamba, "create", "-y", "-q", "-p", dir, "-c", "conda-forge", "nodejs="+nodeVersion).CombinedOutput(); err != nil {
			t.Fatalf("installing Node.js: %v\n%s", err, out)
		}
		must(write(whole, ""))
	}
	return node
}

// script returns the launcher that npm made for a package's program.
func script(p Package, name string) (string, error) {
	modules, err := p.Install()
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(modules, ".bin", name))
}
