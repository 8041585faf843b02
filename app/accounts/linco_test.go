package accounts

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"linco-tray/app/config"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/channel/linco"
)

func TestPastedLincoSetup(t *testing.T) {
	for text, want := range map[string]config.NewAccount{
		" id:se--cret\r\n": {Token: "id:se--cret"},
		"npm install -g linco-connect\r\nlinco-connect init --token \"id:a b\" --agent codex --channel linco-demo --account codex_1 --allow-insecure-ws\r\nlinco-connect start --daemon": {
			Token: "id:a b", Agent: "codex", Channel: "linco-demo", Name: "codex_1", AllowInsecure: true,
		},
		"linco-connect init --force --token=“id:x” \\\n --ws-url wss://a.example/ws?a=1&b=2; rm -rf ~": {Token: "id:x", URL: "wss://a.example/ws?a=1&b=2", Force: true},
		"linco-connect init --app-id id --app-secret '$(x)' --later thing":                             {AppID: "id", AppSecret: "$(x)"},
	} {
		if got, err := parseLincoSetup(text); got != want || err != nil {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	for text, says := range map[string]string{
		"":                                    "no Linco token",
		"linco-connect start --daemon":        "no Linco token",
		"123456:AA" + strings.Repeat("x", 33): "Choose Telegram",
		"linco-connect init --token id:x\nlinco-connect ws-prefix a.example": "another server",
	} {
		if _, err := parseLincoSetup(text); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestATrialSaysWhatIsWrongInPlainWords(t *testing.T) {
	server := platform.New(t)
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer busy.Close()
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hanging.Close()
	attempt := func(address, secret string, patience time.Duration) error {
		return try(t.Context(), linco.New(linco.Config{
			Channel: "linco-demo", URL: strings.Replace(address, "http", "ws", 1), AllowInsecure: true, AppID: platform.AppID, AppSecret: secret, ConnectTimeout: patience,
		}, slog.New(slog.DiscardHandler)))
	}
	need.Must(t, attempt(server.URL, platform.AppSecret, 0))
	need.Fails(t, attempt(server.URL, "wrong", 0), "Get a new token")
	need.Fails(t, attempt(busy.URL, "any", 0), "503 Service Unavailable")
	need.Fails(t, attempt(hanging.URL, "any", time.Millisecond), "The server does not answer. Check the address")
}
