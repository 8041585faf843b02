package chat

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/status"
)

// Roster adds the chats that are only on disk to those of a snapshot. It reads a record once, and again only when
// its chat has been in memory, so it can be asked at every change. It is not safe for concurrent use.
type Roster struct {
	hub   *Hub
	chats map[channel.Address]*savedChat // nil for one that is still to be read
}

type savedChat struct {
	record
	changed time.Time
}

// Roster finds the saved chats. One that an earlier version saved is found once it has been saved again.
func (h *Hub) Roster() *Roster {
	r := &Roster{h, map[channel.Address]*savedChat{}}
	dirs, _ := fs.Glob(os.DirFS(h.deps.Home), paths.Chats)
	for _, dir := range dirs {
		if saved := readSaved(filepath.Join(h.deps.Home, dir)); saved.Address != (channel.Address{}) {
			r.chats[saved.Address] = saved
		}
	}
	return r
}

func readSaved(dir string) *savedChat {
	saved := &savedChat{record: peek(dir)}
	if info, err := os.Stat(filepath.Join(dir, recordFile)); err == nil {
		saved.changed = info.ModTime()
	}
	return saved
}

// Chats lists the chats in memory, the saved ones and those at some further addresses, latest first.
func (r *Roster) Chats(inMemory []status.Chat, also []channel.Address) []status.Chat {
	for _, addr := range also {
		if _, known := r.chats[addr]; !known {
			r.chats[addr] = nil
		}
	}
	all := map[channel.Address]status.Chat{}
	for _, c := range inMemory {
		all[c.Address], r.chats[c.Address] = c, nil
	}
	current, agents := r.hub.inForce.Load(), r.hub.config.Load().Agents
	for addr, saved := range r.chats {
		if _, listed := all[addr]; listed {
			continue
		}
		if saved == nil {
			saved = readSaved(r.hub.chatDir(addr))
			r.chats[addr] = saved
		}
		c := status.Chat{
			ID: addr.ID(), Address: addr, Title: saved.Title, Project: saved.workspace,
			Mode: current.OfSaved(addr, saved.Mode), State: status.Idle, Active: saved.changed,
		}
		if setup, ok := agents[addr.Agent]; ok {
			c.Unasked = setup.Agent.Info().Unasked
		}
		all[addr] = c
	}
	return slices.SortedFunc(maps.Values(all), func(a, b status.Chat) int { return cmp.Or(b.Active.Compare(a.Active), cmp.Compare(a.ID, b.ID)) })
}
