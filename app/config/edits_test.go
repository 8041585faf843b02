package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/need"

	"github.com/tidwall/gjson"
)

func saved(home string) string { return gjson.GetBytes(must(os.ReadFile(File(home))), "@ugly").Raw }

func TestEditKeepsUnknownKeysAndTheirOrder(t *testing.T) {
	home := homeWith(t, "\ufeff"+`{"z": 12345678901234567890, "Port": 1, "a.b": {"2": "<&>", "1": [1.50, null]}}`)
	need.Equal(t, Edit(home, func(root *Object) error {
		root.Set("port", 2)
		root.Make("a.b", "0").Set("k", "é&")
		return nil
	}), nil)
	need.Equal(t, saved(home), `{"z":12345678901234567890,"Port":2,"a.b":{"2":"<&>","1":[1.50,null],"0":{"k":"é&"}}}`)
	need.Equal(t, len(must(os.ReadDir(home))), 2) // the file and its lock
}

func TestAFailedEditChangesNothing(t *testing.T) {
	for text, want := range map[string]string{"{broken": "line 1", `{ "a":1 }`: "refused"} {
		home := homeWith(t, text)
		need.Fails(t, Edit(home, func(root *Object) error {
			root.Set("a", 2)
			return errors.New("refused")
		}), want)
		need.Equal(t, string(must(os.ReadFile(File(home)))), text)
	}
}

func TestEditsAtOnceAllCount(t *testing.T) {
	home := t.TempDir()
	var edits sync.WaitGroup
	for i := range 12 {
		edits.Go(func() {
			_, err := AddAccount(home, NewAccount{Name: fmt.Sprint(i), Token: fmt.Sprint(i, ":s"), URL: "wss://localhost"})
			need.Equal(t, err, nil)
		})
	}
	edits.Wait()
	need.Equal(t, len(must(Load(home)).Accounts), 12)
}

func TestAddAccount(t *testing.T) {
	home := t.TempDir()
	n := NewAccount{Channel: "linco-demo", Agent: "Claude", Name: "a", Token: "'id:s'", AllowInsecure: true}
	must(AddAccount(home, n))
	const want = `{"defaultChannel":"linco-demo","defaultAgent":"claude","activeChannels":["linco-demo"],"channels":{"linco-demo":{"agents":` +
		`{"claude":{"defaultAccount":"a","accounts":{"a":{"appId":"id","appSecret":"s","enabled":true,"allowInsecureWs":true}}}}}}}`
	need.Equal(t, saved(home), want)
	must(AddAccount(home, n)) // pasted twice

	for refusal, bad := range map[string]NewAccount{
		"--force":         {Channel: "linco-demo", Name: "a", Token: "id:other"},
		"appId:appSecret": {Token: "no-colon"},
		"not encrypted":   {Channel: "linco-demo", Name: "b", Token: "b:s"},
		"--ws-url":        {Channel: "own", Token: "b:s"},
		"wss://host":      {Token: "b:s", URL: "localhost"},
	} {
		_, err := AddAccount(home, bad)
		need.Fails(t, err, refusal)
		need.Equal(t, saved(home), want)
	}
	must(AddAccount(home, NewAccount{Channel: "linco-demo", Name: "a", AppID: "new", AppSecret: "t", Force: true}))
	must(AddAccount(home, NewAccount{Channel: "own", Agent: "pi", Token: "p:s", URL: "wss://localhost"}))
	need.Equal(t, brief(must(Load(home))), []string{"linco-demo/claude/a new:t ws://127.0.0.1:3300/bridge/ws/claude true", "own/pi/default p:s wss://localhost false"})
}

