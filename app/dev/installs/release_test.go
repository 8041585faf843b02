//go:build linux

package installs

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"aead.dev/minisign"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
)

const pkg = "@shop/tray"

// publisher makes releases with a key of its own, and publishes them to a verdaccio that has no uplink.
type publisher struct {
	t             *testing.T
	dir, registry string
	target        string
}

func newPublisher(t *testing.T, goos string) *publisher {
	need.Slow(t)
	p := &publisher{t: t, dir: t.TempDir(), target: goos + "/" + runtime.GOARCH}
	_, key, err := minisign.GenerateKey(rand.Reader)
	need.Must(t, err)
	text, err := key.MarshalText()
	need.Must(t, err)
	write(t, filepath.Join(p.dir, "key"), string(text))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	need.Must(t, err)
	address := listener.Addr().String()
	listener.Close()
	p.registry = "http://" + address
	write(t, filepath.Join(p.dir, ".npmrc"), fmt.Sprintf("registry=%s\n//%s/:_authToken=none\nupdate-notifier=false\n", p.registry, address))
	write(t, filepath.Join(p.dir, "verdaccio.yaml"),
		"storage: storage\nmax_body_size: 100mb\nweb: {enable: false}\nuplinks: {}\npackages:\n  '**': {access: $all, publish: $all}\n")
	modules := pinned.Must(t, pinned.Package{Name: "verdaccio", Version: "6.8.0"}.Install)
	server := exec.Command(filepath.Join(modules, ".bin", "verdaccio"), "--config", filepath.Join(p.dir, "verdaccio.yaml"), "--listen", address)
	server.Env = p.env()
	need.Must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	need.Until(t, "the registry answers", func() bool {
		resp, err := http.Get(p.registry + "/-/ping")
		return err == nil && resp.Body.Close() == nil
	})
	return p
}

// env knows Node, and no registry but ours.
func (p *publisher) env() []string {
	return pinned.Env(p.dir, filepath.Dir(need.Program(p.t, "node", "nodejs")), filepath.Dir(need.Program(p.t, "npm", "npm")))
}

func (p *publisher) npm(args ...string) {
	p.t.Helper()
	cmd := exec.Command("npm", append(args, "--registry", p.registry)...)
	cmd.Env, cmd.Dir = p.env(), p.dir
	run(p.t, cmd)
}

// release builds and publishes a version. It returns the start of its downloads' paths.
func (p *publisher) release(version string) string {
	p.t.Helper()
	dist := filepath.Join(p.dir, version)
	run(p.t, exec.Command("make", "-C", need.Root(), "dist", "VERSION="+version, "REGISTRY="+p.registry, "PACKAGE="+pkg,
		"SIGNING_KEY="+filepath.Join(p.dir, "key"), "TARGETS="+p.target, "DIST="+dist))
	check := exec.Command("sha256sum", "--check", "checksums.txt")
	check.Dir = dist
	run(p.t, check)
	packages, _ := filepath.Glob(filepath.Join(dist, "npm", "*.tgz"))
	for _, file := range packages {
		p.npm("publish", file)
	}
	return filepath.Join(dist, "linco-tray_"+version+"_"+strings.ReplaceAll(p.target, "/", "_"))
}

// run is not for a command that leaves a process holding its output.
func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	need.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

func says(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Fatalf("got %q, want %q in it", got, want)
	}
}
