package project

import (
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/python"
	"linco-tray/lsp/server"
)

// useOwnToolchain makes a server check a folder's files with what the project itself builds them with.
// It looks no higher than top, which is trusted.
func useOwnToolchain(spec *server.Spec, top, dir string) {
	switch spec.Route.Dialect {
	case catalog.Pyright:
		spec.Toolchain.Path = python.Home(top, dir)
	case catalog.TypeScript, catalog.Vue, catalog.NativeTypeScript:
		useOwnTypeScript(spec, top, dir)
	case catalog.Rust:
		useOwnWorkspace(spec, dir)
	}
}

// useOwnWorkspace gives a Cargo workspace inside another, such as a crate's fuzz targets, a server of its own. It may have no Cargo.lock yet to mark it.
func useOwnWorkspace(spec *server.Spec, dir string) {
	for ; dir != spec.Root && disk.Within(spec.Root, dir); dir = filepath.Dir(dir) {
		if manifest, _ := disk.Read(filepath.Join(dir, "Cargo.toml")); strings.Contains("\n"+strings.TrimPrefix(manifest, protocol.BOM), "\n[workspace") {
			spec.Root = dir
			return
		}
	}
}

func useOwnTypeScript(spec *server.Spec, top, dir string) {
	pkg := filepath.Join("node_modules", "typescript")
	above, found := disk.Nearest(top, dir, pkg)
	if !found {
		return
	}
	pkg = disk.Real(filepath.Join(above, pkg))
	manifest, _ := disk.Read(filepath.Join(pkg, "package.json"))
	own, route := server.Toolchain{Path: pkg, Version: gjson.Get(manifest, "version").Str}, &spec.Route
	switch {
	case disk.Exists(pkg, "lib", "tsserver.js"):
		if route.Dialect != catalog.NativeTypeScript {
			spec.Toolchain = own
		}
	case disk.Exists(pkg, "bin", "tsc") && route.Dialect != catalog.Vue && !route.Manual:
		// From version 7 on, the compiler is its own language server. Vue's plugin does not run in it.
		route.Dialect, route.Args = catalog.NativeTypeScript, []string{"--lsp", "--stdio"}
		spec.Toolchain, spec.Program, spec.Script = own, filepath.Join(pkg, "bin", "tsc"), true
	}
}