func TestRemoveAccountRepairsTheDefaults(t *testing.T) {
	home := homeWith(t, `{"defaultChannel":"c","defaultAgent":"claude","channels":{"c":{"agents":{
		"claude":{"defaultAccount":"a","accounts":{"a":{},"b":{},"on":{"enabled":true}}},
		"codex":{"accounts":{"x":{}}}, "pi":{"note":1,"accounts":{"x":{}}}}}}}`)
	need.Equal(t, must(AccountIDs(home, "c")), []string{"a", "b", "on", "x"})
	_, err := AccountIDs(home, "other")
	need.Fails(t, err, "Unknown channel: other")
	_, err = RemoveAccount(home, "", "", "x")
	need.Fails(t, err, "codex, pi")
	_, err = RemoveAccount(home, "", "codex", "a")
	need.Fails(t, err, "no account")

	need.Equal(t, must(RemoveAccount(home, "", "", "a")).ID(), "c/claude/a")
	need.Equal(t, gjson.Get(saved(home), "channels.c.agents.claude.defaultAccount").Str, "on")
	must(RemoveAccount(home, "c", "claude", "b"))
	must(RemoveAccount(home, "c", "claude", "on"))
	must(RemoveAccount(home, "c", "pi", "x"))
	need.Equal(t, saved(home), `{"defaultChannel":"c","defaultAgent":"codex","channels":{"c":{"agents":{"codex":{"accounts":{"x":{}}},"pi":{"note":1}}}}}`)
}

func TestSetAccountProfile(t *testing.T) {
	home := homeWith(t, strings.ReplaceAll(several, `"claude"`, `"openclaw"`))
	need.Equal(t, SetAccountProfile(home, "own", "openclaw", "a", "ops"), nil)
	accounts := must(Load(home)).Accounts
	need.Equal(t, []string{accounts[0].Profile, accounts[1].Profile}, []string{"ops", ""})
	need.Equal(t, strings.Contains(saved(home), `"openclawAgentId":"ops"`), true)
	need.Fails(t, SetAccountProfile(home, "own", "hermes", "a", "x"), "not in the settings")
}

func TestSetURLPrefix(t *testing.T) {
	home := homeWith(t, afterInit)
	for _, test := range [][2]string{
		{"example.test", "wss://example.test/socket/ai/claude"},
		{"HTTP://localhost:1/bridge/ws/?x#y", "ws://localhost:1/bridge/ws/claude"},
		{"https://example.test/", "wss://example.test/socket/ai/claude"},
		{"", "ws://127.0.0.1:3300/bridge/ws/claude"},
	} {
		need.Equal(t, len(must(SetURLPrefix(home, "", "", test[0]))), 1)
		need.Equal(t, must(Load(home)).Accounts[0].Linco.URL, test[1])
		need.Equal(t, len(must(SetURLPrefix(home, "", "", test[0]))), 0)
	}
	_, err := SetURLPrefix(home, "", "", "ftp://x")
	need.Fails(t, err, "wss://")
	_, err = SetURLPrefix(home, "", "codex", "x")
	need.Fails(t, err, "no account for codex")
}

func TestOneTokenIsNotUsedForTwoAgentsOfThePlatform(t *testing.T) {
	home := t.TempDir()
	for _, agent := range []string{"claude", "codex"} {
		must(AddAccount(home, NewAccount{Channel: "linco-demo", Agent: agent, Token: "id:s", AllowInsecure: true}))
	}
	cfg := must(Load(home))
	need.Equal(t, len(cfg.Accounts), 1)
	need.Has(t, cfg.Skipped[0].Why, "would disconnect each other")
}

func TestAPreviewSavesNothing(t *testing.T) {
	home := homeWith(t, `{"defaultChannel":"own"}`)
	account := must(PreviewAccount(home, NewAccount{Channel: "linco-demo", Agent: "pi", Token: "id:s", AllowInsecure: true}))
	need.Equal(t, account.Linco.URL+" "+account.Linco.AppSecret, "ws://127.0.0.1:3300/bridge/ws/pi s")
	need.Equal(t, saved(home), `{"defaultChannel":"own"}`)
}
