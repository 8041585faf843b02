package messenger

import "linco-tray/bridge/nudge"

// groupIDs follows the groups to which the service has given a new id. In the bridge a chat keeps its first one, and
// with it its project and conversation.
type groupIDs struct {
	moves *stored[string] // the new ids, by the old ones
}

// Moved reports that a group has a new id, under which the ids of its earlier messages mean nothing.
func (in Inbox) Moved(from, to string) { in.c.move(from, to) }

func (c *Channel) move(from, to string) {
	if c.moves.all()[from] != "" || c.firstID(to) != to || c.firstID(from) == to || from == to { // known, or a circle
		return
	}
	if err := c.moves.change(func(moves map[string]string) { moves[from] = to }); err != nil {
		c.note("cannot save a group's new id", err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.lanes[c.firstID(from)]; l != nil {
		l.sent, l.menuFor = nil, ""
	}
	for _, k := range c.cards { // those of this group are posted again
		nudge.Send(k.wake)
	}
}

// currentID is the id that the service knows a chat by now.
func (g groupIDs) currentID(chat string) string {
	moves := g.moves.all()
	for range len(moves) { // not for ever, whatever the file holds
		if moves[chat] == "" {
			break
		}
		chat = moves[chat]
	}
	return chat
}

// firstID is the id that a chat had before any move.
func (g groupIDs) firstID(chat string) string {
	moves := g.moves.all()
	for range len(moves) {
		was := chat
		for from, to := range moves {
			if to == was {
				chat = from
			}
		}
		if chat == was {
			break
		}
	}
	return chat
}

func (g groupIDs) sameChat(a, b Place) bool { return g.firstID(a.Chat) == g.firstID(b.Chat) }
