package messenger

import (
	"sync"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/nudge"
)

// cards are those of the requests that are open, or have only just been settled.
type cards struct {
	sender *sender
	warn   func(in Place, what string, why error)

	mu   sync.Mutex
	byID map[string]*card
}

// show returns a request's card, which it makes if there is none.
func (cs *cards) show(chat channel.Address, to Place, r approval.Request) *card {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if k := cs.byID[r.ID]; k != nil {
		return k
	}
	// Requests that arrive together notify once, and so do those that join one which is still unanswered.
	s := cs.sender
	quiet := s.chat(to).lane.quiet(forRequest)
	for _, other := range cs.byID {
		quiet = quiet || other.chat == chat && other.isOpen()
	}
	k := &card{
		bot: s.bot, place: to, chat: chat, request: r, wake: make(chan struct{}, 1), missed: make(chan struct{}, 1),
		message: message{sender: s, to: route{Place: to}, quiet: quiet, request: r.ID, question: len(r.Questions) > 0},
	}
	if s.spawn(func() { cs.keep(k) }) {
		cs.byID[r.ID] = k
	}
	return k
}

func (cs *cards) keep(k *card) {
	err := k.run()
	if k.note("cannot show a request", err); CauseOf(err) == Overheard && k.isOpen() {
		cs.warn(k.place, "A request was kept from a group, and waits at the computer.", err)
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.byID, k.request.ID)
}

func (cs *cards) get(id string) *card {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.byID[id]
}

// remind has one open request in each chat say that a press may have been lost.
func (cs *cards) remind() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	reminded := map[channel.Address]bool{}
	for _, k := range cs.byID {
		if k.isOpen() && !reminded[k.chat] {
			reminded[k.chat] = true
			nudge.Send(k.missed)
		}
	}
}

// openIn returns a chat's card for an open request, or nil.
func (cs *cards) openIn(to Place, id string) *card {
	if k := cs.get(id); k != nil && k.groups.sameChat(k.place, to) && k.isOpen() {
		return k
	}
	return nil
}
