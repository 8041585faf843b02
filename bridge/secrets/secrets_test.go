package secrets

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

func knowing(environment ...string) *Known {
	return New(func() ([]string, []string) { return environment, []string{"own-token-1"} })
}

// The made-up tokens are put together here, so that no scanner takes this file for a leak.
var (
	tail       = strings.Repeat("aB3x", 10)
	privateKey = keyHeader + "RSA PRIVATE KEY-----\n" + strings.Repeat(tail+"/+\n", 3) + "ab==\n-----END RSA PRIVATE KEY-----"
)

func TestWhatIsHiddenAndWhatIsNot(t *testing.T) {
	k := knowing("API_KEY=hunter2&co", "DATABASE_URL=postgres://app:s3cr3t-pw@db/shop", "LONG_TOKEN=0123456789abcdefghijklmn",
		"DB_PASSWORD=postgres", "GIT_AUTHOR_NAME=Some Author", "PWD=/some/where", "SSH_KEY="+os.TempDir(), "NEXT_PUBLIC_KEY=pk_12345", "PORT=30003000300")
	for text, want := range map[string]string{
		"key hunter2&co, ?k=hunter2%26co, \"hunter2\\u0026co\"": "key ‹hidden API_KEY›, ?k=‹hidden API_KEY›, \"‹hidden API_KEY›\"",
		"postgres://app:s3cr3t-pw@db/shop":                      "postgres://app:‹hidden DATABASE_URL›@db/shop",
		"cut: 0123456789abcdefgh… own-token-1":                  "cut: ‹hidden LONG_TOKEN›… ‹hidden token›",
		`ghp_` + tail + `\nsk-ant-` + tail + " 1234:AA" + tail:  `‹hidden token›\n‹hidden token› 1234‹hidden token›`,
		"eyJ" + tail + "." + tail + "." + tail + ".":            "‹hidden token›.",
		privateKey + " after":                                   "‹hidden private key›-----END RSA PRIVATE KEY----- after",
		"hun\nter2&co 0123456789abcdefghi\r\njklmn\n":           "‹hidden API_KEY› ‹hidden LONG_TOKEN›\n",
		privateKey[:90]: "‹hidden private key›",
	} {
		need.Equal(t, k.Hider("")(text), want)
	}
	for _, text := range []string{
		"postgres Some Author /some/where " + os.TempDir() + " pk_12345 30003000300", "task-" + tail, "sk-learn-is-a-library-for-python",
		"ASIA is large", "npm_config_cache_is_a_variable_of_some_length", "It begins with " + keyHeader + "PRIVATE KEY----- and ends with -----END PRIVATE KEY-----.",
	} {
		need.Equal(t, k.Hider("")(text), text)
	}
}

