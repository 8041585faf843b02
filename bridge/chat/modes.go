package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/policy"
	"linco-tray/bridge/status"
)

// modes holds the policy.Modes in force, and puts each change of a mode into force.
type modes struct {
	hub      *Hub
	changing sync.Mutex // held until a change is saved
	inForce  atomic.Pointer[policy.Modes]
}

// SetMode sets every chat's mode, and the default for new ones.
func (m *modes) SetMode(mode approval.Mode, origin approval.Origin) error {
	mode, err := approval.ParseMode(string(mode))
	if err != nil {
		return err
	}
	err = m.change(func(p policy.Modes) policy.Modes { return p.WithMode(mode) })
	m.modeChanged(mode, origin, nil)
	return err
}

// change takes effect even if it cannot be saved: going back to manual must work on a full disk.
func (m *modes) change(edit func(policy.Modes) policy.Modes) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	current := edit(*m.inForce.Load())
	m.inForce.Store(&current)
	m.hub.Changed()
	if m.hub.deps.SaveModes == nil {
		return nil
	}
	return unsaved(m.hub.deps.SaveModes(current))
}

// SetChatMode sets one chat's mode from this computer.
func (m *modes) SetChatMode(addr channel.Address, mode approval.Mode, origin approval.Origin) error {
	c, err := m.hub.chat(addr)
	if err != nil {
		return err
	}
	return m.switchChat(c, mode, origin)
}

// SetModeByID sets the mode of a chat in the snapshot. An old notification's way back to manual must not fail,
// so for a chat that has left memory since, it takes all chats there.
func (m *modes) SetModeByID(id string, mode approval.Mode, origin approval.Origin) error {
	if c := m.hub.find(id); c != nil {
		return m.switchChat(c, mode, origin)
	}
	if mode == approval.Manual {
		return m.SetMode(mode, origin)
	}
	return errors.New("That chat is no longer active. Send `/approve` in the chat itself.")
}

// Mode is the chat's approval mode.
func (c *Chat) Mode() approval.Mode { return c.hub.inForce.Load().Of(c.store.get().Mode) }

// Caveat says what the chat's agent does that no mode can hold back. It is empty for most agents.
func (c *Chat) Caveat() string {
	info := c.Setup().Agent.Info()
	if info.Unasked == "" {
		return ""
	}
	return fmt.Sprintf("%s %s without asking, even in manual mode. linco-tray cannot make it ask.", info.Label, info.Unasked)
}

// SetMode switches the chat's mode at the message's request. Where yolo needs this computer's consent, it asks
// for that and returns the open request instead.
func (t *Turn) SetMode(mode approval.Mode) (*approval.Request, error) {
	c := t.chat
	if mode != approval.Yolo || c.Mode() == approval.Yolo || t.port.info.Local || c.hub.inForce.Load().YoloFromChat {
		c.requests.drop(yoloKey)
		return nil, c.hub.switchChat(c, mode, t.Origin())
	}
	request := approval.Request{
		Kind:   approval.Bypass,
		Detail: fmt.Sprintf("A chat on %s asks to let its agent do anything without asking.", t.port.info.Label),
	}
	ticket := c.requests.keep(t.port.ctx, yoloKey, request, func(ctx context.Context, ticket *approval.Ticket) {
		switch a := ticket.Wait(ctx); {
		case a.Allowed():
			text := "The computer agreed: this chat is now in yolo mode."
			if err := c.hub.switchChat(c, approval.Yolo, a.Origin); err != nil {
				text = err.Error()
			}
			c.Tell(text)
		case a.Verdict != approval.Withdrawn:
			c.Tell(fmt.Sprintf("Yolo mode was %s. The mode is %s.", a.Verdict.Past(), c.Mode()))
		}
	})
	return &ticket.Request, nil
}

const yoloKey = "yolo"

func (m *modes) switchChat(c *Chat, mode approval.Mode, origin approval.Origin) error {
	mode, err := approval.ParseMode(string(mode))
	if err != nil {
		return err
	}
	old := c.Mode()
	err = m.change(func(p policy.Modes) policy.Modes {
		c.store.set(func(r *record) { r.Mode = &policy.OwnMode{Mode: mode, Epoch: p.Epoch} })
		return p.WithChatMode(c.addr, mode, origin)
	})
	if mode != old {
		m.modeChanged(mode, origin, c)
	}
	return cmp.Or(unsaved(c.store.save()), err)
}

// modeChanged records and announces a switch, of one chat or with nil of all, and puts it into force.
func (m *modes) modeChanged(mode approval.Mode, origin approval.Origin, only *Chat) {
	chats := []*Chat{only}
	alert := status.Alert{Title: "All chats are in " + string(mode) + " mode", BackToManual: true, Mode: mode}
	if only == nil {
		chats = m.hub.loaded()
	} else {
		chat := only.Status()
		alert.Chat = chat.ID
		alert.Title = fmt.Sprintf("A chat in %s is in %s mode", filepath.Base(chat.Project), mode)
		if chat.NoSandbox != "" {
			alert.Title += ", no sandbox"
		}
		alert.Text = "\nChat: " + cmp.Or(chat.Title, chat.Address.Agent) // last, where a desktop may cut it
	}
	m.hub.audit(approval.ModeRecord(alert.Chat, mode, origin))
	switch {
	case m.hub.deps.Alert == nil:
	case mode == approval.Yolo:
		alert.Text = "Agents can now do anything without asking." + alert.Text
		m.hub.deps.Alert(alert)
	case mode == approval.Auto && only != nil:
		alert.Text = "Its requests inside the project are now approved without asking." + alert.Text
		m.hub.deps.Alert(alert)
	}
	m.hub.broker.Reconsider()
	for _, c := range chats {
		if s := c.runner.live(); s != nil {
			go s.follow()
		}
	}
	m.hub.Changed()
}

// follow puts the chat's mode into force in a running agent. A looser mode can wait for the next turn, since the
// broker answers meanwhile. A stricter one cannot.
func (s *session) follow() {
	if s.apply(s.ctx) != nil && s.inForce().Looser(s.chat.Mode()) {
		s.end(errors.New("The agent had to stop for the stricter approval mode."))
	}
}

func unsaved(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("The change holds until linco-tray restarts, but could not be saved: %w. Check the computer's disk space and permissions.", err)
}
