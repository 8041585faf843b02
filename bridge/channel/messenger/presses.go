package messenger

import (
	"strconv"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
)

// presses does what the buttons say that paired people press.
type presses struct {
	*bot
	replies *replies
	prompts *prompts
}

func (p *presses) press(q Press) {
	text, live := p.act(q)
	if !live {
		text = "That button is out of date, so nothing was done."
	}
	p.spawn(func() {
		if (q.Answer == nil || q.Answer(p.ctx, text) != nil) && text != "" {
			p.replies.say(route{Place: q.Place}, text)
		}
	})
	// A request's message is about to lose its buttons anyway. One with Stop may since have become the answer.
	kind, args := parseButton(q.Data)
	if service, ok := p.service.(ButtonRemover); ok && !live && p.replies.cards.get(args[0]) == nil && kind != stopButton {
		p.spawn(func() {
			p.note("cannot remove buttons", p.replies.sender.tidy(q.Place, func() error { return service.RemoveButtons(p.ctx, q.Place, q.Message) }))
		})
	}
}

// act returns a text for the person, if there is anything to explain.
func (p *presses) act(q Press) (text string, live bool) {
	switch kind, args := parseButton(q.Data); kind {
	case verdictButton, optionButton:
		k := p.replies.cards.openIn(q.Place, args[0])
		if k == nil {
			return "", false
		} else if kind == optionButton {
			return k.pick(args[1], args[2]), true
		}
		return k.answer(approval.Answer{Verdict: approval.Verdict(args[1])}), true
	case stopButton:
		return "", p.stop(q.Place, func(r *reply) bool { return r.tag == args[0] })
	case menuButton:
		m := p.replies.menus.find(q.Place, args[0])
		if i, err := strconv.Atoi(args[1]); m != nil && err == nil && i >= 0 && i < len(m.items) {
			p.prompts.submit(route{Place: Place{q.Chat, m.to.Thread, q.User}}, "press:"+q.ID, channel.Message{Text: m.items[i].Command})
			return "", true
		}
	}
	return "", false
}

// stop reports whether such a turn was open in the chat.
func (p *presses) stop(in Place, match func(*reply) bool) bool {
	r := p.replies.find(func(r *reply) bool { return match(r) && p.groups.sameChat(r.to.Place, in) })
	if r != nil {
		p.host.Stop(r.turn.Chat, r.turn.ID)
	}
	return r != nil
}
