package chat

import (
	"slices"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
)

// YoloChat is a chat whose own mode is yolo. The policy lists them all, and they stay in memory, so that every
// snapshot shows them.
type YoloChat struct {
	Address channel.Address `json:"address"`
	// Unasked is set if it switched itself, as "Allow yolo from chat" let it.
	Unasked bool `json:"unasked,omitempty"`
}

func (p Policy) listsYolo(addr channel.Address) bool {
	return slices.ContainsFunc(p.Yolo, func(y YoloChat) bool { return y.Address == addr })
}

// withChatMode returns the policy after one chat's switch.
func (p Policy) withChatMode(addr channel.Address, mode approval.Mode, origin approval.Origin) Policy {
	if mode == approval.Yolo && p.listsYolo(addr) {
		return p
	}
	p.Yolo = slices.DeleteFunc(slices.Clone(p.Yolo), func(y YoloChat) bool { return y.Address == addr })
	if mode == approval.Yolo {
		p.Yolo = append(p.Yolo, YoloChat{Address: addr, Unasked: !origin.Local})
	}
	return p
}

// lapsed reports whether a chat's saved mode is a yolo that this computer does not know of.
func (p Policy) lapsed(addr channel.Address, own *chosenMode) bool {
	return own != nil && own.Epoch == p.Epoch && own.Mode == approval.Yolo && !p.listsYolo(addr)
}

func (m *modes) loadYoloChats() {
	for _, y := range m.policy.Load().Yolo {
		if m.hub.find(y.Address.ID()) == nil {
			_, _ = m.hub.chat(y.Address) // one that cannot be loaded cannot run either
		}
	}
}

// EndYolo takes the chats that are gone for good out of their own yolo mode.
func (m *modes) EndYolo(gone func(channel.Address) bool) {
	for _, y := range m.policy.Load().Yolo {
		if gone(y.Address) {
			_ = m.SetChatMode(y.Address, approval.Manual, approval.Origin{Local: true, Via: "removal"}) // a failed save is tried again with the next
		}
	}
}

// SetYoloFromChat says, from this computer, whether a remote chat may switch itself to yolo unasked.
// Turning that off takes the chats that did so back to manual.
func (m *modes) SetYoloFromChat(allow bool) error {
	origin := approval.Origin{Local: true, Via: "menu"}
	var revoked []YoloChat
	err := m.changePolicy(func(p Policy) Policy {
		before := p.Yolo
		p.YoloFromChat, p.Yolo = allow, nil
		for _, y := range before {
			if y.Unasked && !allow {
				revoked = append(revoked, y)
			} else {
				p.Yolo = append(p.Yolo, y)
			}
		}
		return p
	})
	m.hub.audit(approval.YoloFromChatRecord(allow, origin))
	for _, y := range revoked {
		if c := m.hub.find(y.Address.ID()); c != nil {
			_ = m.switchChat(c, approval.Manual, origin) // saved or not, its yolo has lapsed with the policy
			c.Tell("The computer no longer lets chats choose yolo, so this chat is back in manual mode.")
		}
	}
	return err
}
