package page

import (
	"maps"
	"slices"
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

func (c *Channel) holdLocked(f event.File) (id string) {
	id = uuid.NewString()
	c.files[id] = heldFile{f, time.AfterFunc(holdTime, func() { c.closeFile(id) })}
	return id
}

// Holds reports whether the file of a File part can still be taken.
func (c *Channel) Holds(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, ok := c.files[id]
	return ok
}

// Take hands over the file of a File part, once. The caller closes its Content.
func (c *Channel) Take(id string) (event.File, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, ok := c.files[id]
	if ok {
		held.expiry.Stop()
		delete(c.files, id)
	}
	return held.file, ok
}

func (c *Channel) closeFile(id string) {
	if f, ok := c.Take(id); ok {
		f.Content.Close()
	}
}

func (c *Channel) closeFiles() {
	c.mu.Lock()
	ids := slices.Collect(maps.Keys(c.files))
	c.mu.Unlock()
	for _, id := range ids {
		c.closeFile(id)
	}
}
