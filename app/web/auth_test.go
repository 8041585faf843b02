package web

import (
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
)

type headers map[string]string

// send makes a request as the page does, but for the given headers. An empty one is left out.
func (r *rig) send(method, path, body string, all ...headers) (status int, h http.Header, text string) {
	r.t.Helper()
	origin := strings.TrimSuffix(r.server.Address(), "/")
	req, err := http.NewRequest(method, origin+path, strings.NewReader(body))
	need.Must(r.t, err)
	req.Close = true
	req.Header.Set("Origin", origin)
	for _, some := range all {
		for name, value := range some {
			if req.Header.Set(name, value); value == "" {
				req.Header.Del(name)
			}
		}
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultTransport.RoundTrip(req)
	need.Must(r.t, err)
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return resp.StatusCode, resp.Header, ""
	}
	content, err := io.ReadAll(resp.Body)
	need.Must(r.t, err)
	return resp.StatusCode, resp.Header, string(content)
}

// visit opens a token link, and returns the cookie and the pairing code that it gives.
func (r *rig) visit(link string) (cookie, code string) {
	_, h, _ := r.send("GET", "/"+strings.TrimPrefix(link, r.server.Address()), "")
	next, _ := url.Parse(h.Get("Location"))
	cookie, _, _ = strings.Cut(h.Get("Set-Cookie"), ";")
	return cookie, next.Query().Get("pair")
}

func (r *rig) pair() (cookie string, key secret) {
	cookie, code := r.visit(r.server.URL(""))
	_, _, body := r.send("POST", "/pair", `{"code":"`+code+`"}`, headers{"Cookie": cookie})
	var text string
	need.Must(r.t, json.Unmarshal([]byte(body), &text))
	return cookie, secret(text)
}

func (r *rig) signIn() headers {
	cookie, key := r.pair()
	st := r.server.current()
	return headers{"Cookie": cookie, passHeader: key.sign("page", st.address.String(), st.runID)}
}

func TestAPassHoldsForOneRunAtOneAddress(t *testing.T) {
	r := newRig(t, nil)
	cookie, key := r.pair()
	hello := func(pass string) int {
		status, _, _ := r.send("POST", "/api/hello", "{}", headers{"Cookie": cookie, passHeader: pass})
		return status
	}
	st := r.server.current()
	pass := key.sign("page", st.address.String(), st.runID)
	need.Equal(t, hello(pass), 200)
	need.Equal(t, hello(string(key)), 401)
	need.Equal(t, hello(key.sign("page", "127.0.0.1:1", st.runID)), 401)

	// The app must not make the pass for whoever has the cookie.
	_, _, body := r.send("POST", "/prove", `{"challenge":"`+st.runID+`"}`, headers{"Cookie": cookie})
	var answer struct{ Proof string }
	need.Must(t, json.Unmarshal([]byte(body), &answer))
	need.Equal(t, answer.Proof, key.sign("app", st.address.String(), st.runID))
	need.Equal(t, hello(answer.Proof), 401)

	r.server.Stop()
	need.Must(t, r.server.Start("127.0.0.1", int(st.address.Port())))
	need.Equal(t, hello(pass), 401)
}

// ask opens a request, and returns its id and its coming answer.
func (r *rig) ask(request approval.Request) (string, <-chan approval.Answer) {
	before := len(r.Snapshot().Requests)
	answer := make(chan approval.Answer, 1)
	go func() { answer <- r.Ask(r.t.Context(), request) }()
	need.Until(r.t, "the request is open", func() bool { return len(r.Snapshot().Requests) > before })
	return r.Snapshot().Requests[before].ID, answer
}

func TestOnlyTheSignedInPageCanApprove(t *testing.T) {
	r := newRig(t, nil)
	page, other, stranger := r.signIn(), r.signIn(), newRig(t, nil).signIn()
	id, answer := r.ask(approval.Request{Kind: approval.Permission, Tool: "Bash", Command: "true"})
	st := r.server.current()
	session := strings.Split(strings.SplitN(page["Cookie"], "=", 2)[1], ".")[0]
	old := st.secret.cookie(session, time.Now().Add(-sessionLife-time.Minute))
	foreign := "a.example:" + strconv.Itoa(r.port())

	for name, change := range map[string]headers{
		"nothing":                {"Cookie": "", passHeader: ""},
		"the cookie alone":       {passHeader: ""},
		"the pass alone":         {"Cookie": ""},
		"the cookie's signature": {passHeader: page["Cookie"][strings.LastIndex(page["Cookie"], ".")+1:]},
		"another session's pass": {passHeader: other[passHeader]},
		"another home's sign-in": stranger,
		"an altered cookie":      {"Cookie": strings.Replace(page["Cookie"], ".", ".9", 1)},
		"an expired cookie":      {"Cookie": old.Name + "=" + old.Value},
		"no origin":              {"Origin": ""},
		"a null origin":          {"Origin": "null"},
		"another port's origin":  {"Origin": "http://127.0.0.1:1"},
		"a rebound name":         {"Host": foreign, "Origin": "http://" + foreign},
	} {
		if status, _, _ := r.send("POST", "/api/requests/"+id, `{"verdict":"allow"}`, page, change); status != 401 && status != 403 {
			t.Errorf("an answer with %s: status %d", name, status)
		}
		if status := r.upgrade(page, change); status != 401 && status != 403 {
			t.Errorf("the feed with %s: status %d", name, status)
		}
	}
	for _, body := range []string{``, `{}`, `true`, `{"verdict":true}`, `{"verdict":"yes"}`, `{"verdict":"expired"}`, `{"approved":"true"}`} {
		if status, _, _ := r.send("POST", "/api/requests/"+id, body, page); status != http.StatusBadRequest {
			t.Errorf("the answer %q: status %d", body, status)
		}
	}
	if len(r.Snapshot().Requests) != 1 {
		t.Fatal("a refused answer settled the request")
	}

	if status := r.upgrade(page); status != http.StatusSwitchingProtocols {
		t.Errorf("the feed: status %d", status)
	}
	r.send("POST", "/api/requests/"+id, `{"verdict":"allow","origin":{"via":"menu"}}`, page)
	if a := <-answer; !a.Allowed() || a.Origin != here() {
		t.Errorf("answer = %+v", a)
	}
}

