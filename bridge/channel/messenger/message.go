package messenger

import (
	"reflect"
	"slices"

	"linco-tray/bridge/render"
)

// message is one of ours in a chat. It belongs to one goroutine at a time.
type message struct {
	sender   *sender
	to       route
	priority priority
	quiet    bool   // it comes without a sound
	id       string // empty until it is sent
	attempt  Attempt
	shown    Message
	about    string // as in event.End
	request  string // the id of the one that it shows
	question bool
}

// show sends the message, or edits it.
func (m *message) show(text render.Text, buttons [][]Button) error {
	next := Message{Text: text, Buttons: buttons, Quiet: m.quiet}
	if m.id != "" && !m.moved() && reflect.DeepEqual(next, m.shown) {
		return nil
	}
	err := m.put(next)
	if CauseOf(err) == Gone && m.id != "" {
		m.id = "" // the person deleted it
		err = m.put(next)
	}
	// Services have more rules for links and formatting than they document, and the words matter more.
	if plain := next; CauseOf(err) == Refused && len(text.Spans) > 0 {
		plain.Text.Spans = nil
		err = m.put(plain)
	}
	if err == nil {
		m.shown = next
	}
	return err
}

func (m *message) put(content Message) error {
	s := m.sender
	content = s.traits.arrange(content)
	call := func(to Place) (err error) {
		if to.Chat != m.to.Chat { // the group has a new id, under which its earlier messages do not exist
			m.to, m.id = route{Place: to}, ""
		}
		arrived := s.chat(to).history.expect()
		if content.ReplyTo = m.to.Message; m.id != "" {
			err = s.service.Edit(s.ctx, to, m.id, content)
		} else {
			err = m.attempt.try(func(a Attempt) (err error) {
				content.Attempt = a
				m.id, err = s.service.Send(s.ctx, to, content)
				return err
			})
		}
		arrived(sentMessage{m.id, m.to.Thread, m.about, m.request, m.question, slices.Concat(content.Buttons...)})
		return err
	}
	if m.priority == forProgress { // which has waited for its turn, and is never repeated
		return s.attempt(s.ctx, m.to.Place, call)
	}
	return s.deliver(m.to.Place, m.priority, call)
}

func (m *message) moved() bool { return m.sender.groups.currentID(m.to.Chat) != m.to.Chat }

// remove deletes a progress message. A service may refuse that for an old one, and still allow an edit.
func (m *message) remove() error {
	s, in := m.sender, m.to.Place
	err := s.tidy(in, func() error { return s.service.Delete(s.ctx, in, m.id) })
	if CauseOf(err) == Refused {
		err = s.tidy(in, func() error {
			return s.service.Edit(s.ctx, in, m.id, Message{Text: render.Literal("This turn is over.")})
		})
	}
	return err
}
