package fake

import (
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/chat"
)

// ModeOf is the mode that the roster shows for a chat, whether or not it is in memory.
func ModeOf(h *chat.Hub, addr channel.Address) approval.Mode {
	for _, c := range h.Roster(nil).Chats(h.Snapshot().Chats, []channel.Address{addr}) {
		if c.Address == addr {
			return c.Mode
		}
	}
	return ""
}
