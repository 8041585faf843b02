package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"linco-tray/app/dev/testkit/need"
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

func TestEachFolderToTrustHasALineOfItsOwn(t *testing.T) {
	var out strings.Builder
	c := call{cmd: &cobra.Command{}}
	c.cmd.SetOut(&out)
	c.sayRequest(approval.Request{Kind: approval.Trust, Paths: []string{"/code/a, /b", "/code/c"}})
	need.Has(t, out.String(), "Trust 2 projects?\n  | /code/a, /b\n  | /code/c\n")
}
