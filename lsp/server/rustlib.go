package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"linco-tray/lsp/disk"
)

// prepare keeps the standard library usable when its own dependencies cannot be downloaded. rust-analyzer would then
// load std without core, and expand neither assert_eq! nor println!. Given the library's crates without their
// workspace's Cargo.toml, it joins them by a list of its own.
func (*rust) prepare(ctx context.Context, s *Server) error {
	library := rustLibrary(ctx, s)
	if library == "" || strings.Contains(string(s.Route.Initialization), `"sysroot`) || resolves(ctx, s, library) {
		return ctx.Err()
	}
	scratch, err := os.MkdirTemp("", "linco-rust-")
	if err != nil {
		return err
	}
	if linkFolders(library, scratch) != nil { // Windows may not allow links. What the server then misses is in doubt.
		return os.RemoveAll(scratch)
	}
	s.scratch = scratch
	return nil
}

// rustLibrary returns the folder with the source of the project's standard library, or nothing if that is no Cargo workspace.
func rustLibrary(ctx context.Context, s *Server) string {
	cmd, err := s.program.command(ctx, []string{"rustc", "--print", "sysroot"})
	if err != nil {
		return ""
	}
	cmd.Env = append(cmd.Env, rustEnv(s.Offline)...)
	sysroot, err := s.program.output(ctx, cmd)
	if library := filepath.Join(sysroot, "lib", "rustlib", "src", "rust", "library"); err == nil && disk.Exists(library, "Cargo.toml") {
		return library
	}
	return ""
}

// resolves asks Cargo for the library's dependencies, as rust-analyzer is about to.
func resolves(ctx context.Context, s *Server, library string) bool {
	ctx, cancel := context.WithTimeout(ctx, s.Route.Timing.PushGrace)
	defer cancel()
	cmd, err := s.program.command(ctx, []string{"cargo", "metadata", "--locked", "--format-version=1"})
	if err != nil {
		return false
	}
	cmd.Dir, cmd.Env = library, append(append(cmd.Env, rustEnv(s.Offline)...), "RUSTC_BOOTSTRAP=1") // its manifests use unstable features
	_, err = s.program.output(ctx, cmd)
	return err == nil
}

func linkFolders(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
		}
	}
	return err
}
