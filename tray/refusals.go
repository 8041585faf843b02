package tray

import (
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

// refusals holds the accounts whose rejection has been announced. A rejection gets a notification because, unlike a
// lost connection, it does not pass by itself.
type refusals map[string]bool

// news announces each rejected account once, however often it tries again, until it has connected.
func (told refusals) news(s State) (alerts []status.Alert) {
	for _, link := range s.Links {
		if link.State == channel.Connected {
			delete(told, link.ID)
		} else if link.State == channel.Rejected && !told[link.ID] {
			told[link.ID] = true
			alerts = append(alerts, status.Alert{Title: "Not connected: " + linkName(link), Text: link.Detail})
		}
	}
	return alerts
}
