//go:build linux

package languages_test

import (
	"os"
	"path/filepath"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/need"
)

func TestMenuShowsStopsAndRevokes(t *testing.T) {
	t.Parallel()
	rig := desktop.New(t, desktop.Options{})
	u := newUser(t)
	u.Env = append(u.Env, rig.Env()...)
	// An npm that never finishes.
	need.Must(t, os.Chmod(u.Write("bin/npm", "#!/bin/sh\n[ \"$1\" = config ] && echo http://127.0.0.1:1/ || exec sleep 600\n"), 0o700))
	u.Run("trust", u.project)
	u.Start()
	need.Must(t, rig.WaitIcon())
	const menu = "Language servers"
	name := filepath.Base(u.project)
	shows := func(path ...string) {
		t.Helper()
		_, err := rig.WaitItem(append([]string{menu}, path...)...)
		need.Must(t, err)
	}
	shows("None running")

	install := u.Command("lsp", "install", "pyright")
	need.Must(t, install.Start())
	shows("Installing pyright")
	u.lsp("", 0, "warmup", "gopls")
	shows("gopls in " + name)
	need.Must(t, install.Process.Signal(os.Interrupt))
	if install.Wait() == nil {
		t.Error("an interrupted installation succeeded")
	}

	// A redraw can replace rows, and a click on a replaced row is dropped. So each click waits for the last change to show.
	need.Until(t, "the installation has left the menu", func() bool {
		top, err := rig.Menu()
		_, listed := top.Find(menu, "Installing pyright")
		return err == nil && !listed
	})
	need.Must(t, rig.Click(menu, "gopls in "+name, "Stop"))
	u.waitServers("Stop has ended the server")
	shows("None running")

	u.lsp("", 0, "warmup", "gopls")
	shows("gopls in " + name)
	need.Must(t, rig.Click(menu, "Trusted projects", name, "Revoke trust"))
	u.waitServers("revoking has ended the server")
	shows("Trusted projects", "None")
	u.lsp("", 4, "diagnostics")
}
