// Package apps lists the chat apps. Settings, commands and the page's forms all follow from a row here.
package apps

import (
	"strings"

	"linco-tray/bridge/channel/discord"
	"linco-tray/bridge/channel/matrix"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/channel/slack"
	"linco-tray/bridge/channel/telegram"
)

// All are in the order in which people are shown them.
var All = []messenger.Kind{
	telegram.Kind,
	slack.Kind,
	discord.Kind,
	matrix.Kind,
}

// Find returns the chat app of a channel's name, in any letter case.
func Find(name string) (messenger.Kind, bool) {
	for _, kind := range All {
		if strings.EqualFold(kind.Name, strings.TrimSpace(name)) {
			return kind, true
		}
	}
	return messenger.Kind{}, false
}

// Names lists their channels.
func Names() (names []string) {
	for _, kind := range All {
		names = append(names, kind.Name)
	}
	return names
}

// AddCommand is how a message names the command that adds a bot, with the first chat app as the example.
func AddCommand() string { return "`linco-tray " + All[0].Name + " add`" }
