package messenger

import "linco-tray/bridge/channel"

// Allows implements channel.Guard.
func (c *Channel) Allows(turn channel.Turn) bool { return c.paired(decodeRoute(turn.Route).User) }
