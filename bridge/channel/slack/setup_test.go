package slack

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	kit "linco-tray/app/dev/testkit/slack"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
)

func TestAnAppMadeFromTheManifestPassesTheCheck(t *testing.T) {
	link, err := url.Parse(Kind.Help[strings.Index(Kind.Help, "https://"):])
	need.Must(t, err)
	var manifest struct {
		OAuth    struct{ Scopes struct{ Bot []string } } `json:"oauth_config"`
		Settings struct {
			Socket bool `json:"socket_mode_enabled"`
		}
	}
	need.Must(t, json.Unmarshal([]byte(link.Query().Get("manifest_json")), &manifest))
	need.Equal(t, manifest.Settings.Socket, true)
	server := kit.New(t)
	server.Grant(manifest.OAuth.Scopes.Bot...)
	swapped := messenger.Login{"appToken": " " + kit.BotToken + "\r\n", "botToken": `SLACK_APP_TOKEN="` + kit.AppToken + `"`, "apiUrl": server.URL}
	name, saved, err := Kind.Check(t.Context(), swapped)
	need.Must(t, err)
	need.Equal(t, name, kit.BotName)
	need.Equal(t, saved, login(server))

	server.Grant(slices.DeleteFunc(manifest.OAuth.Scopes.Bot, func(scope string) bool { return strings.HasPrefix(scope, "files:") })...)
	_, _, err = Kind.Check(t.Context(), saved)
	need.Fails(t, err, "Add files:read, files:write to")
}

func TestEachWrongLoginSaysWhatToDo(t *testing.T) {
	server := kit.New(t)
	for _, c := range []struct{ key, value, says string }{
		{"appToken", "", "app-level token is missing"},
		{"botToken", "xoxp-a-persons-own-token", "bot token is missing"},
		{"botToken", "xoxb-mistyped-0123456789", "does not accept the bot token"},
		{"appToken", "xapp-1-" + kit.AppID + "-mistyped-0123", "does not accept the app-level token"},
		{"appToken", "xapp-1-A99OTHER-" + kit.Secret, "different Slack apps"},
		{"apiUrl", "http://slack.invalid/api", "unencrypted"},
		{"apiUrl", server.URL + "/elsewhere", "404"},
	} {
		wrong := login(server)
		wrong[c.key] = c.value
		_, _, err := Kind.Check(t.Context(), wrong)
		need.Fails(t, err, c.says)
	}
}

func TestWhatOnlyTheOwnerCanMendShowsAsRejected(t *testing.T) {
	for says, spoil := range map[string]func(*kit.Server){
		"Socket Mode is off": func(s *kit.Server) { s.Disconnect("link_disabled") },
		"groups:history":     func(s *kit.Server) { s.Grant("users:read"); s.Cut() },
		"accept the bot token": func(s *kit.Server) {
			s.Before(func(kit.Call) *kit.Fault { return &kit.Fault{Code: "token_revoked"} })
			s.Event(map[string]any{"type": "tokens_revoked"})
		},
	} {
		t.Run(says, func(t *testing.T) {
			r := newRig(t)
			spoil(r.server)
			need.Has(t, r.link(channel.Rejected).Detail, says)
		})
	}
}

func TestPairingRunsNothingThatWasWrittenBeforeIt(t *testing.T) {
	r := newRig(t)
	ben := r.server.Chat(kit.Ben)
	r.away(func() { ben.Say("unseen") })
	ben.Say("seen")
	code, claimed := r.channel.Invite(t.Context())
	ben.Say(code)
	need.Equal(t, <-claimed, messenger.Person{ID: kit.Ben, Name: "Ben", Username: "ben"})
	r.paired.Store(&[]string{kit.Ann, kit.Ben})
	r.channel.Welcome(kit.Ben)
	ben.See("!help lists the rest")
	r.away(func() {})
	echo(ben, "after")
	need.Equal(t, r.Agent.Prompts(), []string{"after"})
}
