//go:build unix

package cli_test

import (
	"net"
	"regexp"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/channel"
)

func TestFirstMistakesNameTheNextStep(t *testing.T) {
	t.Parallel()
	a := harness.New(t)
	need.Has(t, refused(t, a, "frobnicate"), "linco-tray --help")
	need.Has(t, refused(t, a, "stauts"), "status", "linco-tray --help")
	need.Has(t, refused(t, a, "completion", "tcsh"), "bash, zsh, fish, powershell")
	need.Has(t, a.Run("completion", "bash"), "__start_linco-tray")
	need.Has(t, a.Run("completion"), "powershell")

	a.Write(".linco/config.json", `{"port": 1,}`)
	need.Has(t, refused(t, a, "status"), "not running", "config.json, line 1")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	need.Must(t, err)
	defer taken.Close()
	a.Configure(map[string]any{"port": taken.Addr().(*net.TCPAddr).Port, "agents": map[string]any{"claude": map[string]any{"bin": "/missing/claude"}}})
	need.Has(t, refused(t, a, "init", "--token", "a:b"), "npm install -g @anthropic-ai/claude-code", "--agent")

	a.Start("--welcome")
	need.Has(t, a.Console(), "was not free")
	need.Has(t, a.Run("status"), "was not free")
	need.Has(t, a.Run("--welcome"), "already running", "/?token=")
	need.Has(t, refused(t, a, "start"), "already running")
}

func TestTheCommandForARejectedTokenMendsThatAccount(t *testing.T) {
	t.Parallel()
	first, second, a := platform.New(t), platform.New(t), harness.New(t)
	a.Run(append(initArgs(first, "demo", "work"), "--token", "test-app:wrong")...)
	a.Run(initArgs(second, "demo", "default")...)
	a.Start()
	awaitLinks(t, a, channel.Rejected, 1)
	advice := regexp.MustCompile("work \\(demo\\) on linco-demo: rejected.*`linco-tray (.*)`").FindStringSubmatch(a.Run("status"))
	if advice == nil {
		t.Fatal(a.Run("status"))
	}
	a.Run(strings.Fields(strings.NewReplacer("TOKEN", platform.Token, `"`, "").Replace(advice[1]))...)
	awaitLinks(t, a, channel.Connected, 2)
}
