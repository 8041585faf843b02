package config

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/channel/telegram"
)

const botSecret = "AAtest-only-0123456789_abcdefghijkl"

func TestABotKeepsItsPeopleThroughANewTokenAndAgent(t *testing.T) {
	home, link := t.TempDir(), messenger.Login{"token": "700100:" + botSecret, "apiUrl": "http://127.0.0.1:1"}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	_, err := AddAccount(home, NewAccount{Token: "id:secret"})
	check(err)
	bot, err := AddBot(home, telegram.Kind, "", "shop_bot", link)
	check(err)
	check(Pair(home, bot, Person{"42", "Ann"}))
	check(Pair(home, bot, Person{"43", "Ben"}))
	link["token"] += "new"
	bot, err = AddBot(home, telegram.Kind, "codex", "renamed_bot", link)
	check(err)
	_, err = Unpair(home, telegram.Name, "", "43")
	check(err)

	cfg, err := Load(home)
	check(err)
	want := Account{Channel: "telegram", Agent: "codex", Name: "shop_bot", Login: link}
	if len(cfg.Accounts) != 2 || !reflect.DeepEqual(cfg.Accounts[1], want) || !reflect.DeepEqual(bot, want) || len(cfg.Warnings) > 0 || !cfg.Agents["codex"].Enabled {
		t.Errorf("the accounts are %+v, with the warnings %q", cfg.Accounts, cfg.Warnings)
	}
	if !reflect.DeepEqual(cfg.Paired, map[string][]Person{want.ID(): {{"42", "Ann"}}}) || !slices.Contains(cfg.Secrets(), botSecret+"new") {
		t.Errorf("%v are paired, or the token is no secret", cfg.Paired)
	}

	other, err := AddBot(home, telegram.Kind, "codex", "shop_bot", messenger.Login{"token": "800100:" + botSecret, "apiUrl": link["apiUrl"]})
	check(err)
	if cfg, _ = Load(home); len(cfg.Paired[other.ID()]) > 0 {
		t.Error("another bot of the same name took over the people")
	}
}

func TestBotsThatCannotBeUsedAreNamed(t *testing.T) {
	token := `"token": "700100:` + botSecret + `"`
	for entry, says := range map[string]string{
		`"token": "oops"`: "not a bot's",
		token + `, "apiUrl": "http://bots.example"`: "unencrypted",
		token + `, "users": {"@ann": "Ann"}`:        "by their ids",
		token:                                       "Nobody is paired",
	} {
		home := t.TempDir()
		file := `{"activeChannels": ["telegram"], "channels": {"Telegram": {"agents": {"claude": {"accounts": {"b": {"enabled": true, ` + entry + `}}}}}}}`
		if err := os.WriteFile(File(home), []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Load(home)
		if err != nil || len(cfg.Warnings) == 0 || !strings.Contains(cfg.Warnings[0], says) || len(cfg.Paired["telegram/claude/b"]) > 0 {
			t.Errorf("%s gave %v and %+v", entry, err, cfg)
		}
	}
}

func TestABotIsFoundWhicheverAgentItsChatUses(t *testing.T) {
	home := t.TempDir()
	must(AddBot(home, telegram.Kind, "hermes", "shop_bot", messenger.Login{"token": "123456:" + strings.Repeat("x", 35), "apiUrl": "https://bots.example"}))
	chosen := map[string]string{"hermes": "work", "openclaw": "helper", "hermes-acp": "play"}
	for agent, profile := range chosen {
		need.Equal(t, SetAccountProfile(home, telegram.Name, agent, "shop_bot", profile), nil)
	}
	cfg := must(Load(home))
	chosen["claude"] = ""
	for agent, profile := range chosen {
		need.Equal(t, cfg.Profile(channel.Address{Channel: telegram.Name, Account: "shop_bot", Agent: agent, Key: "1"}), profile)
	}
	need.Equal(t, cfg.Profile(channel.Address{Channel: telegram.Name, Account: "another_bot", Agent: "openclaw"}), "")
	need.Equal(t, AgentOf(home, DefaultChannel, "codex", "shop_bot"), "codex")
	must(RemoveAccount(home, telegram.Name, AgentOf(home, telegram.Name, "codex", "shop_bot"), "shop_bot"))
	need.Equal(t, len(must(Load(home)).Accounts), 0)
}
