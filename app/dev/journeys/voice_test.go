//go:build linux

package journeys

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/approval"
)

func TestVoiceNotes(t *testing.T) {
	t.Parallel()
	// The service hears the bytes of a recording as its words.
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if file, _, err := r.FormFile("file"); err == nil && r.URL.Path == "/v1/audio/transcriptions" {
			words, _ := io.ReadAll(file)
			_ = json.NewEncoder(w).Encode(map[string]string{"text": string(words)})
		}
	}))
	defer service.Close()
	u, bot := &user{t: t, app: harness.New(t)}, telegram.New(t)
	u.model = u.app.WithClaude()
	phone := &telegramChat{bot.Chat(telegram.Ann), t, u.app}
	settings := map[string]any{"channels": bot.Account("claude", telegram.Ann)}
	u.app.Configure(settings)
	u.chat, u.project = phone, filepath.Dir(u.app.Write("shop/README.md", "A shop.\n"))
	u.app.Run("trust", u.project)
	u.open()
	u.say("/cd " + u.project)
	u.outcome(u.project)

	phone.Speak([]byte("hello"))
	need.Has(t, phone.See("not transcribed, so nothing ran").Text, "whisper.cpp", "voice.url")
	settings["voice"] = map[string]any{"url": service.URL + "/v1"}
	u.app.Configure(settings)
	u.app.Run("reload")
	phone.Speak([]byte(" "))
	u.outcome("No words were heard")

	spoken := u.model.Script(model.Shell("touch spoken"))
	phone.Speak([]byte("/approve auto " + spoken))
	card, request := phone.SeeButton("touch spoken", "Approve"), u.app.Requests(approval.Permission, 1)[0]
	if body := u.model.Requests(spoken)[0].Body; !strings.Contains(body, "/approve auto "+spoken) || strings.Contains(body, ".ogg") {
		t.Errorf("the model got: %s", body)
	}

	// Said in reply to the card, even the very command only joins the turn.
	joined := u.model.Script(model.Say("Heard both"))
	phone.Speak([]byte("/allow "+request.ID), card)
	need.Has(t, phone.See("Added to the running turn").Text, "Heard: /allow "+request.ID)
	phone.Speak([]byte(joined))
	phone.Wait("the second outcome", func(m telegram.Message) bool {
		return strings.Contains(m.Text, "Added to the running turn") && strings.Contains(m.Text, joined)
	})
	need.Equal(t, u.app.Requests(approval.Permission, 1)[0].ID, request.ID, "the open request")
	phone.Press(card, "Deny")
	u.outcome("Heard both")
	need.Has(t, phone.See("Heard both").Text, "Heard: /approve auto")
	if u.has("spoken") || u.app.Status().Chats[0].Mode != approval.Manual {
		t.Errorf("spoken words were obeyed: %+v", u.app.Status().Chats)
	}
}
