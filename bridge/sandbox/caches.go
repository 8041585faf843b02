package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// toolCaches are the caches that lie outside the user's cache folder, or that a variable moves.
// Each is the variable's value or else the usual folder in the home, and then the part below that.
var toolCaches = []struct{ program, variable, usual, below string }{
	{"go", "GOPATH", "go", "pkg"},
	{"go", "GOMODCACHE", "", ""},
	{"go", "GOCACHE", "", ""},
	{"npm", "npm_config_cache", ".npm", ""},
	{"pnpm", "XDG_DATA_HOME", ".local/share", "pnpm/store"},
	{"yarn", "", ".yarn", "berry"},
	{"bun", "BUN_INSTALL", ".bun", "install/cache"},
	{"cargo", "CARGO_HOME", ".cargo", "registry"},
	{"cargo", "CARGO_HOME", ".cargo", "git"},
	{"cargo", "CARGO_TARGET_DIR", "", ""},
	{"pip", "PIP_CACHE_DIR", "", ""},
	{"uv", "UV_CACHE_DIR", "", ""},
	{"mvn", "", ".m2", "repository"},
	{"gradle", "GRADLE_USER_HOME", ".gradle", "caches"},
	{"dotnet", "NUGET_PACKAGES", ".nuget/packages", ""},
}

// startedFromCache are the names in the user's cache folder that an agent, a shell or git's hooks run by themselves.
var startedFromCache = []string{"opencode", "claude*", "codex*", "p10k-*", "oh-my-*", "zsh", "fish", "pre-commit"}

func (p *Place) userCache() string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(p.sys.Home, "Library", "Caches")
	}
	return cmp.Or(getenv(p.env, "XDG_CACHE_HOME"), filepath.Join(p.sys.Home, ".cache"))
}

// caches lists the build and package caches. A confined command could not create one, so this does, for the tools that are installed.
func (p *Place) caches() []string {
	dirs := []string{p.userCache()}
	_ = os.MkdirAll(dirs[0], 0o700) // a cache that cannot be made is left out
	for _, c := range toolCaches {
		base, _, _ := strings.Cut(getenv(p.env, c.variable), string(filepath.ListSeparator))
		if base == "" && c.usual != "" {
			base = filepath.Join(p.sys.Home, c.usual)
		}
		dir := filepath.Join(base, c.below)
		if !filepath.IsAbs(base) || within(p.sys.Home, dir) {
			continue
		}
		if !exists(dir) && p.Find(c.program) != "" {
			_ = os.MkdirAll(dir, 0o700)
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

// Find returns the path of a program on the agent's PATH, or "".
func (p *Place) Find(program string) string {
	for _, dir := range filepath.SplitList(getenv(p.env, "PATH")) {
		if path := filepath.Join(dir, program); filepath.IsAbs(dir) && exists(path) {
			return path
		}
	}
	return ""
}

func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok && name != "" {
			return value
		}
	}
	return ""
}
