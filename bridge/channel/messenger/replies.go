package messenger

import (
	"math/rand/v2"
	"slices"
	"sync"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

// replies are those that have no outcome yet, with the parts that they show things through.
type replies struct {
	*bot
	sender *sender
	cards  *cards
	menus  *menus
	relay  *relay

	mu   sync.Mutex
	list []*reply
}

func newReplies(s *sender) *replies {
	rs := &replies{bot: s.bot, sender: s, menus: &menus{bot: s.bot}, relay: newRelay(s.bot)}
	rs.cards = &cards{sender: s, warn: rs.warnOfGroup, byID: map[string]*card{}}
	return rs
}

func (rs *replies) open(turn channel.Turn) *reply {
	r := &reply{bot: rs.bot, replies: rs, turn: turn, to: decodeRoute(turn.Route), tag: newTag(), draft: 1 + rand.Int64N(1<<30), ended: make(chan event.Reason, 1)}
	if turn.Unprompted {
		r.to.Message, r.to.Command, r.to.Picture = "", "", false
	}
	if r.ending.Turn = turn.ID; r.to.Ending != nil && r.to.Ending.Turn == turn.ID {
		r.ending = *r.to.Ending
	}
	r.chat = rs.sender.chat(r.to.Place)
	r.chat.lane.owe(r.to.Thread, 1)
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.list = append(rs.list, r)
	return r
}

func (rs *replies) close(r *reply) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.list = slices.DeleteFunc(rs.list, func(other *reply) bool { return other == r })
}

func (rs *replies) all() []*reply {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return slices.Clone(rs.list)
}

// find returns nil if none matches.
func (rs *replies) find(match func(*reply) bool) *reply {
	for _, r := range rs.all() {
		if match(r) {
			return r
		}
	}
	return nil
}

// say sends a message of the channel's own, in Markdown.
func (rs *replies) say(to route, text string, events ...event.Event) {
	r := rs.open(rs.turnTo(to, ""))
	for _, e := range append(events, event.End{Reason: event.Completed, Text: text}) {
		r.Send(e)
	}
}

// warnOfGroup tells a person in private why something did not happen in a group.
func (rs *replies) warnOfGroup(in Place, what string, why error) {
	text := what + " " + rs.describe(why)
	if CauseOf(why) == Overheard {
		text += " To use the bot there although others can read along, run `linco-tray " + rs.kind.Name + " allow-group -- " + rs.groups.firstID(in.Chat) + "` at the computer."
	}
	if in.Group() {
		rs.say(route{Place: Private(in.User)}, text)
	}
}
