package codex

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/sandbox"
)

// profileName is the permission profile that puts Codex's own sandbox under our rules. Its plain workspace policy
// could neither hide credentials nor let a command commit.
const profileName = "linco-tray"

// profile is that permission profile, as one session has it.
type profile struct {
	cfg   agent.Config
	sys   agent.System
	place *sandbox.Place // nil where Codex gets no profile
	rules sandbox.Rules  // as Codex has them
	watch sandbox.Watch
	// unreserved are the names in temporary folders that the watch guards in place of Codex.
	unreserved []string
	mu         sync.Mutex // commands begin side by side
}

// Unconfined implements agent.Confiner. Codex brings its own bubblewrap, which needs only that the system allows it.
func (*codex) Unconfined() error { return unconfined() }

func unconfined() error {
	if err := sandbox.Unavailable(); errors.Is(err, sandbox.ErrNoNamespaces) || runtime.GOOS == "windows" {
		return err
	}
	return nil
}

// addTo defines the profile in a thread's config, where it stays as it is until Codex restarts.
// theirs is the user's own sandbox_workspace_write.
func (p *profile) addTo(config object, opts agent.Options, env []string, theirs gjson.Result) {
	if opts.RuntimeDir == "" || runtime.GOOS == "windows" {
		return
	}
	p.place = sandbox.PlaceOf(p.sys, opts, env)
	p.rules = p.place.Rules()
	files := object{":root": "read", p.sys.Home: "read"} // also where the home lies in /tmp
	for _, temp := range []struct{ name, excluded, dir string }{
		{":slash_tmp", "exclude_slash_tmp", "/tmp"}, {":tmpdir", "exclude_tmpdir_env_var", stdio.Getenv(env, "TMPDIR")},
	} {
		if !theirs.Get(temp.excluded).Bool() {
			files[temp.name] = "write"
			p.unreserved = append(p.unreserved, reservedIn(temp.dir)...)
		}
	}
	for _, path := range p.unreserved {
		files[path] = "write"
	}
	for _, path := range slices.Concat(wire.Strings(theirs.Get("writable_roots")), p.rules.Writable) {
		files[path] = "write"
	}
	for _, path := range p.rules.ReadOnly {
		files[path] = "read"
	}
	for _, path := range p.rules.Hidden {
		if !isPassingSocket(path, p.sys.Home, env) {
			files[path] = "deny"
		}
	}
	if info, err := os.Stat(displaySockets); err == nil && info.IsDir() {
		files[displaySockets] = "deny"
	}
	config["permissions"] = object{profileName: object{"filesystem": files, "network": object{"enabled": p.cfg.NetworkAccess}}}
}

// displaySockets is the folder of the X servers' sockets, which stays when they go.
const displaySockets = "/tmp/.X11-unix"

// isPassingSocket reports whether a path is a new temporary socket that the environment does not name. Programs make and
// remove those all the time, and Codex fails at random once a path that it denies in a writable folder has gone.
// The profile cannot cover a socket that is made after Codex has started either.
func isPassingSocket(path, home string, env []string) bool {
	if !paths.Inside(path, "/tmp") && !paths.Inside(path, "/var/tmp") || paths.Inside(path, home) ||
		slices.ContainsFunc(env, func(variable string) bool { return strings.Contains(variable, path) }) {
		return false
	}
	info, err := os.Lstat(path)
	return err != nil || info.Mode().Type() == os.ModeSocket && time.Since(info.ModTime()) < 15*time.Minute
}

// reservedIn lists the empty folders that Codex would make in a writable folder, to mount over them while a command runs.
// They stay if it is killed, and a /tmp/.git makes other programs take all of /tmp for a repository. It makes none for
// a name that the profile lets commands write, so the profile does, and our watch guards those names instead.
func reservedIn(dir string) (missing []string) {
	if runtime.GOOS != "linux" || !filepath.IsAbs(dir) {
		return nil
	}
	for _, name := range []string{".git", ".agents", ".codex"} {
		path := filepath.Join(paths.Real(dir), name)
		if _, err := os.Lstat(path); err != nil {
			missing = append(missing, path)
		}
	}
	return missing
}

// stale reports whether a folder has been allowed or withdrawn, or a repository or a credential made, since Codex started.
func (p *profile) stale() bool {
	if p.place == nil {
		return false
	}
	p.place.SearchAgain()
	now := p.place.Rules()
	return now.Outdates(p.rules)
}

// watchCommand has the watch guard, for a command that is about to run, the names that the profile cannot.
func (p *profile) watchCommand() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watch.Check(false)
	p.watch.Begin(slices.Concat(p.place.Rules().Absent, p.unreserved))
}
