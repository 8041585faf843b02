package page

import "linco-tray/bridge/channel"

// Allows implements channel.Guard.
func (c *Channel) Allows(turn channel.Turn) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loadListLocked()
	return c.chats[turn.Chat.Key] != nil
}
