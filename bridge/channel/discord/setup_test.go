package discord

import (
	"strings"
	"testing"

	dc "linco-tray/app/dev/testkit/discord"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel/messenger"
)

func TestATokenIsFoundInWhatWasPasted(t *testing.T) {
	login, id, err := read(messenger.Login{"token": "\uFEFF Bot \"" + dc.Token + "\"\r\n"})
	need.Must(t, err)
	need.Equal(t, id, dc.BotID)
	need.Equal(t, login["token"], dc.Token)
	for _, wrong := range []string{"", dc.BotID, strings.Repeat("ab", 32), "x" + dc.Token[1:]} {
		_, _, err = read(messenger.Login{"token": wrong})
		need.Fails(t, err, "not a bot's token")
	}
	_, _, err = read(messenger.Login{"token": dc.Token, "apiUrl": "http://example.invalid/api"})
	need.Fails(t, err, "http://")
}

func TestSetUpNamesWhatIsMissingAtDiscord(t *testing.T) {
	for says, spoil := range map[string]func(*dc.Settings){
		"does not accept":           func(s *dc.Settings) { s.Revoked = true },
		"Server Members Intent":     func(s *dc.Settings) { s.Flags = dc.ContentIntent },
		"Message Content Intent":    func(s *dc.Settings) { s.Flags = dc.MembersIntent },
		"Interactions Endpoint URL": func(s *dc.Settings) { s.Endpoint = "https://example.invalid" },
	} {
		server := dc.New(t)
		server.Set(spoil)
		_, _, err := check(t.Context(), messenger.Login{"token": dc.Token, "apiUrl": server.URL})
		need.Fails(t, err, says)
	}

	r := prepare(t)
	name, _, err := check(t.Context(), r.login())
	need.Must(t, err)
	need.Equal(t, name, dc.Username, "before it is in a server")
	shop := r.server.Channel(dc.Ann)
	shop.Permit(dc.View | dc.Send)
	_, _, err = check(t.Context(), r.login())
	need.Fails(t, err, "oauth2/authorize?client_id="+dc.BotID+"&scope=bot&permissions=274878008320")
	shop.Permit(274878008320)
	_, _, err = check(t.Context(), r.login())
	need.Must(t, err)
	need.Equal(t, r.server.Calls("gateway"), 0, "a running bot is not disturbed")
}

func TestAnAPIOnThisComputerLeadsNowhereElse(t *testing.T) {
	for _, c := range []struct {
		api, named string
		safe       bool
	}{
		{"http://127.0.0.1:1/api", "ws://127.0.0.1:2", true},
		{"http://127.0.0.1:1/api", "wss://gateway.example.invalid", false},
		{"https://example.invalid/api", "wss://gateway.example.invalid", true},
		{"https://example.invalid/api", "ws://gateway.example.invalid", false},
		{"https://example.invalid/api", "http://127.0.0.1:2/file", false},
		{"https://example.invalid/api", "", false},
	} {
		need.Equal(t, (&api{address: c.api}).mayFollow(c.named) == nil, c.safe, c.api, c.named)
	}
}
