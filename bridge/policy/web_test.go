package policy

import (
	"slices"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

func fetch(text string) approval.Request { return approval.Request{Tool: "Fetch", Fetches: text} }

func TestAWebToolNeedsAnAllowedHost(t *testing.T) {
	d := newDesktop(t)
	need.Equal(t, d.open(fetch("https://docs.test/a")).Request.Host, "", "in manual mode it is an ordinary request")
	d.mode = approval.Auto
	need.Equal(t, d.accept(fetch("https://Docs.test:443/a")), "Always for this project")
	for text, waits := range map[string]bool{
		"http://docs.test/b?c=d": false, "Sum up (https://docs.test/a) and <https://docs.test/b>": false,
		"https://other.test": true, "https://docs.test:8443": true, "https://docs.test/a https://other.test/b": true, "docs.test": true,
		"https://docs.test@other.test": true, `https://other.test\@docs.test`: true, "file://docs.test/a": true, "https://docs.test.other.test": true,
	} {
		need.Equal(t, d.waits(fetch(text)), waits, text)
	}
	need.Equal(t, d.open(fetch("https://docs.test/a https://other.test/b")).Request.Host, "other.test")
}

func TestAnExternalToolWaitsUntilItIsAllowedForTheProject(t *testing.T) {
	d := newDesktop(t)
	d.mode = approval.Auto
	call := func(tool, arguments string) approval.Request {
		return approval.Request{Tool: tool, Detail: arguments, External: true}
	}
	need.Equal(t, slices.Contains(d.open(call("db.query", "1")).Request.Dangers, outsideSandbox), true, "it says where it runs")
	need.Equal(t, d.accept(call("db.query", "1")), "Always for this project")
	need.Equal(t, []bool{d.waits(call("db.query", "2")), d.waits(call("db.drop", "2"))}, []bool{false, true})
	d.mode = approval.Manual
	need.Equal(t, d.waits(call("db.query", "2")), true, "in manual mode")
	d.mode = approval.Auto
	need.Must(t, d.chat.Policy().Withdraw(d.project, "db.query", approval.Origin{}))
	need.Equal(t, d.waits(call("db.query", "2")), true, "once withdrawn")
}
