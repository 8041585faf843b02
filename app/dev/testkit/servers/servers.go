// Package servers installs real language servers by the product's own recipes, for tests and benchmarks.
package servers

import (
	"context"
	"fmt"
	"os"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/bridge/safefile"
	"linco-tray/lsp/install"
	"linco-tray/lsp/policy"
)

// Install returns the entry point of the server with this id, fetching it on first use.
func Install(ctx context.Context, id string) (string, error) {
	route := policy.Load(need.Cache()).Route(id)
	runner := proc.New(proc.Options{Env: os.Environ()})
	defer runner.Close()
	installer := install.New(need.Cache("lsp"), runner, safefile.Files{}, func() {})
	defer installer.Close()
	if path, _, found := installer.Find(route.Recipe, route.Bin); found {
		return path, nil
	}
	if err := installer.Install(ctx, route.Recipe, false); err != nil {
		return "", fmt.Errorf("installing %s: %w", id, err)
	}
	path, _, _ := installer.Find(route.Recipe, route.Bin)
	return path, nil
}
