package linco

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/channel"
)

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func parse(h *host, frame string) *inbound {
	return parseFrame(newScanner(), strings.NewReader(frame), h, 350<<20)
}

func onDisk(h *host) int {
	entries, _ := os.ReadDir(h.dir)
	return len(entries)
}

func holds(t *testing.T, a channel.Attachment, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(a.Path); err != nil || a.Err != nil || a.Size != int64(len(want)) || !bytes.Equal(got, want) {
		t.Errorf("%+v does not hold the %d bytes that were sent (%v)", a, len(want), err)
	}
}

func TestMalformedFramesAreHarmless(t *testing.T) {
	r := start(t)
	for _, frame := range []string{"", "null", "[]", "{", `"x"`, "\xff\x00", `{"type":7}`, `{"type":"inbound_message"} x`,
		`{"type":"inbound_message","sessionKey":"s","files":[{"base64":"aGk="}],"text":"cut`,
		`{"type":"inbound_message","sessionKey":"s","to":"codex","text":"not ours","mediaBase64":"aGk="}`,
		`{"type":"stop_turn"}`, `{"x":` + strings.Repeat("[", 1<<20)} {
		r.server.Raw(frame)
	}
	r.server.Say("s", "")
	need.Equal(t, r.received().Text, "", "the empty message")
	need.Equal(t, len(r.server.Dials()), 1, "dials")
	need.Equal(t, onDisk(r.host), 0, "files left")
	need.Equal(t, len(snapshot(r.host, &r.stops)), 0, "stops")
}

func TestMessageWithoutASessionStillEnds(t *testing.T) {
	r := start(t)
	for _, key := range []string{" ", "a\nb", strings.Repeat("k", 257)} {
		turn := r.server.Say(key, "hi", platform.File{Name: "a", Data: []byte("a")})
		need.Equal(t, strings.Contains(turn.Wait().Text, "sessionKey"), true, "names the cause")
	}
	r.server.Sync()
	need.Equal(t, len(r.messages), 0, "messages")
	need.Equal(t, onDisk(r.host), 0, "files left")
}

func TestMetaNeverReachesThePromptOrTheReply(t *testing.T) {
	r := start(t, func(c *Config) { c.Agent = "hermes" })
	meta := map[string]any{"type": "meta", "text": "ROUTING", "_lincoMeta": map[string]any{"text": "ROUTING"}}
	turn := r.server.Send(platform.Message{Session: "s", Fields: map[string]any{"_lincoMeta": meta, "meta": meta, "userId": 42, "profile": "work",
		"text": []any{meta, map[string]any{"type": "text", "text": " hi "}}, "files": []any{meta}}})
	m := r.received()
	need.Equal(t, fmt.Sprint(m.Text, m.Files, m.Profiles["profile"]), "hi[]work", "message")
	r.account.Open(m.Turn).Send(done("ok"))
	need.Equal(t, turn.End().Fields["userId"], 42.0, "user")
	need.Equal(t, strings.Contains(fmt.Sprint(r.server.Frames(), string(m.Route)), "ROUTING"), false, "leaked")
}

func TestAttachmentIsSpooledOnceHoweverItIsEncoded(t *testing.T) {
	for _, size := range []int{1, 2, 3, decodeBlock/4*3 - 1, decodeBlock / 4 * 3, 300_001} {
		data := noise(size)
		plain := base64.StdEncoding.EncodeToString(data)
		for _, text := range []string{plain, strings.TrimRight(plain, "="),
			strings.NewReplacer("/", `\/`, "+", `\u002B`, "=", `\u003d`, "A", `A\r\n`).Replace(plain)} {
			h := newHost(t.TempDir())
			frame := fmt.Sprintf(`{"files":[{"base64":"%s","mediaBase64":"%[1]s","mediaName":"b","name":"a","type":"x/y","mimeType":"z"}]}`, text)
			files := parseFrame(newScanner(), iotest.HalfReader(strings.NewReader(frame)), h, 1<<30).attachments()
			need.Equal(t, h.spooled, 1, "spooled")
			need.Equal(t, fmt.Sprint(len(files), files[0].Name, files[0].MIME), "1ax/y", "file")
			holds(t, files[0], data)
		}
	}
}

func TestLegacyFieldsAddAFileUnlessTheyRepeatOne(t *testing.T) {
	h := newHost(t.TempDir())
	files := parse(h, `{"mediaName":"a","mediaBase64":"aGk=","files":[{"name":"a","base64":"aGk="},{"url":"https://x.invalid/"}]}`).attachments()
	need.Equal(t, fmt.Sprint(len(files), onDisk(h), " ", files[1].URL), "2 1 https://x.invalid/", "files")
	files = parse(h, `{"mediaName":"a","mediaBase64":"aG8=","files":[{"name":"a","base64":"aGk="}]}`).attachments()
	holds(t, files[1], []byte("ho"))
}

