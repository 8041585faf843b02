//go:build unix

package install

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/proc"
	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
)

const (
	bin   = "node_modules/tiny/server.js"
	token = "registry-token-value"
)

// A rig installs a package with the real npm, from a registry on loopback that the user's .npmrc names.
type rig struct {
	*Installer
	*proc.Runner
	user      string
	served    []byte
	downloads atomic.Int32
	hold      atomic.Bool // downloads hang

	mu  sync.Mutex
	npm *exec.Cmd
}

func (r *rig) Start(cmd *exec.Cmd) (host.Process, error) {
	if r.mu.Lock(); slices.Contains(cmd.Args, "ci") {
		r.npm = cmd
	}
	r.mu.Unlock()
	return r.Runner.Start(cmd)
}

func pack(marker, server string) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, file := range [][2]string{
		{"package.json", fmt.Sprintf(`{"name": "tiny", "version": "1.0.0", "scripts": {"postinstall": "touch %s"}}`, marker)}, {"server.js", server},
	} {
		_ = archive.WriteHeader(&tar.Header{Name: "package/" + file[0], Mode: 0o666, Size: int64(len(file[1]))})
		_, _ = archive.Write([]byte(file[1]))
	}
	archive.Close()
	zipped.Close()
	return out.Bytes()
}

func newRig(t *testing.T, server string) *rig {
	need.Program(t, "npm", "npm")
	r := &rig{user: t.TempDir()}
	r.served = pack(filepath.Join(r.user, "script-ran"), server)
	sum := sha512.Sum512(r.served)
	lock := fmt.Sprintf(`{"lockfileVersion": 3, "packages": {"": {"dependencies": {"tiny": "1.0.0"}},
		"node_modules/tiny": {"version": "1.0.0", "hasInstallScript": true, "integrity": "sha512-%s"}}}`, base64.StdEncoding.EncodeToString(sum[:]))
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.URL.Path != "/user/tiny" && !strings.HasPrefix(request.URL.Path, "/user/tiny/") || request.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case !strings.HasSuffix(request.URL.Path, ".tgz"):
			fmt.Fprintf(w, `{"name": "tiny", "versions": {"1.0.0": {"name": "tiny", "version": "1.0.0", "dist": {"tarball": "http://%s/user/tiny/-/tiny-1.0.0.tgz"}}}}`, request.Host)
		default:
			if r.downloads.Add(1); r.hold.Load() {
				<-request.Context().Done()
			}
			_, _ = w.Write(r.served)
		}
	}))
	t.Cleanup(registry.Close)
	t.Setenv("HOME", r.user)
	npmrc := fmt.Sprintf("registry=%s/user/\n%s/user/:_authToken=%s\nignore-scripts=false\n", registry.URL, strings.TrimPrefix(registry.URL, "http:"), token)
	need.Must(t, os.WriteFile(filepath.Join(r.user, ".npmrc"), []byte(npmrc), 0o600))
	// Our folder lies in a project that names another registry, which `npm run` has also put in the environment.
	project := t.TempDir()
	need.Must(t, os.WriteFile(filepath.Join(project, ".npmrc"), []byte("registry="+registry.URL+"/project/\n"), 0o600))
	need.Must(t, os.WriteFile(filepath.Join(project, "package.json"), []byte("{}"), 0o600))
	t.Chdir(project)
	r.Runner = proc.New(proc.Options{Env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.user, "API_KEY=private", "npm_config_registry=" + registry.URL + "/project/",
	}})
	r.Installer = New(filepath.Join(project, "lsp"), r, fake.Files{}, func() {})
	r.recipe = func(name string) (recipe, bool) {
		return recipe{name: name, lock: []byte(lock), bins: []string{bin}}, true
	}
	t.Cleanup(func() { r.Installer.Close(); r.Runner.Close() })
	return r
}

func (r *rig) wantNothing(t *testing.T) {
	t.Helper()
	installed, _ := os.ReadDir(filepath.Join(r.dir, "servers"))
	if _, _, found := r.Find("tiny", bin); found || len(installed) > 0 || disk.Exists(r.dir, "staging-tiny") || len(r.Progress()) > 0 {
		t.Errorf("something is left: %v", installed)
	}
}

