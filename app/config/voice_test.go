package config

import (
	"os"
	"slices"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func TestVoiceSettings(t *testing.T) {
	loadVoice := func(voice string) (*Config, error) {
		home := t.TempDir()
		need.Must(t, os.WriteFile(File(home), []byte(`{"voice": {`+voice+`}}`), 0o600))
		return Load(home)
	}
	for given, want := range map[string]string{
		"https://speech.example/v1":                        "https://speech.example/v1/audio/transcriptions",
		" http://localhost:8000/v1/ ":                      "http://localhost:8000/v1/audio/transcriptions",
		"http://[::1]:8000/audio/transcriptions?version=2": "http://[::1]:8000/audio/transcriptions?version=2",
		"http://speech.example/v1":                         "",
		"http://localhost.example/v1":                      "",
		"https://ann:secret@speech.example":                "",
		"speech.example":                                   "",
	} {
		cfg, err := loadVoice(`"url": "` + given + `", "apiKey": "the key"`)
		if want == "" {
			need.Fails(t, err, "an https address")
		} else if err != nil || cfg.Voice.URL != want || !slices.Contains(cfg.Secrets(), "the key") {
			t.Errorf("%s: %+v, %v", given, cfg, err)
		}
	}

	_, err := loadVoice(`"command": "transcribe --fast"`)
	need.Fails(t, err, "a program and its arguments")
	cfg, err := loadVoice(`"command": ["transcribe", "a, b", "", 4], "languagr": "de"`)
	need.Must(t, err)
	need.Equal(t, cfg.Voice.Command, []string{"transcribe", "a, b", "", "4"})
	need.Has(t, cfg.Warnings[0], `Did you mean "language"?`)
}
