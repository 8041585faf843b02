package page

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"linco-tray/bridge/event"
)

// holdTime bounds how long a file that nobody downloads stays open, which on Windows blocks renaming it.
const holdTime = 2 * time.Minute

type heldFile struct {
	file   event.File
	expiry *time.Timer
}

// Files holds the open files of File parts until a browser downloads them.
type Files struct {
	mu   sync.Mutex
	held map[string]heldFile
}

func (fs *Files) hold(f event.File) (id string) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	id = uuid.NewString()
	fs.held[id] = heldFile{f, time.AfterFunc(holdTime, func() { fs.close(id) })}
	return id
}

// Holds reports whether a file can still be taken.
func (fs *Files) Holds(id string) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	_, ok := fs.held[id]
	return ok
}

// Take hands over a file, once. The caller closes its Content.
func (fs *Files) Take(id string) (event.File, bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	held, ok := fs.held[id]
	if ok {
		held.expiry.Stop()
		delete(fs.held, id)
	}
	return held.file, ok
}

func (fs *Files) close(id string) {
	if f, ok := fs.Take(id); ok {
		f.Content.Close()
	}
}

func (fs *Files) closeAll() {
	fs.mu.Lock()
	ids := slices.Collect(maps.Keys(fs.held))
	fs.mu.Unlock()
	for _, id := range ids {
		fs.close(id)
	}
}
