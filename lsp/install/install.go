// Package install puts language servers on this computer from recipes that are compiled in.
// Whether it may is the caller's decision.
package install

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/host"
)

const (
	installTimeout = 15 * time.Minute
	retryAfter     = 5 * time.Minute // between automatic attempts, so that not every edit downloads again
)

// Progress describes an installation under way.
type Progress struct {
	Recipe string `json:"recipe"`
	Step   string `json:"step"` // "waiting", "downloading", "verifying" or "finishing"
}

// Installer manages the folder of installed servers.
type Installer struct {
	dir     string
	runner  host.Runner
	files   host.Files
	changed func()
	recipe  func(name string) (recipe, bool)
	folders sync.Map // by recipe name, a located

	mu       sync.Mutex
	closed   bool
	attempts map[string]*attempt // the latest for each recipe
}

type located struct {
	recipe
	dir string
}

type attempt struct {
	cancel  context.CancelFunc
	done    chan struct{}
	step    string
	waiters int
	began   time.Time
	ended   time.Time
	err     error
}

// New returns an Installer that keeps everything under dir, and calls changed as installations advance.
func New(dir string, runner host.Runner, files host.Files, changed func()) *Installer {
	return &Installer{dir: dir, runner: runner, files: files, changed: changed, recipe: builtIn, attempts: map[string]*attempt{}}
}

func (in *Installer) locate(name string) (located, bool) {
	if known, ok := in.folders.Load(name); ok {
		return known.(located), true
	}
	r, ok := in.recipe(name)
	if !ok {
		return located{}, false
	}
	at := located{r, filepath.Join(in.dir, "servers", name+"-"+r.digest()[:12])}
	in.folders.Store(name, at)
	return at, true
}

// Find returns the path of an installed entry point, and whether it is a script for Node.js.
// One that has become a link or writable counts as missing, so that the next installation replaces it.
func (in *Installer) Find(name, bin string) (path string, script, ok bool) {
	at, ok := in.locate(name)
	if !ok {
		return "", false, false
	}
	path = at.path(at.dir, bin)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o222 != 0 {
		return "", false, false
	}
	for dir := filepath.Dir(path); len(dir) > len(in.dir); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || runtime.GOOS != "windows" && info.Mode()&0o022 != 0 {
			return "", false, false
		}
	}
	return path, at.module == nil, true
}

func (in *Installer) present(at located) bool {
	return !slices.ContainsFunc(at.bins, func(bin string) bool {
		_, _, ok := in.Find(at.name, bin)
		return !ok
	})
}

// Install installs a recipe, or joins the installation under way. When ctx runs out of time the work goes on;
// when the last who waits for it cancels, it stops and leaves nothing.
func (in *Installer) Install(ctx context.Context, name string, automatic bool) error {
	at, ok := in.locate(name)
	if !ok || !Supported() {
		return fault.New(fault.Unavailable, "There is no recipe for this server on this kind of computer. Install it yourself, and put it on your PATH.")
	}
	in.mu.Lock()
	if in.closed {
		in.mu.Unlock()
		return context.Canceled
	}
	a := in.attempts[name]
	if a == nil || !a.ended.IsZero() && (!automatic || !fault.Is(a.err, fault.InstallFailed) || time.Since(a.ended) > retryAfter) {
		a = in.begin(at, automatic)
	}
	a.waiters++
	in.mu.Unlock()

	select {
	case <-a.done:
	case <-ctx.Done():
	}
	in.mu.Lock()
	a.waiters--
	abandoned := a.waiters == 0 && errors.Is(ctx.Err(), context.Canceled)
	in.mu.Unlock()
	if abandoned {
		a.cancel()
		<-a.done
	}
	select {
	case <-a.done:
		return a.err
	default:
		return ctx.Err()
	}
}

// Elapsed returns for how long a recipe has been installing, or zero if it is not.
func (in *Installer) Elapsed(name string) time.Duration {
	in.mu.Lock()
	defer in.mu.Unlock()
	if a := in.attempts[name]; a != nil && a.ended.IsZero() {
		return time.Since(a.began)
	}
	return 0
}

// begin starts an attempt. The caller holds mu.
func (in *Installer) begin(at located, automatic bool) *attempt {
	ctx, cancel := context.WithTimeout(context.Background(), installTimeout)
	a := &attempt{cancel: cancel, done: make(chan struct{}), step: "waiting", began: time.Now()}
	in.attempts[at.name] = a
	go func() {
		defer cancel()
		in.changed()
		err := in.install(ctx, at, func(step string) {
			in.mu.Lock()
			a.step = step
			in.mu.Unlock()
			in.changed()
		})
		if _, known := errors.AsType[*fault.Error](err); err != nil && !known && !errors.Is(err, context.Canceled) {
			err = fault.New(fault.InstallFailed, "The installation did not finish. Check the network and the free disk space, then try again.")
		}
		in.record(at.recipe, automatic, err)
		in.mu.Lock()
		a.err, a.ended = err, time.Now()
		in.mu.Unlock()
		in.changed()
		close(a.done)
	}()
	return a
}

func (in *Installer) install(ctx context.Context, at located, step func(string)) error {
	for _, dir := range []string{"locks", "servers"} {
		if err := os.MkdirAll(filepath.Join(in.dir, dir), 0o700); err != nil {
			return err
		}
	}
	// The system drops this lock when its holder dies.
	lock := flock.New(filepath.Join(in.dir, "locks", "install-"+at.name))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	// npm takes a folder that is reached through a link for another project.
	staging := filepath.Join(disk.Real(in.dir), "staging-"+at.name)
	if err := os.RemoveAll(staging); err != nil { // left by a crash
		return err
	}
	if in.present(at) {
		return nil
	}
	defer os.RemoveAll(staging)
	j := job{recipe: at.recipe, runner: in.runner, out: filepath.Join(staging, "out"), scratch: filepath.Join(staging, "scratch"), step: step}
	if err := j.build(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Promotion is one rename, and ignores cancellation. A damaged copy steps aside first.
	step("finishing")
	_ = in.files.RetryWhileHeld(func() error { return os.Rename(at.dir, filepath.Join(staging, "damaged")) })
	if err := in.files.RetryWhileHeld(func() error { return os.Rename(j.out, at.dir) }); err != nil {
		return err
	}
	if !in.present(at) {
		return fault.New(fault.InstallFailed, "Other users can write to the folder of installed servers. Make it private, then try again.")
	}
	return nil
}

// Progress lists the installations under way.
func (in *Installer) Progress() (list []Progress) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for name, a := range in.attempts {
		if a.ended.IsZero() {
			list = append(list, Progress{name, a.step})
		}
	}
	slices.SortFunc(list, func(a, b Progress) int { return cmp.Compare(a.Recipe, b.Recipe) })
	return list
}

// Close cancels every installation, and returns when they have cleaned up.
func (in *Installer) Close() {
	in.mu.Lock()
	in.closed = true
	attempts := slices.Collect(maps.Values(in.attempts))
	in.mu.Unlock()
	for _, a := range attempts {
		a.cancel()
		<-a.done
	}
}
