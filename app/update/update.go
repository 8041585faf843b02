package update

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/event"
)

var errInterrupted = errors.New("The app stopped before the update had finished. Start the update again.")

// Updater updates one copy for one home. The caller runs one update at a time.
type Updater struct {
	Copy
	Home, LogDir string
	// Patience is how long a new build may take to come up. Zero is a minute.
	Patience time.Duration
}

// Update is one update on its way.
type Update struct {
	Status
	updater Updater
	latest  string
	skip    bool
	dist    dist
	dir     string // holds the new build
}

// Choose finds the release that a Request to install means.
func (u Updater) Choose(ctx context.Context, r Request) (*Update, error) {
	if err := u.Declines(); err != nil {
		return nil, err
	}
	c, err := u.Source.catalog(ctx)
	if err != nil {
		return nil, err
	}
	target := cmp.Or(r.Version, c.Tags.Latest)
	// Only a person's own choice goes back, so that a registry cannot pass off an old release as the latest.
	if r.Version == "" && compare(target, u.Version) < 0 {
		target = u.Version
	}
	release, published := c.Versions[target]
	skip := target == u.Version && !r.Force
	if !skip && (!published || !valid(target)) {
		return nil, fmt.Errorf("There is no version %s for %s. The latest is %s.", target, Platform(), c.Tags.Latest)
	}
	return &Update{
		Status:  Status{Package: u.Source.Package, From: u.Version, Target: target, LogFile: filepath.Join(u.LogDir, "update.log")},
		updater: u, latest: c.Tags.Latest, skip: skip, dist: release.Dist,
	}, nil
}

// Needless reports whether the version is already installed.
func (up *Update) Needless() bool { return up.skip }

// Downgrade reports whether the version is older than the installed one.
func (up *Update) Downgrade() bool { return compare(up.Target, up.From) < 0 }

// Answer describes the update to whoever asked for it.
func (up *Update) Answer() Answer {
	a := Answer{Text: up.String(), Install: event.Update{
		Current: up.From, Latest: up.latest, Target: up.Target, Needless: up.skip, StatusFile: up.updater.statusFile(), LogFile: up.LogFile,
	}}
	if up.skip {
		a.Text = "Version " + up.From + " is already installed."
	}
	return a
}

// Fetch downloads and verifies the release. Its error is recorded as an outcome that the caller has passed on.
func (up *Update) Fetch(ctx context.Context) error {
	if err := up.fetch(ctx); err != nil {
		if ctx.Err() != nil {
			err = errors.New("The download was stopped.")
		}
		up.Told = true
		return up.fail(err)
	}
	return nil
}

func (up *Update) fetch(ctx context.Context) (err error) {
	u := up.updater
	if err := up.reach(Downloading); err != nil {
		return err
	}
	// Beside the program, because a rename is atomic only within one file system.
	if up.dir, err = os.MkdirTemp(filepath.Dir(u.Path), u.stagePrefix()); err != nil {
		return u.unwritable(err)
	}
	if err := u.Source.download(ctx, up.Target, up.dist, up.staged()); err != nil {
		return err
	}
	return up.reach(Waiting)
}

// Restart tries the new build with this process's arguments, installs it if it comes up, and becomes whichever build
// is then installed. Call it when the app has shut down. links are the accounts that must connect again.
// It returns nil if the person stopped the app meanwhile.
func (up *Update) Restart(ctx context.Context, links []string) error {
	// The new build has opened the page once already.
	args := append(slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool { return strings.HasPrefix(arg, "--welcome") }), "--welcome=false")
	if err := up.install(ctx, args, os.Environ(), links); err != nil {
		_ = up.fail(err) // the next start passes it on
		if errors.Is(err, errInterrupted) {
			return nil
		}
	}
	return become(up.updater.Path, args)
}

// Replace installs the new build while the app is not running. Its trial has an empty home, so no chat is connected.
func (up *Update) Replace(ctx context.Context) error {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(strings.ToUpper(entry), "LINCO_") })
	err := up.install(ctx, []string{"start", "--headless"}, append(env, "LINCO_HOME="+filepath.Join(up.dir, "home")), nil)
	if up.Told = true; err != nil {
		return up.fail(err)
	}
	return up.reach(Succeeded)
}

func (up *Update) install(ctx context.Context, args, env, links []string) error {
	if err := up.reach(Trying); err != nil {
		return err
	}
	if err := up.try(ctx, args, env, links); err != nil {
		return err
	}
	if err := up.reach(Swapping); err != nil {
		return err
	}
	if err := swap(up.staged(), up.updater.Path); err != nil {
		return up.updater.unwritable(err)
	}
	_ = os.RemoveAll(up.dir) // on Windows it holds this running program, and goes at a later start
	if app := appOf(up.updater.Path); app != "" {
		// The app's ad hoc signature covers the program. If this fails the program still runs, and logs that it cannot notify.
		_ = exec.Command("codesign", "--force", "--sign", "-", app).Run()
	}
	return nil
}

// Abandon gives up an update that has been fetched.
func (up *Update) Abandon() { _ = up.fail(errInterrupted) }

func (up *Update) reach(state State) error {
	up.State = state
	return up.updater.save(up.Status)
}

func (up *Update) fail(cause error) error {
	_ = os.RemoveAll(up.dir)
	up.Error = cause.Error()
	_ = up.reach(Failed) // the cause matters more, and an unfinished record also reads as a failure
	return errors.New(up.String())
}

func (up *Update) staged() string { return filepath.Join(up.dir, program()) }

// stagePrefix differs by home, since several homes may share one copy.
func (u Updater) stagePrefix() string {
	return fmt.Sprintf(".linco-update-%.4x-", sha256.Sum256([]byte(u.Home)))
}

// sweep removes what earlier updates left beside the program.
func (u Updater) sweep() {
	dir, prefix := filepath.Dir(u.Path), u.stagePrefix()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
