package codex

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/sandbox"
)

// profileName is the permission profile that puts Codex's own sandbox under our rules. Its plain workspace policy
// could neither hide credentials nor let a command commit.
const profileName = "linco-tray"

// Unconfined implements agent.Confiner. Codex brings its own bubblewrap, which needs only that the system allows it.
func (*codex) Unconfined() error { return unconfined() }

func unconfined() error {
	if err := sandbox.Unavailable(); errors.Is(err, sandbox.ErrNoNamespaces) || runtime.GOOS == "windows" {
		return err
	}
	return nil
}

// addProfile defines the profile in a thread's config, where it stays as it is until Codex restarts.
func (s *session) addProfile(ctx context.Context, config object) {
	if s.opts.RuntimeDir == "" || runtime.GOOS == "windows" {
		return
	}
	s.sandbox = sandbox.PlaceOf(s.sys, s.opts, s.folder.program.Environ(ctx))
	s.confined = s.sandbox.Rules()
	theirs := s.config.Get("sandbox_workspace_write")
	files := object{":root": "read", s.sys.Home: "read"} // also where the home lies in /tmp
	for name, excluded := range map[string]string{":slash_tmp": "exclude_slash_tmp", ":tmpdir": "exclude_tmpdir_env_var"} {
		if !theirs.Get(excluded).Bool() {
			files[name] = "write"
		}
	}
	for _, path := range slices.Concat(wire.Strings(theirs.Get("writable_roots")), s.confined.Writable) {
		files[path] = "write"
	}
	for _, path := range s.confined.ReadOnly {
		files[path] = "read"
	}
	for _, path := range s.confined.Hidden {
		files[path] = "deny"
	}
	config["permissions"] = object{profileName: object{"filesystem": files, "network": object{"enabled": s.cfg.NetworkAccess}}}
}

// profileIsStale reports whether a folder has been allowed or withdrawn, or a repository made, since Codex started.
func (s *session) profileIsStale() bool {
	if s.sandbox == nil {
		return false
	}
	now := s.sandbox.Rules()
	return now.Outdates(s.confined)
}
