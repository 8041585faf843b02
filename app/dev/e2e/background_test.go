//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/conformance"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
)

func TestAServerOutlivesItsAgentsIdleTime(t *testing.T) {
	t.Parallel()
	u := newUser(t, "linco-demo", realClaude)
	u.Env = append(u.Env, "LINCO_IM_IDLE_SESSION_MS=1000")
	u.Run("mode", "auto")
	u.start("--headless")
	server := conformance.NewSleeper(t, u.project)
	start := model.Tool("Bash", map[string]any{"command": server.Command(), "description": "Serve the shop", "run_in_background": true})
	u.expect(u.server.Say("chat", u.model.Script(start, model.Say("Serving."))), "completed", "Serving.")
	need.Until(t, "the server runs", server.Running)

	// This agent began to idle later, so once it is gone, the first one's time is up too.
	u.expect(u.server.Say("other", u.model.Script(model.Say("Hello."))), "completed", "Hello.")
	need.Until(t, "only one agent is left", func() bool {
		return len(slices.DeleteFunc(conformance.Processes(u.UserHome), func(p string) bool { return !strings.Contains(p, "stream-json") })) <= 1
	})
	if !server.Running() {
		t.Fatal("the server was ended with its idle agent")
	}
	u.expect(u.server.Say("chat", "/stop"), "completed", "`Serve the shop`")
	if server.Running() {
		t.Error("the server outlived /stop")
	}
}
