package chat

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/google/uuid"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

// Policy is what this computer has decided for all chats.
type Policy struct {
	Mode approval.Mode `json:"mode"`
	// Epoch changes whenever Mode is set. A chat's own mode counts only within the epoch that it was chosen in,
	// so setting Mode reaches every saved chat without rewriting any.
	Epoch        string     `json:"modeEpoch"`
	YoloFromChat bool       `json:"yoloFromChat"`
	Yolo         []YoloChat `json:"yoloChats"`
}

// WithMode returns the policy that puts every chat, and each new one, in this mode.
func (p Policy) WithMode(mode approval.Mode) Policy {
	p.Mode, p.Epoch, p.Yolo = mode, uuid.NewString(), nil
	return p
}

type chosenMode struct {
	Mode  approval.Mode `json:"mode"`
	Epoch string        `json:"epoch"`
}

// SetMode sets every chat's mode, and the default for new ones.
func (h *Hub) SetMode(mode approval.Mode, origin approval.Origin) error {
	mode, err := approval.ParseMode(string(mode))
	if err != nil {
		return err
	}
	err = h.changePolicy(func(p Policy) Policy { return p.WithMode(mode) })
	h.modeChanged(mode, origin, nil)
	return err
}

// changePolicy takes effect even if it cannot be saved: going back to manual must work on a full disk.
func (h *Hub) changePolicy(change func(Policy) Policy) error {
	h.policyMu.Lock()
	defer h.policyMu.Unlock()
	policy := change(*h.policy.Load())
	h.policy.Store(&policy)
	h.Changed()
	if h.deps.SavePolicy == nil {
		return nil
	}
	return unsaved(h.deps.SavePolicy(policy))
}

// SetChatMode sets one chat's mode from this computer.
func (h *Hub) SetChatMode(addr channel.Address, mode approval.Mode, origin approval.Origin) error {
	c, err := h.chat(addr)
	if err != nil {
		return err
	}
	return c.setMode(mode, origin)
}

// SetModeByID sets the mode of a chat in the snapshot. An old notification's way back to manual must not fail,
// so for a chat that has left memory since, it takes all chats there.
func (h *Hub) SetModeByID(id string, mode approval.Mode, origin approval.Origin) error {
	if c := h.find(id); c != nil {
		return c.setMode(mode, origin)
	}
	if mode == approval.Manual {
		return h.SetMode(mode, origin)
	}
	return errors.New("That chat is no longer active. Send `/approve` in the chat itself.")
}

// Mode is the chat's approval mode.
func (c *Chat) Mode() approval.Mode { return c.hub.policy.Load().modeOf(c.mode.Load()) }

// Caveat says what the chat's agent does that no mode can hold back. It is empty for most agents.
func (c *Chat) Caveat() string {
	info := c.Setup().Agent.Info()
	if info.Unasked == "" {
		return ""
	}
	return fmt.Sprintf("%s %s without asking, even in manual mode. linco-tray cannot make it ask.", info.Label, info.Unasked)
}

// ChatMode is the mode of a chat, whether or not it is in memory.
func (h *Hub) ChatMode(addr channel.Address) approval.Mode {
	if c := h.find(addr.ID()); c != nil {
		return c.Mode()
	}
	policy, own := h.policy.Load(), peek(h.chatDir(addr)).Mode
	if policy.lapsed(addr, own) {
		return policy.Mode
	}
	return policy.modeOf(own)
}

func (p Policy) modeOf(own *chosenMode) approval.Mode {
	if own != nil && own.Epoch == p.Epoch {
		return own.Mode
	}
	return p.Mode
}

// SetMode switches the chat's mode at the message's request. Where yolo needs this computer's consent, it asks
// for that and returns the open request instead.
func (t *Turn) SetMode(mode approval.Mode) (*approval.Request, error) {
	c := t.chat
	if mode != approval.Yolo || c.Mode() == approval.Yolo || t.port.info.Local || c.hub.policy.Load().YoloFromChat {
		c.withdrawLater(yoloKey)
		return nil, c.setMode(mode, t.Origin())
	}
	request := approval.Request{
		Kind:   approval.Bypass,
		Detail: fmt.Sprintf("A chat on %s asks to let its agent do anything without asking.", t.port.info.Label),
	}
	ticket := c.askLater(yoloKey, request, func(a approval.Answer) string {
		if !a.Allowed() {
			return fmt.Sprintf("Yolo mode was %s. The mode is %s.", a.Verdict.Past(), c.Mode())
		}
		if err := c.setMode(approval.Yolo, a.Origin); err != nil {
			return err.Error()
		}
		return "The computer agreed: this chat is now in yolo mode."
	})
	return &ticket.Request, nil
}

const yoloKey = "yolo"

func (c *Chat) setMode(mode approval.Mode, origin approval.Origin) error {
	mode, err := approval.ParseMode(string(mode))
	if err != nil {
		return err
	}
	old := c.Mode()
	err = c.hub.changePolicy(func(p Policy) Policy {
		c.mode.Store(&chosenMode{Mode: mode, Epoch: p.Epoch})
		return p.withChatMode(c.addr, mode, origin)
	})
	if mode != old {
		c.hub.modeChanged(mode, origin, c)
	}
	return cmp.Or(unsaved(c.save()), err)
}

// modeChanged records and announces a switch, of one chat or with nil of all, and puts it into force.
func (h *Hub) modeChanged(mode approval.Mode, origin approval.Origin, only *Chat) {
	chats := []*Chat{only}
	alert := status.Alert{Title: "All chats are in " + string(mode) + " mode", BackToManual: true, Mode: mode}
	if only == nil {
		chats = h.loaded()
	} else {
		chat := only.Status()
		alert.Chat = chat.ID
		alert.Title = fmt.Sprintf("A chat in %s is in %s mode", filepath.Base(chat.Project), mode)
		alert.Text = "\nChat: " + cmp.Or(chat.Title, chat.Address.Agent) // last, where a desktop may cut it
	}
	h.audit(approval.ModeRecord(alert.Chat, mode, origin))
	switch {
	case h.deps.Alert == nil:
	case mode == approval.Yolo:
		alert.Text = "Agents can now do anything without asking." + alert.Text
		h.deps.Alert(alert)
	case mode == approval.Auto && only != nil:
		alert.Text = "Its requests inside the project are now approved without asking." + alert.Text
		h.deps.Alert(alert)
	}
	h.broker.Reconsider()
	for _, c := range chats {
		if s := c.live(); s != nil {
			go s.follow()
		}
	}
	h.Changed()
}

// follow puts the chat's mode into force in a running agent. A looser mode can wait for the next turn, since the
// broker answers meanwhile. A stricter one cannot.
func (s *session) follow() {
	if c := s.chat; s.apply(s.ctx) != nil && s.inForce().Looser(c.Mode()) {
		c.endSession(s, errors.New("The agent had to stop for the stricter approval mode."))
	}
}

func unsaved(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("The change holds until linco-tray restarts, but could not be saved: %w. Check the computer's disk space and permissions.", err)
}