func TestBadAttachmentsFailTheMessageEarly(t *testing.T) {
	entry := func(n int) string { return `{"base64":"` + base64.StdEncoding.EncodeToString(noise(n)) + `"}` }
	for _, c := range []struct {
		files, want string
		spooled     int
	}{
		{entry(101) + "," + entry(1), "limit for one file", 0},
		{entry(100) + "," + entry(100) + "," + entry(1), "Together", 1},
		{strings.Repeat(entry(1)+",", 50) + entry(1), "at most 3 files", 3},
		{`{"base64":"data:text/plain;base64,aGk="}`, "not standard base64", 0},
		{`{"base64":"aGk=aGk="}`, "not standard base64", 0},
		{`{"name":"a","base64":""}`, "empty", 0},
	} {
		h := newHost(t.TempDir())
		h.limits = channel.Limits{Count: 3, FileBytes: 100, TotalBytes: 150}
		files := parse(h, `{"files":[`+c.files+`]}`).attachments()
		if err := files[len(files)-1].Err; err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		need.Equal(t, h.spooled, c.spooled, c.want+": spooled")
		need.Equal(t, onDisk(h), len(files)-1, c.want+": left on disk")
	}
}

func TestAttachmentThatCannotBeSavedFailsTheMessage(t *testing.T) {
	files := parse(newHost(filepath.Join(t.TempDir(), "gone")), `{"files":[{"base64":"aGk="}]}`).attachments()
	need.Equal(t, strings.Contains(fmt.Sprint(files[0].Err), "could not be saved"), true, "error")
}

func TestOversizedMessageIsRefusedAndTheLinkLives(t *testing.T) {
	r := start(t, func(c *Config) { c.MaxFrame = 300 << 10 })
	r.server.Raw(`{"type":"inbound_message","sessionKey":"s","messageId":"m","files":[{"base64":"` + strings.Repeat("A", 1<<20) + `"}]}`)
	m := r.received()
	need.Equal(t, strings.Contains(fmt.Sprint(m.ID, m.Files[0].Err), "mThe message is larger than"), true, "refusal")
	r.server.Sync()
	need.Equal(t, onDisk(r.host), 0, "files left")
	need.Equal(t, len(r.server.Dials()), 1, "dials")
}

func bigFrame(size int) (io.Reader, []byte) {
	data := noise(size)
	text := base64.StdEncoding.EncodeToString(data)
	return strings.NewReader(`{"files":[{"base64":"` + text + `","mediaBase64":"` + text + `"}]}`), data
}

func TestAttachmentIsNeverWholeInMemory(t *testing.T) {
	frame, data := bigFrame(12 << 20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f := parseFrame(newScanner(), frame, newHost(t.TempDir()), 1<<30)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 2<<20 {
		t.Errorf("parsing allocated %d bytes", used)
	}
	holds(t, f.attachments()[0], data)
}

// FuzzParseFrame holds the parser to encoding/json, and to itself when the bytes come one at a time.
func FuzzParseFrame(f *testing.F) {
	for _, seed := range []string{
		`{"type":"inbound_message","sessionKey":"s","text":"a\"\\\u00e9\ud83d\ude00\n","userId":-1.5e3,"x":[{"y":null},true]}`,
		`{"approved":true,"approved":"true"}`, ` { "\u0061pproved" : true } `, `{"text":[{"type":"meta","text":"x"}]}`,
		`{"files":[{"name":"a","base64":"aG\/\r\nk\u003d"},{"url":"u"},3],"mediaBase64":"aGk="}`, `{"text":"\u12"}`,
	} {
		f.Add(seed)
	}
	h, s := newHost(f.TempDir()), newScanner()
	f.Fuzz(func(t *testing.T, frame string) {
		describe := func(in *inbound) string {
			defer in.discard()
			if in.broken != nil {
				return "broken"
			}
			text := fmt.Sprint(in.fields, in.approved, in.text, string(in.user))
			for _, u := range in.files {
				text += fmt.Sprint(u.Name, u.MIME, u.URL, u.Err, u.sum)
			}
			return text
		}
		got := parseFrame(s, strings.NewReader(frame), h, 1<<30)
		need.Equal(t, describe(parseFrame(s, iotest.OneByteReader(strings.NewReader(frame)), h, 1<<30)), describe(got), "byte by byte")
		need.Equal(t, onDisk(h), 0, "files left")
		if got.broken == nil && got.user != nil && !json.Valid(got.user) {
			t.Errorf("user %q would break every frame of the reply", got.user)
		}

		var want map[string]any
		if json.Unmarshal([]byte(frame), &want) != nil || want == nil || len(frame) > 400 {
			return
		}
		if got.broken != nil {
			t.Fatalf("valid JSON was refused: %v", got.broken)
		}
		need.Equal(t, got.approved, want["approved"] == true, "approved")
		if text, ok := want["text"].(string); ok {
			need.Equal(t, got.text, text, "text")
		}
		if key, ok := want["sessionKey"].(string); ok {
			need.Equal(t, got.fields["sessionKey"], strings.TrimSpace(key), "sessionKey")
		}
	})
}