func TestAnInstallationIsIsolatedAndSealed(t *testing.T) {
	r := newRig(t, "// a server")
	need.Must(t, os.MkdirAll(filepath.Join(r.dir, "staging-tiny", "out", "left-by-a-crash"), 0o700))
	// A second Installer stands for another process.
	other := New(r.dir, r, fake.Files{}, func() {})
	other.recipe = r.recipe
	var both sync.WaitGroup
	for _, in := range []*Installer{r.Installer, other} {
		both.Go(func() {
			if err := in.Install(t.Context(), "tiny", false); err != nil {
				t.Error(err)
			}
		})
	}
	both.Wait()
	path, script, found := r.Find("tiny", bin)
	if !found || !script || r.downloads.Load() != 1 || disk.Exists(path, "../../../left-by-a-crash") || disk.Exists(r.dir, "staging-tiny") {
		t.Fatalf("found %v after %d downloads", found, r.downloads.Load())
	}
	if left, _ := os.ReadDir(r.user); len(left) != 1 {
		t.Errorf("a script ran, or npm wrote to the user's home: %v", left)
	}
	if env := r.npm.Environ(); slices.Contains(env, "API_KEY=private") || slices.Contains(env, "HOME="+r.user) {
		t.Error("npm inherited the user's home or secrets")
	}
	audit, _ := os.ReadFile(r.auditPath())
	if info, _ := os.Stat(r.auditPath()); info.Mode() != 0o600 || !bytes.Contains(audit, []byte(`"outcome":"installed"`)) || bytes.ContainsAny(audit, "/") {
		t.Errorf("the audit has mode %v, and holds %s", info.Mode(), audit)
	}

	for name, damage := range map[string]func() error{
		"a writable program": func() error { return os.Chmod(path, 0o600) },
		"a shared folder":    func() error { return os.Chmod(filepath.Dir(path), 0o777) },
		"a link":             func() error { return errors.Join(os.Rename(path, path+"2"), os.Symlink(path+"2", path)) },
	} {
		need.Must(t, damage())
		if _, _, found := r.Find("tiny", bin); found {
			t.Errorf("%s was accepted", name)
		}
		need.Must(t, r.Install(t.Context(), "tiny", false))
	}
}

func TestWhatFailsVerificationIsNotPromoted(t *testing.T) {
	for hint, tampered := range map[string]bool{"pinned checksum": true, "does not run": false} {
		t.Run(hint, func(t *testing.T) {
			r := newRig(t, "not JavaScript (")
			if tampered {
				r.served = pack("x", "// something else")
			}
			err := r.Install(t.Context(), "tiny", false)
			if !fault.Is(err, fault.InstallFailed) || !strings.Contains(err.Error(), hint) || strings.Contains(err.Error(), "/") {
				t.Errorf("error: %v", err)
			}
			r.wantNothing(t)
			if records, _ := r.Audit(); len(records) != 1 || !strings.Contains(records[0].Outcome, hint) {
				t.Errorf("audit: %+v", records)
			}
		})
	}
}

func TestCancellingLeavesNothing(t *testing.T) {
	r := newRig(t, "")
	r.hold.Store(true)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- r.Install(ctx, "tiny", true) }()
	need.Until(t, "the download begins", func() bool { return r.downloads.Load() > 0 })
	if progress := r.Progress(); !slices.Equal(progress, []Progress{{"tiny", "downloading"}}) {
		t.Errorf("progress: %v", progress)
	}
	if cancel(); !fault.Is(<-done, fault.Cancelled) {
		t.Error("it was not reported as cancelled")
	}
	r.wantNothing(t)
	r.hold.Store(false)
	need.Must(t, r.Install(t.Context(), "tiny", true))
}

func TestCancellingAroundPromotionIsAllOrNothing(t *testing.T) {
	for step, installed := range map[string]bool{"verifying": false, "finishing": true} {
		t.Run(step, func(t *testing.T) {
			r := newRig(t, "")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			r.changed = func() {
				if slices.Contains(r.Progress(), Progress{"tiny", step}) {
					cancel()
					r.attempts["tiny"].cancel() // as Install is about to, so that the work goes on only once it is cancelled
				}
			}
			err := r.Install(ctx, "tiny", false)
			records, _ := r.Audit()
			if ctx.Err() == nil || len(records) != 1 || (records[0].Outcome == "installed") != installed || fault.Is(err, fault.Cancelled) == installed {
				t.Fatalf("error %v, audit %+v", err, records)
			}
			if !installed {
				r.wantNothing(t)
			} else if _, _, found := r.Find("tiny", bin); !found || err != nil || disk.Exists(r.dir, "staging-tiny") {
				t.Errorf("found %v, error %v", found, err)
			}
		})
	}
}

func TestEveryRecipePinsEverythingAndNamesNoHost(t *testing.T) {
	for _, entry := range catalog.Entries() {
		r, found := builtIn(entry.Recipe)
		if found != (entry.Recipe != "") || bytes.Contains(r.lock, []byte("://")) {
			t.Errorf("%s: its recipe is missing, or holds an address", entry.ID)
		}
		if !found || r.module != nil {
			continue
		}
		var lock lockfile
		need.Must(t, json.Unmarshal(r.lock, &lock))
		for path, p := range lock.Packages {
			if path != "" && !strings.HasPrefix(p.Integrity, "sha512-") {
				t.Errorf("%s: %s has no hash", entry.ID, path)
			}
		}
	}
}
