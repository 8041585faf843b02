package cli

import (
	"testing"

	"linco-tray/app/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

func TestStatusSaysWhatAnAgentDoesWithoutAsking(t *testing.T) {
	chat := status.Chat{State: status.Idle, Address: channel.Address{Agent: "hermes"}, Project: "/shop", Mode: approval.Manual, Title: "Tidy up"}
	need.Equal(t, describeChat(chat), "idle     hermes in /shop, manual: Tidy up")
	chat.Unasked = "edits files"
	need.Equal(t, describeChat(chat), "idle     hermes in /shop, manual (but it edits files without asking): Tidy up")
}
