package matrix

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

func TestALoginIsReadAsPeopleTypeIt(t *testing.T) {
	login, id, err := read(messenger.Login{"homeserver": " matrix.example.org/ ", "userId": " Shop:example.org", "password": "secret"})
	need.Must(t, err)
	need.Equal(t, login["homeserver"]+" "+login["userId"]+login["password"], "https://matrix.example.org @Shop:example.org")
	_, same, _ := read(messenger.Login{"userId": "@shop:example.org"})
	need.Equal(t, same, id)
	for address, want := range map[string]string{"http://example.org": "unencrypted", "": "must look like", "ftp://a": "must look like", "@shop:example.org": "must look like"} {
		_, _, err := read(messenger.Login{"homeserver": address, "userId": "@shop:example.org"})
		need.Fails(t, err, want)
	}
	_, _, err = read(messenger.Login{"homeserver": "example.org", "userId": "shop"})
	need.Fails(t, err, "not a Matrix account")
	need.Equal(t, Kind.ValidUser("@ann:example.org"), false, "an account without a key")
}

func TestAgentTextStaysTextAndPingsNobody(t *testing.T) {
	text := render.Markdown("@room **<b>** [a](https://example.org/?a=1&b=2)\n\n```go\nif a < b {\n  x\n}\n```")
	content := gjson.Parse(jsonText(textContent(messenger.Message{Text: text})))
	need.Equal(t, content.Get(`m\.mentions`).Raw, "{}")
	need.Equal(t, content.Get("body").Str, text.Plain)
	need.Has(t, content.Get("formatted_body").Str, "@room <strong>&lt;b&gt;</strong> ", `<a href="https://example.org/?a=1&amp;b=2">`,
		"<pre><code class=\"language-go\">if a &lt; b {\n  x\n}</code></pre>")
}

func TestWhatAMessageSays(t *testing.T) {
	for content, want := range map[string]*messenger.Incoming{
		`{"msgtype":"m.text","body":"> <@bot:a> old\n> text\n\nnew","m.relates_to":{"m.in_reply_to":{"event_id":"$1"}}}`: {Text: "new", ReplyTo: "$1"},
		`{"msgtype":"m.text","body":"> my quote\n\nnew"}`:                                                                {Text: "> my quote\n\nnew"},
		`{"msgtype":"m.text","body":"a","m.relates_to":{"rel_type":"m.thread","event_id":"$1","is_falling_back":true,"m.in_reply_to":{"event_id":"$2"}}}`: {
			Place: messenger.Place{Thread: "$1"}, Text: "a",
		},
		`{"msgtype":"m.image","body":"a.png","file":{},"info":{"size":3}}`:             {Files: []messenger.File{{ID: "{}", Name: "a.png", Size: 3}}},
		`{"msgtype":"m.file","body":"look","filename":"a","url":"mxc://a/b"}`:          {Text: "look", Files: []messenger.File{{Name: "a"}}},
		`{"msgtype":"m.text","body":"* !allow","m.new_content":{"body":"!a"}}`:         nil,
		`{"msgtype":"m.notice","body":"from a bot"}`:                                   nil,
		`{"msgtype":"m.key.verification.request","body":"verify"}`:                     nil,
		`{"msgtype":"m.audio","body":"a.ogg","file":{},"org.matrix.msc3245.voice":{}}`: {Files: []messenger.File{{ID: "{}", Name: "a.ogg", Voice: true}}},
		`[]`: nil,
	} {
		got, ok := incoming(messenger.Place{}, gjson.Parse(content))
		if need.Equal(t, ok, want != nil, content); ok && want != nil {
			need.Equal(t, got, *want)
		}
	}
}

func jsonText(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func serve(t *testing.T, handle http.HandlerFunc) (address string) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAPasswordFollowsNoRedirect(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the password was sent on") })
	home := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	_, _, err := signIn(t.Context(), messenger.Login{"homeserver": home, "userId": "@shop:example.org", "password": "secret"})
	need.Fails(t, err, "307")
}
