package autostart

import (
	"encoding/xml"
	"slices"
	"testing"
)

func TestLaunchAgentKeepsEveryArgument(t *testing.T) {
	argv := []string{"/Applications/R&D <new>/Linco's 100%.app/linco-tray", "start", `"]]>`}
	var plist struct {
		Args []string `xml:"dict>array>string"`
	}
	if err := xml.Unmarshal([]byte(launchAgent(argv)), &plist); err != nil || !slices.Equal(plist.Args, argv) {
		t.Fatalf("got %q, %v", plist.Args, err)
	}
}
