package policy

import (
	"slices"

	"github.com/google/uuid"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
)

// Modes is what this computer has decided about the modes of all chats.
type Modes struct {
	Mode approval.Mode `json:"mode"`
	// Epoch changes whenever Mode is set. A chat's own mode counts only within the epoch that it was chosen in,
	// so setting Mode reaches every saved chat without rewriting any.
	Epoch        string     `json:"modeEpoch"`
	YoloFromChat bool       `json:"yoloFromChat"`
	Yolo         []YoloChat `json:"yoloChats"`
}

// OwnMode is a mode that was chosen for one chat. The chat saves it.
type OwnMode struct {
	Mode  approval.Mode `json:"mode"`
	Epoch string        `json:"epoch"`
}

// YoloChat is a chat whose own mode is yolo. Modes lists them all, so that none can be in yolo out of sight.
type YoloChat struct {
	Address channel.Address `json:"address"`
	// Unasked is set if it switched itself, as "Allow yolo from chat" let it.
	Unasked bool `json:"unasked,omitempty"`
}

// Of returns the mode of a chat, whose own may be nil.
func (m Modes) Of(own *OwnMode) approval.Mode {
	if own == nil || own.Epoch != m.Epoch {
		return m.Mode
	}
	return own.Mode
}

// OfSaved returns the mode that a chat will have when it is loaded.
func (m Modes) OfSaved(addr channel.Address, own *OwnMode) approval.Mode {
	if m.Lapsed(addr, own) {
		return m.Mode
	}
	return m.Of(own)
}

// Lapsed reports whether a chat's own mode is a yolo that this computer does not know of.
func (m Modes) Lapsed(addr channel.Address, own *OwnMode) bool {
	return own != nil && own.Epoch == m.Epoch && own.Mode == approval.Yolo && !m.ListsYolo(addr)
}

// ListsYolo reports whether a chat's own mode is yolo.
func (m Modes) ListsYolo(addr channel.Address) bool {
	return slices.ContainsFunc(m.Yolo, func(y YoloChat) bool { return y.Address == addr })
}

// WithMode puts every chat, and each new one, in this mode.
func (m Modes) WithMode(mode approval.Mode) Modes {
	m.Mode, m.Epoch, m.Yolo = mode, uuid.NewString(), nil
	return m
}

// WithChatMode records one chat's switch.
func (m Modes) WithChatMode(addr channel.Address, mode approval.Mode, origin approval.Origin) Modes {
	if mode == approval.Yolo && m.ListsYolo(addr) {
		return m
	}
	m.Yolo = slices.DeleteFunc(slices.Clone(m.Yolo), func(y YoloChat) bool { return y.Address == addr })
	if mode == approval.Yolo {
		m.Yolo = append(m.Yolo, YoloChat{Address: addr, Unasked: !origin.Local})
	}
	return m
}
