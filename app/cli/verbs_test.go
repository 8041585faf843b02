package cli

import (
	"slices"
	"testing"

	"linco-tray/bridge/danger"
)

// A new command must either only tell, or be known to the judge of agents' commands, however it is launched.
func TestAutoModeKnowsEveryCommandThatChangesSomething(t *testing.T) {
	onlyTell := []string{"status", "approvals", "doctor", "version", "help", "completion", "mcp", "lsp"}
	for _, c := range root().Commands() {
		if slices.Contains(onlyTell, c.Name()) || c.Hidden {
			continue
		}
		for _, verb := range append(c.Aliases, c.Name()) {
			for _, launch := range []string{"linco-tray ", "npx linco-tray ", "npx linco-tray --home /x ", "npx linco-tray --home=/x "} {
				if line := launch + verb + " x"; !danger.ControlsApp(line, "/home/user/.linco") {
					t.Errorf("%q would be confirmed unasked: add it to controlVerbs in bridge/danger", line)
				}
			}
		}
	}
}
