package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
	"linco-tray/tray"
)

type stubAgent struct {
	agent.Agent
	program string
	check   func() (string, error)
}

func (s stubAgent) Info() agent.Info                      { return agent.Info{Label: "Stub", Program: s.program} }
func (s stubAgent) Check(context.Context) (string, error) { return s.check() }

func homeWith(t *testing.T, files map[string]string) string {
	t.Helper()
	home := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func expect(t *testing.T, home string, agents map[string]agent.Agent, wants ...string) string {
	t.Helper()
	var report strings.Builder
	for _, c := range Run(t.Context(), Subject{
		Home:    home,
		Agents:  func(*config.Config, agent.Runner) map[string]agent.Agent { return agents },
		Desktop: func() []tray.Check { return []tray.Check{{Name: "panel", Detail: "None.", Fix: "Add one."}} },
	}) {
		fmt.Fprintf(&report, "%s %s: %s %s\n", c.Result, c.Name, c.Detail, c.Fix)
	}
	for _, want := range wants {
		if !strings.Contains(report.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &report)
		}
	}
	return report.String()
}

func TestAFreshInstallationHasNoFailure(t *testing.T) {
	home := filepath.Join(t.TempDir(), "new")
	report := expect(t, home, nil, "note accounts", "note agents", "note app", "ok folders", "note panel: None. Add one.")
	if _, err := os.Stat(home); err == nil || strings.Contains(report, "FAIL") {
		t.Errorf("the home was created (%v), or a check failed:\n%s", err, report)
	}
}

func TestAgentsAreCheckedAtOnceAndFailOnlyWhenInUse(t *testing.T) {
	home := homeWith(t, map[string]string{"config.json": `{"agents": {"claude": {"enabled": true}, "codex": {"enabled": true, "apiKey": "hunter2"}}}`})
	var all sync.WaitGroup
	all.Add(3)
	answer := func(version string, err error) func() (string, error) {
		return func() (string, error) {
			all.Done()
			all.Wait()
			return version, err
		}
	}
	installed, _ := os.Executable()
	report := expect(t, home, map[string]agent.Agent{
		"claude": stubAgent{check: answer("2.1", nil)},
		"codex":  stubAgent{check: answer("", errors.New("The key hunter2 is refused."))},
		"pi":     stubAgent{program: installed, check: answer("", errors.New("Log in."))},
		"gemini": stubAgent{program: filepath.Join(home, "missing")},
	}, "ok claude: Stub 2.1", "FAIL codex: The key [redacted] is refused.", "note pi: Log in.")
	if strings.Contains(report, "gemini") {
		t.Errorf("an agent that is neither installed nor in use is in:\n%s", report)
	}
}

func TestFaultsInFiles(t *testing.T) {
	expect(t, homeWith(t, map[string]string{"config.json": "{\n,}", "trust.json": "[", "logs": "a file"}), nil,
		"FAIL settings", "line 2", "FAIL trust", "FAIL folders", "note agents: Not checked")
	expect(t, homeWith(t, map[string]string{"config.json": `{"defaultChannel": "c", "channels": {"c": {"agents": {"demo": {"accounts": {
		"plain": {"enabled": true, "token": "a:b", "wsUrl": "ws://localhost"}, "bare": {"enabled": true}}}}}}}`}), nil,
		"FAIL c/demo/plain: A ws:// address", "c/demo/bare is skipped", "FAIL accounts: 1 of")
}

type stubApp struct {
	control.App
	links []status.Link
}

func (s stubApp) Status() control.Status {
	return control.Status{Snapshot: status.Snapshot{Links: s.links}}
}

func TestLinksComeFromTheRunningApp(t *testing.T) {
	home := t.TempDir()
	server, err := control.Listen(home, home)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	control.HandleApp(server, stubApp{links: []status.Link{
		{Label: "a", State: channel.Connected}, {Label: "b", State: channel.Connecting},
		{Label: "c", State: channel.Offline, Detail: "Refused."}, {Label: "d", State: channel.Rejected, Detail: "Bad token."},
	}})
	server.Serve(func(int) bool { return false })
	expect(t, home, nil, "ok app", "ok a: connected", "note b", "FAIL c: Refused. Check the network", "FAIL d: Bad token.")
}
