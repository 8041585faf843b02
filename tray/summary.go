package tray

import (
	"fmt"
	"slices"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
	"linco-tray/icons"
)

func accounts(s State) []status.Link {
	return slices.DeleteFunc(slices.Clone(s.Links), func(link status.Link) bool { return link.Local })
}

func down(link status.Link) bool { return link.State != channel.Connected }

func yolo(s State) bool {
	return s.Mode == approval.Yolo || slices.ContainsFunc(s.Chats, func(chat status.Chat) bool { return chat.Mode == approval.Yolo })
}

func count[T any](list []T, match func(T) bool) (n int) {
	for _, v := range list {
		if match(v) {
			n++
		}
	}
	return n
}

// summary is the menu's first line and the tooltip. It has no outside text.
func summary(s State) string {
	parts := []string{connection(accounts(s))}
	if n := count(s.Chats, func(chat status.Chat) bool { return chat.Busy() && chat.State != status.Waiting }); n == 1 {
		parts = append(parts, "1 chat working")
	} else if n > 1 {
		parts = append(parts, fmt.Sprintf("%d chats working", n))
	}
	if n := len(s.Requests); n > 0 {
		parts = append(parts, fmt.Sprintf("%d waiting for you", n))
	}
	if yolo(s) {
		parts = append(parts, "yolo is on")
	}
	return joined(parts...)
}

func connection(links []status.Link) string {
	switch up := len(links) - count(links, down); {
	case len(links) == 0:
		return "No account"
	case up == len(links):
		return "Connected"
	case up > 0:
		return fmt.Sprintf("%d of %d accounts connected", up, len(links))
	case slices.ContainsFunc(links, func(link status.Link) bool { return link.State == channel.Connecting }):
		return "Connecting…"
	default:
		return "Offline"
	}
}

// icon shows the state that matters most.
func icon(s State) icons.Status {
	links := accounts(s)
	switch {
	case slices.ContainsFunc(s.Requests, func(r approval.Request) bool { return r.Kind != approval.Trust }):
		return icons.Waiting
	case yolo(s):
		return icons.Yolo
	case slices.ContainsFunc(links, down):
		return icons.Offline
	case len(s.Requests) > 0: // a question of trust may stay open for days
		return icons.Waiting
	case slices.ContainsFunc(s.Chats, status.Chat.Busy):
		return icons.Working
	case len(links) == 0 && !s.PageServed:
		return icons.Offline
	default:
		return icons.Idle
	}
}
