// Package pinned installs the exact versions of the programs that tests and benchmarks run,
// and runs them apart from anything that is already on the machine.
package pinned

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"linco-tray/app/dev/testkit/need"
)

// Package is one version of an npm package.
type Package struct{ Name, Version string }

// Install returns the node_modules folder that holds the package, fetching it on first use.
// No install script runs. Several processes may call it at once.
func (p Package) Install() (string, error) {
	dir := need.Cache("npm", strings.NewReplacer("@", "", "/", "-").Replace(p.Name)+"-"+p.Version)
	modules := filepath.Join(dir, "node_modules")
	if exists(dir) {
		return modules, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if exists(dir) {
		return modules, nil
	}
	// The folder gets its real name only when it is whole.
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := os.Mkdir(partial, 0o700); err != nil {
		return "", err
	}
	npm := exec.Command("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--prefix", partial, p.Name+"@"+p.Version)
	npm.Dir = partial
	if out, err := npm.CombinedOutput(); err != nil {
		return "", fmt.Errorf("installing %s@%s: %w\n%s", p.Name, p.Version, err, out)
	}
	return modules, os.Rename(partial, dir)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Must gives a test the path that install returns, as in Must(t, Claude).
func Must(t testing.TB, install func() (string, error)) string {
	t.Helper()
	need.Program(t, "npm", "npm")
	path, err := install()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Platform is this machine as the names of npm's binary packages spell it, such as "linux-x64".
func Platform() string {
	return strings.NewReplacer("windows", "win32", "amd64", "x64").Replace(runtime.GOOS + "-" + runtime.GOARCH)
}

// Env is a whole environment that takes nothing from the real one: a scratch home, which must exist,
// and a PATH of the given folders and the system's.
func Env(home string, path ...string) []string {
	tmp := filepath.Join(home, "tmp")
	_ = os.MkdirAll(tmp, 0o700) // the program under test reports it if this fails
	env := []string{"HOME=" + home, "TMPDIR=" + tmp, "LANG=C.UTF-8"}
	env = append(env, "DBUS_SYSTEM_BUS_ADDRESS=unix:path=no-system-bus") // a socket that is not there
	system := []string{"/usr/bin", "/bin"}
	if runtime.GOOS == "windows" {
		root := os.Getenv("SystemRoot")
		env = append(env, "USERPROFILE="+home, "TEMP="+tmp, "SystemRoot="+root)
		system = []string{filepath.Join(root, "System32")}
	}
	return append(env, "PATH="+strings.Join(append(path[:len(path):len(path)], system...), string(os.PathListSeparator)))
}

// LinkSystemPrograms fills a folder with links to all of the system's programs but one, for a PATH on which that is not installed.
func LinkSystemPrograms(dir, missing string) error {
	entries, err := os.ReadDir("/usr/bin")
	for _, entry := range entries {
		if err == nil && entry.Name() != missing {
			err = os.Symlink(filepath.Join("/usr/bin", entry.Name()), filepath.Join(dir, entry.Name()))
		}
	}
	return err
}
