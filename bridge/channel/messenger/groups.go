package messenger

// groups follows the groups to which the service has given a new id. In the bridge a chat keeps its first one, and
// with it its project and conversation.
type groups struct {
	moves *stored[string] // the new ids, by the old ones
}

// move reports whether it has noted a new id.
func (g groups) move(from, to string) (bool, error) {
	if g.moves.all()[from] != "" || g.firstID(to) != to || g.firstID(from) == to || from == to { // known, or a circle
		return false, nil
	}
	err := g.moves.change(func(moves map[string]string) { moves[from] = to })
	return err == nil, err
}

// currentID is the id that the service knows a chat by now.
func (g groups) currentID(chat string) string {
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
func (g groups) firstID(chat string) string {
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

func (g groups) sameChat(a, b Place) bool { return g.firstID(a.Chat) == g.firstID(b.Chat) }

// key names a chat or one of its threads.
func (g groups) key(p Place) string {
	if p.Thread != "" {
		return g.firstID(p.Chat) + "/" + p.Thread
	}
	return g.firstID(p.Chat)
}
