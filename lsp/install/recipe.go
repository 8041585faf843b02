package install

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
)

//go:embed recipes
var recipes embed.FS

const oldestNode = 20

// A recipe pins every byte that an installation downloads.
type recipe struct {
	name   string
	lock   []byte   // package-lock.json, or go.sum
	module []byte   // go.mod, if it is built with Go
	bins   []string // the entry points that it must yield
}

func builtIn(name string) (recipe, bool) {
	r := recipe{name: name}
	var err error
	if r.lock, err = recipes.ReadFile("recipes/" + name + ".lock.json"); err != nil {
		r.module, _ = recipes.ReadFile("recipes/" + name + ".mod")
		r.lock, err = recipes.ReadFile("recipes/" + name + ".sum")
	}
	for _, entry := range catalog.Entries() {
		if entry.Recipe == name && !slices.Contains(r.bins, entry.Bin) {
			r.bins = append(r.bins, entry.Bin)
		}
	}
	return r, err == nil
}

// digest identifies the recipe's content, so that a new release installs beside the old one.
func (r recipe) digest() string {
	sum := sha256.Sum256(slices.Concat(r.lock, r.module))
	return hex.EncodeToString(sum[:])
}

// path returns an entry point's place in a folder that the recipe made.
func (r recipe) path(dir, bin string) string {
	if r.module != nil && runtime.GOOS == "windows" {
		bin += ".exe"
	}
	return filepath.Join(dir, filepath.FromSlash(bin))
}

// Supported reports whether the recipes run on this kind of computer.
func Supported() bool {
	return slices.Contains([]string{"linux", "darwin", "windows"}, runtime.GOOS) && slices.Contains([]string{"amd64", "arm64"}, runtime.GOARCH)
}

type lockfile struct {
	Packages map[string]struct {
		Version      string            `json:"version"`
		Integrity    string            `json:"integrity"`
		Optional     bool              `json:"optional"`
		Dependencies map[string]string `json:"dependencies"`
	} `json:"packages"`
}

func (j *job) npm(ctx context.Context) error {
	node, err := j.findTools(ctx, nil, "node", "--print", `process.execPath + "\n" + process.versions.node`)
	if err != nil {
		return err
	}
	j.tools = filepath.Dir(node[0])
	major, _, _ := strings.Cut(node[1], ".")
	if n, _ := strconv.Atoi(major); n < oldestNode {
		return fault.New(fault.InstallFailed, "This server needs Node.js %d or later. Upgrade it, then try again.", oldestNode)
	}
	var pinned lockfile
	if err := json.Unmarshal(j.lock, &pinned); err != nil {
		return err
	}
	manifest, _ := json.Marshal(map[string]any{"private": true, "dependencies": pinned.Packages[""].Dependencies})
	if err := j.write(map[string][]byte{"package.json": manifest, "package-lock.json": j.lock}); err != nil {
		return err
	}
	// The user's own file names the registry and its credentials. Flags outrank all else in it.
	home, _ := os.UserHomeDir()
	args := []string{"npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--no-bin-links",
		"--no-global", "--no-dry-run", "--include=optional", "--fetch-retries=1", "--fetch-retry-mintimeout=1000",
		"--prefix=" + j.out, "--cache=" + filepath.Join(j.scratch, "cache"), "--userconfig=" + filepath.Join(home, ".npmrc")}
	if _, err := j.run(ctx, j.isolated(), args...); err != nil {
		return err
	}

	j.step("verifying")
	var got lockfile
	record, _ := os.ReadFile(filepath.Join(j.out, "node_modules", ".package-lock.json"))
	if json.Unmarshal(record, &got) != nil {
		return errIntegrity()
	}
	for path, want := range pinned.Packages {
		have, present := got.Packages[path]
		if path == "" || want.Optional && !present {
			continue
		}
		if want.Integrity == "" || have.Integrity != want.Integrity || have.Version != want.Version {
			return errIntegrity()
		}
	}
	for _, bin := range j.bins {
		if _, err := j.run(ctx, j.isolated(), "node", "--check", j.path(j.out, bin)); err != nil {
			return errBroken(ctx)
		}
	}
	return nil
}

func (j *job) goBuild(ctx context.Context) error {
	// Asked outside any module, Go answers with the user's own settings.
	settings, err := j.findTools(ctx, []string{"GOWORK=off", host.NoGoTelemetry}, "go", "env", "GOROOT", "GOPROXY", "GOTOOLCHAIN")
	if err != nil {
		return err
	}
	j.tools = filepath.Join(settings[0], "bin")
	if err := j.write(map[string][]byte{"go.mod": j.module, "go.sum": j.lock}); err != nil {
		return err
	}
	env := append(j.isolated(), "GOPROXY="+settings[1], "GOTOOLCHAIN="+settings[2], "GOENV=off", "GOWORK=off", "CGO_ENABLED=0",
		"GOPATH="+filepath.Join(j.scratch, "go"), "GOCACHE="+filepath.Join(j.scratch, "cache"), "GOFLAGS=-modcacherw", host.NoGoTelemetry)
	bin := j.path(j.out, j.bins[0])
	// With -mod=readonly, Go refuses any module that go.sum does not vouch for.
	if _, err := j.run(ctx, env, "go", "build", "-mod=readonly", "-trimpath", "-buildvcs=false", "-o", bin, "tool"); err != nil {
		return err
	}
	j.step("verifying")
	if _, err := j.run(ctx, env, bin, "version"); err != nil {
		return errBroken(ctx)
	}
	return nil
}

func errIntegrity() error {
	return fault.New(fault.InstallFailed, "A download did not match its pinned checksum, and was thrown away. Check your registry or proxy.")
}

func errBroken(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New(fault.InstallFailed, "The downloaded server does not run on this computer, and was thrown away. Install it yourself, and put it on your PATH.")
}
