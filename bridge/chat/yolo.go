package chat

import (
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/policy"
)

// loadYoloChats brings the chats in yolo into memory, where they stay, so that every snapshot shows them.
func (m *modes) loadYoloChats() {
	for _, y := range m.inForce.Load().Yolo {
		if m.hub.find(y.Address.ID()) == nil {
			_, _ = m.hub.chat(y.Address) // one that cannot be loaded cannot run either
		}
	}
}

// EndYolo takes the chats that are gone for good out of their own yolo mode.
func (m *modes) EndYolo(gone func(channel.Address) bool) {
	for _, y := range m.inForce.Load().Yolo {
		if gone(y.Address) {
			_ = m.SetChatMode(y.Address, approval.Manual, approval.Origin{Local: true, Via: "removal"}) // a failed save is tried again with the next
		}
	}
}

// SetYoloFromChat says, from this computer, whether a remote chat may switch itself to yolo unasked.
// Turning that off takes the chats that did so back to manual.
func (m *modes) SetYoloFromChat(allow bool) error {
	origin := approval.Origin{Local: true, Via: "menu"}
	var revoked []policy.YoloChat
	err := m.change(func(p policy.Modes) policy.Modes {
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
