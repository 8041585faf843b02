// Package browser drives a real, headless Chromium from tests.
package browser

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"

	"linco-tray/app/dev/testkit/need"
)

// Browser is one profile, with its own cookies, storage and downloads.
type Browser struct {
	t         testing.TB
	rod       *rod.Browser
	downloads string
}

// shared is the Chromium that runs while any test needs it, so that parallel tests start only one.
var shared struct {
	sync.Mutex
	users  int
	launch *launcher.Launcher
	rod    *rod.Browser
}

// Start returns an empty profile in Chromium, which resolves no host name, and so reaches only 127.0.0.1.
func Start(t testing.TB) *Browser {
	t.Helper()
	program := need.Program(t, "chromium", "chromium")
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		shared.launch = launcher.New().Bin(program).
			Leakless(false). // which would unpack and run a program of its own
			NoSandbox(os.Geteuid() == 0).
			Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("no-proxy-server").
			Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
		address, err := shared.launch.Launch()
		need.Must(t, err)
		shared.rod = rod.New().ControlURL(address).NoDefaultDevice()
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			shared.launch.Kill()
			shared.launch.Cleanup()
		}
	})
	if shared.users == 1 {
		need.Must(t, shared.rod.Connect())
	}
	return (&Browser{rod: shared.rod}).Fresh(t)
}

// Fresh returns an empty profile in the same Chromium, which is much quicker than starting another.
func (b *Browser) Fresh(t testing.TB) *Browser {
	t.Helper()
	profile, err := b.rod.Incognito()
	need.Must(t, err)
	fresh := &Browser{t: t, rod: profile, downloads: t.TempDir()}
	t.Cleanup(func() { profile.Close() })
	need.Must(t, proto.BrowserSetDownloadBehavior{
		Behavior: proto.BrowserSetDownloadBehaviorBehaviorAllow, BrowserContextID: profile.BrowserContextID, DownloadPath: fresh.downloads,
	}.Call(profile))
	return fresh
}

// Downloaded waits for a finished download, returns its content and removes it.
func (b *Browser) Downloaded(name string) (content []byte) {
	b.t.Helper()
	need.Until(b.t, name+" is downloaded", func() bool {
		entries, _ := filepath.Glob(filepath.Join(b.downloads, "*.crdownload"))
		var err error
		content, err = os.ReadFile(filepath.Join(b.downloads, name))
		return err == nil && len(entries) == 0
	})
	need.Must(b.t, os.Remove(filepath.Join(b.downloads, name)))
	return content
}
