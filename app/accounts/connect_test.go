package accounts

import (
	"strings"
	"testing"

	"linco-tray/app/config"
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
