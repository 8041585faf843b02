package telegram

import (
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	tg "linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/channel"
)

func TestABotThatCannotSendDoesNotPassForConnected(t *testing.T) {
	for says, fault := range map[string]tg.Fault{
		"Bad Gateway":  {Code: 502, Description: "Bad Gateway"},
		"send nothing": {Code: 429, Description: "Too Many Requests: retry after 30", RetryAfter: 30},
	} {
		t.Run(says, func(t *testing.T) {
			r := newRig(t)
			r.link(channel.Connected)
			r.server.Before(func(c tg.Call) *tg.Fault {
				if strings.HasPrefix(c.Method, "send") {
					return &fault
				}
				return nil
			})
			r.ann.Say("hello")
			need.Has(t, r.link(channel.Offline).Detail, says)
			r.Hub.Retry(r.channel.Info().ID)
			need.Has(t, r.link(channel.Offline).Detail, says)
			r.server.Before(nil)
			r.ann.See("echo: hello")
			r.link(channel.Connected)
		})
	}
}

func TestAPrivateChatsProgressIsADraft(t *testing.T) {
	r := newRig(t)
	r.ann.Say("hold")
	draft := r.ann.SeeButton("holding", "Stop")
	r.ann.Wait("the draft to be renewed", func(m tg.Message) bool { return m.Draft == draft.Draft && m.Edits > draft.Edits })
	r.ann.Say("/pwd")
	r.ann.See("scratch folder")
	r.ann.Press(r.ann.SeeButton("holding", "Stop"), "Stop")
	r.ann.See("Stopped.")
	same(t, "edits and deletions", r.server.Calls("editMessageText", "deleteMessage"), []tg.Call{})
}
