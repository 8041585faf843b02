// Package control keeps the app to one instance per home, and lets other processes of the same user call it.
//
// A connection carries one call: a line of JSON each way. Both ends check that the other
// runs as the same user, and refuse if they cannot tell.
package control

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"
)

var (
	// ErrNotRunning is the error of a call when no app listens on the home.
	ErrNotRunning = errors.New("linco-tray is not running. Start it with `linco-tray start --daemon`.")
	// ErrHungUp is wrapped by the error of a call that the app left unanswered, as it does while it stops.
	ErrHungUp = errors.New("linco-tray hung up before it answered")
	// ErrRunning is Listen's error when another instance has the home.
	ErrRunning = errors.New("linco-tray is already running. See `linco-tray status`, or end it with `linco-tray stop`.")
)

func lockOf(home string) *flock.Flock { return flock.New(filepath.Join(home, "linco-tray.lock")) }

// lingering is how long a lock may outlast a crash: a child that was just being started holds it until its own program runs.
const lingering = time.Second

func acquire(home string) (*flock.Flock, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, fmt.Errorf("Cannot create the app's folder: %w", err)
	}
	lock := lockOf(home)
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		got, err := lock.TryLock()
		switch {
		case err != nil:
			return nil, fmt.Errorf("Cannot lock the app's folder: %w", err)
		case got:
			return lock, nil
		case time.Since(began) > lingering && Locked(home), time.Since(began) > 5*time.Second:
			return nil, ErrRunning
		}
		// Another process's Locked can be in the way too, which shares the lock for an instant.
	}
}

// Locked reports whether an instance has the home, even one that is still starting or already stopping.
func Locked(home string) bool {
	lock := lockOf(home)
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// CheckLincoConnect returns an error that names the linco-connect running on a data folder, if one is.
// Both would use the same tokens and disconnect each other. Its socket decides, since a pid file outlives a crash.
func CheckLincoConnect(dataDir string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn, err := dialLincoConnect(ctx, dataDir)
	if err != nil {
		return nil
	}
	conn.Close()
	which := ""
	record, _ := os.ReadFile(filepath.Join(dataDir, "linco-connect.pid"))
	if pid := gjson.GetBytes(record, "pid").Int(); pid > 0 {
		which = fmt.Sprintf(" (process %d)", pid)
	}
	return fmt.Errorf("linco-connect%s is running on %s with the same accounts. End it with its own `linco-connect stop`, then start linco-tray.", which, dataDir)
}

// PID returns the process id of the running app. It comes from the system, so it is right even if the app hangs.
func PID(ctx context.Context, home string) (int, error) {
	conn, pid, err := dial(ctx, home)
	if err == nil {
		conn.Close()
	}
	return pid, err
}
