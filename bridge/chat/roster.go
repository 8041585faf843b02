package chat

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/status"
)

// Roster adds the chats that are only on disk to those of a snapshot. It reads a record once, and again only when
// its chat has been in memory, so it can be asked at every change. It is not safe for concurrent use.
type Roster struct {
	hub   *Hub
	chats map[string]*savedChat // by id
}

type savedChat struct {
	record
	changed time.Time
	stale   bool // only its address is known
}

// Roster finds the saved chats. Earlier versions did not save a chat's channel and account, so those are found among
// accounts, by the name of its folder. A chat of none of them is listed without.
func (h *Hub) Roster(accounts []channel.Address) *Roster {
	r := &Roster{h, map[string]*savedChat{}}
	dirs, _ := fs.Glob(os.DirFS(h.deps.Home), paths.Chats)
	for _, dir := range dirs {
		agent, _, _ := strings.Cut(dir, "/")
		saved, storageID := readSaved(filepath.Join(h.deps.Home, dir)), path.Base(dir)
		if saved.Address == (channel.Address{}) {
			saved.Address = channel.Address{Agent: agent, Key: saved.key}
			for _, a := range accounts {
				if a.Agent, a.Key = agent, saved.key; a.StorageID() == storageID {
					saved.Address = a
				}
			}
		}
		if !saved.changed.IsZero() {
			r.chats[agent+"-"+storageID] = saved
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
		if r.chats[addr.ID()] == nil {
			r.chats[addr.ID()] = &savedChat{record: record{Address: addr}, stale: true}
		}
	}
	all := map[string]status.Chat{}
	for _, c := range inMemory {
		all[c.ID], r.chats[c.ID] = c, &savedChat{record: record{Address: c.Address}, stale: true}
	}
	current, agents := r.hub.inForce.Load(), r.hub.config.Load().Agents
	for id, saved := range r.chats {
		if _, listed := all[id]; listed {
			continue
		}
		addr := saved.Address
		if saved.stale {
			*saved = *readSaved(r.hub.chatDir(addr))
			saved.Address = addr
		}
		c := status.Chat{
			ID: id, Address: addr, Title: saved.Title, Project: saved.workspace,
			Mode: current.OfSaved(addr, saved.Mode), State: status.Idle, Active: saved.changed,
		}
		if setup, ok := agents[addr.Agent]; ok {
			c.Unasked = setup.Agent.Info().Unasked
		}
		all[id] = c
	}
	return slices.SortedFunc(maps.Values(all), func(a, b status.Chat) int { return cmp.Or(b.Active.Compare(a.Active), cmp.Compare(a.ID, b.ID)) })
}