func (r *rig) upgrade(all ...headers) int {
	all = append(all, headers{"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="})
	status, _, _ := r.send("GET", "/api/feed", "", all...)
	return status
}

func TestALinkWorksOnceAndIsNeverLogged(t *testing.T) {
	r := newRig(t, nil)
	link := r.server.URL("")
	cookie, code := r.visit(link)
	if again, _ := r.visit(link); cookie == "" || again != "" {
		t.Errorf("cookies %q, then %q", cookie, again)
	}
	if asLink, _ := r.visit(r.server.Address() + "?token=" + code); asLink != "" {
		t.Error("a pairing code worked as a link")
	}
	for _, want := range []int{200, 400} {
		if status, _, _ := r.send("POST", "/pair", `{"code":"`+code+`"}`, headers{"Cookie": cookie}); status != want {
			t.Errorf("pairing: status %d, want %d", status, want)
		}
	}
	if status, h, _ := r.send("GET", "/", ""); status != 401 || !strings.HasPrefix(h.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("without a token: status %d, headers %v", status, h)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, private := range []string{link[strings.Index(link, "=")+1:], code, cookie} {
		if strings.Contains(r.log.String(), private) {
			t.Errorf("the log holds %q", private)
		}
	}
	if info, err := os.Stat(r.server.backend.KeyFile()); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("key file: %v, %v", info, err)
	}
}

func TestTicketsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ts tickets
		early, late := ts.issue(forLink, ""), ts.issue(forLink, "")
		time.Sleep(ticketLife - time.Second)
		_, inTime := ts.redeem(forLink, early)
		time.Sleep(2 * time.Second)
		if _, tooLate := ts.redeem(forLink, late); !inTime || tooLate {
			t.Errorf("in time: %v, too late: %v", inTime, tooLate)
		}
	})
}

func TestServesOnLoopbackAndOnAFreePort(t *testing.T) {
	first, second := newRig(t, nil), newRig(t, nil)
	second.server.Stop()
	if s := second.server; s.Serving() || s.Address() != "" || s.URL("") != "" {
		t.Error("a stopped server has an address")
	}
	need.Must(t, second.server.Start("0.0.0.0", first.port()))
	if address := second.server.Address(); !strings.HasPrefix(address, "http://127.0.0.1:") || address == first.server.Address() {
		t.Errorf("address = %s", address)
	}
}

func TestADownloadWorksOnceAndCannotRunOnOurOrigin(t *testing.T) {
	r := newRig(t, nil)
	chat, err := r.server.chats.Create("demo")
	need.Must(t, err)
	const html = "<script>alert(1)</script>"
	path := filepath.Join(t.TempDir(), "file")
	need.Must(t, os.WriteFile(path, []byte(html), 0o600))
	content, err := os.Open(path)
	need.Must(t, err)
	file := event.File{Reference: event.Reference{Name: "a\"\r\n.html"}, MIME: "text/html", Size: int64(len(html)), Content: content}
	r.server.chats.Open(channel.Turn{Chat: chat.Address(), ID: "get"}).Send(file)
	id := r.server.chats.Changes(chat.Key, 0).Turns[0].Parts[0].ID

	if status, _, _ := r.send("GET", "/download/"+id, ""); status != http.StatusGone {
		t.Errorf("without a ticket: status %d", status)
	}
	_, _, offer := r.send("POST", "/api/files/"+id, "{}", r.signIn())
	address := strings.Trim(offer, "\"\n")
	_, h, body := r.send("GET", address, "")
	disposition, params, _ := mime.ParseMediaType(h.Get("Content-Disposition"))
	if body != html || disposition != "attachment" || params["filename"] != file.Name || h.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("body %q, headers %v", body, h)
	}
	if status, _, _ := r.send("GET", address, ""); status != http.StatusGone {
		t.Errorf("a second time: status %d", status)
	}
}

func TestAMessageThatIsCutShortDoesNotRun(t *testing.T) {
	r := newRig(t, nil)
	page := r.signIn()
	chat, err := r.server.chats.Create("demo")
	need.Must(t, err)
	need.Until(t, "the channel runs", func() bool { return r.server.chats.Limits().Count > 0 })
	form := "--b\r\nContent-Disposition: form-data; name=file; filename=a.txt\r\n\r\ncontent\r\n" +
		"--b\r\nContent-Disposition: form-data; name=text\r\n\r\nhello\r\n--b--"
	post := func(body string) int {
		status, _, _ := r.send("POST", "/api/chats/"+chat.Key+"/messages?id="+uuid.NewString(), body, page, headers{"Content-Type": "multipart/form-data; boundary=b"})
		return status
	}
	for end := range len(form) - len("--") {
		if status := post(form[:end]); status != http.StatusBadRequest {
			t.Errorf("cut at %q: status %d", form[max(0, end-12):end], status)
		}
	}
	if left, _ := os.ReadDir(r.home + "/spool"); len(left) > 0 {
		t.Errorf("the spool holds %v", left)
	}
	if status := post(form); status != http.StatusOK {
		t.Errorf("the whole message: status %d", status)
	}
}
