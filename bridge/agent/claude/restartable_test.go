//go:build unix

package claude

import (
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/model"
)

func TestASessionThatStartedEarlyMakesNoNeedlessCopy(t *testing.T) {
	r, terminal := open(t)
	terminal.Play(model.Say("Remember the emu."))
	opts := terminal.Options
	opts.Conversation = terminal.Conversation()
	c := r.Open(t, opts)
	if c.Configure(opts.Settings) {
		t.Fatal("it restarted for nothing")
	}
	terminal.Session.Close()
	c.Play(model.Say("In the original."))
	if id := c.Conversation(); id != "" && id != opts.Conversation || strings.Contains(notices(c), "copy") {
		t.Errorf("conversation = %q, notices = %q", id, notices(c))
	}
}