func TestAProjectsFilesAreReadAsPeopleSaveThem(t *testing.T) {
	dir, k := t.TempDir(), knowing()
	for name, text := range map[string]string{
		".env":                "\uFEFFexport STRIPE_KEY = \"quo\\\"ted 1\"\r\nSMTP_PASS=plain-2 # ours\r\n# OLD_TOKEN=former-3\r\nNAME=my-shop-4\r\nHOOK=https://example.invalid/" + tail + "\r\n",
		"apps/web/.env.local": "JWT_SECRET='single-5'",
		"config/secrets.yml":  "production:\n  secret_key_base: yaml-666\n",
		".env.example":        "API_KEY=your-key-7",
	} {
		path := filepath.Join(dir, name)
		need.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		need.Must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	need.Equal(t, k.Hider(dir)(`quo"ted 1 plain-2 former-3 my-shop-4 single-5 yaml-666 your-key-7 `+tail),
		"‹hidden STRIPE_KEY› ‹hidden SMTP_PASS› ‹hidden OLD_TOKEN› my-shop-4 ‹hidden JWT_SECRET› ‹hidden secret_key_base› your-key-7 ‹hidden HOOK›")
	need.Must(t, os.WriteFile(filepath.Join(dir, ".env"), []byte("SMTP_PASS=newer-8"), 0o600))
	need.Equal(t, k.Hider(dir)("plain-2 newer-8"), "‹hidden SMTP_PASS› ‹hidden SMTP_PASS›")
}

type recorder []event.Event

func (r *recorder) Send(e event.Event) { *r = append(*r, e) }

func streamed(k *Known, pieces []string) (shown string) {
	var got recorder
	reply := k.Filter(channel.Address{}, "", &got)
	for _, piece := range pieces {
		reply.Send(event.Text{Delta: piece})
		reply.Send(event.Notice{Text: "in between"})
	}
	reply.Send(event.End{})
	for _, e := range got {
		if text, ok := e.(event.Text); ok {
			shown += text.Delta
		}
	}
	return shown
}

func cut(random *rand.Rand, text string) (pieces []string) {
	for text != "" {
		n := min(len(text), 1+random.IntN(7))
		pieces, text = append(pieces, text[:n]), text[n:]
	}
	return pieces
}

func TestASecretSplitAcrossDeltasIsHiddenAsIfItCameWhole(t *testing.T) {
	k, random := knowing("API_KEY=hunter2&co", "LONG_TOKEN=hunter2&co-and-more-of-it"), rand.New(rand.NewPCG(1, 2))
	words := []string{"hunter2&co", "hunter2&co-and-more-of-it", "hunter", "hunte\r\nr2&co", "ghp_" + tail, "ghp_short", privateKey, "own-token-1", "你好", "s", "-----", "plain words"}
	for range 500 {
		var text string
		for range 1 + random.IntN(6) {
			text += words[random.IntN(len(words))] + []string{" ", "\n", "=", `"`}[random.IntN(4)]
		}
		need.Equal(t, streamed(k, cut(random, text)), k.Hider("")(text))
	}
}

func FuzzStream(f *testing.F) {
	f.Add("xhunter2&co sk-"+tail+privateKey, uint64(1))
	k := knowing("API_KEY=hunter2&co")
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		shown := streamed(k, cut(rand.New(rand.NewPCG(seed, 0)), text))
		if strings.Contains(shown, "hunter2&co") || k.Hider("")(text) == text && shown != text {
			t.Errorf("%q was shown as %q", text, shown)
		}
	})
}

func TestEveryEventIsFilteredAndItsOriginalKept(t *testing.T) {
	const secret = "hunter2&co"
	request := approval.Request{Command: "curl -u " + secret, Questions: []approval.Question{{Options: []approval.Option{{Label: secret}}}}}
	events := []event.Event{
		event.Thinking{Delta: secret}, event.ToolCall{Input: secret}, event.ToolResult{Output: secret}, event.Asked{Request: request},
		event.Result{Data: &event.Rounds{History: event.History{Rounds: []event.Round{{User: event.Utterance{Text: secret}}}}}},
		event.Result{Data: map[string]any{"a": []any{secret, nil}}}, event.End{Text: secret, Error: secret},
	}
	var got recorder
	reply := knowing("API_KEY="+secret).Filter(channel.Address{}, "", &got)
	for _, e := range events {
		reply.Send(e)
	}
	sent := fmt.Sprint(got, got[4].(event.Result).Data)
	need.Equal(t, strings.Contains(sent, "hunter"), false, sent)
	need.Equal(t, strings.Count(sent, "‹hidden API_KEY›"), 9)
	need.Has(t, got[3].(event.Asked).Request.Detail, "The computer shows all of it")
	need.Equal(t, request.Questions[0].Options[0].Label, secret, "what the computer shows")
}

func BenchmarkHide(b *testing.B) {
	var environment []string
	for i := range 100 {
		environment = append(environment, fmt.Sprintf("KEY_%d=%x", i, rand.Uint64()))
	}
	k, text := knowing(environment...), strings.Repeat("func total(prices []int) (sum int) { // adds 12 of them\n", 20_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		k.Hider("")(text)
	}
}
