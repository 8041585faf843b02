package logs

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

func open(t *testing.T, secrets ...string) (*Log, string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "logs")
	log, err := Open(dir, slog.LevelInfo, secrets)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { log.Close() })
	return log, dir
}

func TestSecretsNeverReachTheFile(t *testing.T) {
	const secret = `LEAK/"one" <&>`
	type named string
	log, dir := open(t, secret)
	log.SetSecrets([]string{"LEAK-two"})
	address, _ := url.Parse("wss://localhost/ws?token=id%3ALEAK-unknown&keep=this")
	log.With("early", secret).WithGroup("g").Info("said "+secret,
		"err", fmt.Errorf("dial ?x=%s", url.QueryEscape(secret)),
		"url", address,
		"nested", map[string]any{"a": []string{secret, "LEAK-two"}, "appSecret": "LEAK-unknown"},
		"bytes", []byte(secret), "named", named(secret), "appSecret", "LEAK-unknown",
		"across the cut", strings.Repeat(". ", maxValue/2-3)+"LEAK-two",
		slog.Group("inner", "header", "Authorization: Bearer LEAK-unknown"))
	log.Debug("too quiet")
	log.SetLevel(slog.LevelDebug)
	log.Debug("heard")

	data, _ := os.ReadFile(File(dir))
	if bytes.Contains(data, []byte("LEAK")) || bytes.Contains(data, []byte("too quiet")) ||
		!bytes.Contains(data, []byte("keep=this")) || !bytes.Contains(data, []byte(`"level":"DEBUG","msg":"heard"`)) {
		t.Errorf("the log is:\n%s", data)
	}
	for line := range bytes.Lines(data) {
		if !json.Valid(line) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestRedact(t *testing.T) {
	content := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("\x00\xffpicture"), 40))
	const plain = "open /home/me/.linco/claude/sessions/sid_341a809c65ca16e4419621e81512f174/workspace/a.go: 5 tokens, see https://example.test:1/@me"
	for text, want := range map[string]string{
		"http://127.0.0.1:3011/?localToken=abc&x=1":                         "http://127.0.0.1:3011/?localToken=[redacted]&x=1",
		"ws://h/?appId=a&APPSECRET=b failed":                                "ws://h/?appId=a&APPSECRET=[redacted] failed",
		`{"token": "a:b", "n": 1}`:                                          `{"token": "[redacted]", "n": 1}`,
		`"{\"apiKey\":\"abc\"}"`:                                            `"{\"apiKey\":\"[redacted]\"}"`,
		"https://me:pw@host/":                                               "https://[redacted]@host/",
		"data:image/png;base64," + content + " end":                         "data:image/png;base64,[base64] end",
		content[:76] + "\r\n" + content[76:152] + "\r\n" + content[152:200]: "[base64]",
		plain: plain,
	} {
		if got := new(Redactor).Redact(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheLogIsBoundedAndPrivate(t *testing.T) {
	log, dir := open(t)
	line := bytes.Repeat([]byte("x"), 1<<20)
	for range 2 * fileMiB * (oldFiles + 1) {
		if _, err := log.file.Write(line); err != nil {
			t.Fatal(err)
		}
	}
	var entries []os.DirEntry
	need.Until(t, "old files are gone", func() bool {
		entries, _ = os.ReadDir(dir)
		return len(entries) <= oldFiles+1
	})
	for _, entry := range entries {
		if info, _ := entry.Info(); info.Size() > fileMiB<<20 || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has %d bytes and mode %v", entry.Name(), info.Size(), info.Mode())
		}
	}
}
