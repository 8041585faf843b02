package web

// Signing in takes three steps, and the API needs what the last two leave behind:
//
//  1. A token link, good for one visit, comes from the tray or the console.
//  2. The visit sets an HttpOnly cookie that names a session, and redirects with a one-time pairing code.
//  3. The page's script trades the code for the session's key, which it keeps in local storage.
//
// Browsers send a cookie to every port of a host, but keep local storage to one port. So another local server
// that receives the cookie still lacks the key. Both are signed with a secret on disk, and outlive a restart.
//
// While we are not serving, anyone can listen on our port, so the key is never sent back. The page has us sign a
// challenge with it, and then signs the server's run id to make the pass that its requests carry. Both signatures
// cover the address, so they cannot be relayed from an app that had to take another port.
// Nor may an open tab fetch anything else or follow a redirect: the browser would cache a stranger's answer, and run
// it as one of our scripts later. So the images are part of the page.

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"linco-tray/bridge/safefile"
	"linco-tray/icons"
)

const (
	ticketLife  = 10 * time.Minute
	sessionLife = 30 * 24 * time.Hour // since it was last used
	secretBytes = 32
	passHeader  = "X-Page-Pass"
)

type secret []byte

func loadSecret(path string) (secret, error) {
	saved, err := os.ReadFile(path)
	if err == nil && len(saved) == secretBytes {
		return saved, nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	fresh := make(secret, secretBytes)
	rand.Read(fresh)
	return fresh, safefile.WriteFile(path, fresh)
}

func (s secret) sign(words ...string) string {
	mac := hmac.New(sha256.New, s)
	mac.Write([]byte(strings.Join(words, ".")))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s secret) signed(signature string, words ...string) bool {
	return hmac.Equal([]byte(signature), []byte(s.sign(words...)))
}

// key is a session's. It signs as the text that the page stores.
func (s secret) key(session string) secret { return secret(s.sign("key", session)) }

// cookieName differs between homes, so that two apps on one computer do not sign each other out.
func (s secret) cookieName() string { return "linco-" + s.sign("name")[:8] }

func (s secret) cookie(session string, now time.Time) *http.Cookie {
	expiry := strconv.FormatInt(now.Add(sessionLife).Unix(), 10)
	return &http.Cookie{
		Name: s.cookieName(), Value: session + "." + expiry + "." + s.sign("cookie", session, expiry),
		Path: "/", MaxAge: int(sessionLife.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
	}
}

// session returns the session that the request's cookie names, or "".
func (s secret) session(r *http.Request) string {
	for _, cookie := range r.CookiesNamed(s.cookieName()) {
		session, rest, _ := strings.Cut(cookie.Value, ".")
		expiry, signature, _ := strings.Cut(rest, ".")
		until, _ := strconv.ParseInt(expiry, 10, 64)
		if s.signed(signature, "cookie", session, expiry) && time.Now().Unix() < until {
			return session
		}
	}
	return ""
}

type purpose int

const (
	forLink purpose = iota
	forPairing
	forDownload
)

// tickets are random codes that each work once, for one purpose, for a short while.
type tickets struct {
	mu   sync.Mutex
	open map[string]ticket
}

type ticket struct {
	purpose purpose
	value   string
	expiry  time.Time
}

func (ts *tickets) issue(p purpose, value string) (code string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.open == nil {
		ts.open = map[string]ticket{}
	}
	now := time.Now().Round(0) // by the wall clock, which also runs while the computer sleeps
	maps.DeleteFunc(ts.open, func(_ string, t ticket) bool { return now.After(t.expiry) })
	code = rand.Text()
	ts.open[code] = ticket{p, value, now.Add(ticketLife)}
	return code
}

func (ts *tickets) redeem(p purpose, code string) (value string, ok bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t, ok := ts.open[code]
	if !ok || t.purpose != p || time.Now().After(t.expiry) {
		return "", false
	}
	delete(ts.open, code)
	return t.value, true
}

// guard refuses what does not come from our own origin, and sets the headers of every response.
func (st *site) guard(next http.Handler) http.Handler {
	port := ":" + strconv.Itoa(int(st.address.Port()))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; "+
			"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'")
		h.Set("Cache-Control", "no-store")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin") // with no-referrer, a browser may send "Origin: null" to us too
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-DNS-Prefetch-Control", "off")

		origin := r.Header.Get("Origin")
		mustNameOrigin := r.Method != http.MethodGet && r.Method != http.MethodHead || websocket.IsWebSocketUpgrade(r)
		switch {
		case r.Host != st.address.String() && r.Host != "localhost"+port:
			http.Error(w, "This page answers only at "+st.root(), http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || mustNameOrigin):
			http.Error(w, "Only the page itself may send this.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// home serves the page, which holds nothing private. Where nobody is signed in, it says how to sign in.
func (st *site) home(w http.ResponseWriter, r *http.Request) {
	session := st.secret.session(r)
	if query := r.URL.Query(); query.Has("token") && r.Method == http.MethodGet {
		if st.fromAnotherUser(r) {
			http.Error(w, "This link works only for the user who runs linco-tray. Open it in a browser, or through an SSH tunnel, of that user's.", http.StatusForbidden)
			return
		}
		next := "/?used"
		if _, ok := st.tickets.redeem(forLink, query.Get("token")); ok {
			if session == "" { // otherwise keep it, for the sake of the other tabs
				session = rand.Text()
			}
			http.SetCookie(w, st.secret.cookie(session, time.Now()))
			next = "/?pair=" + st.tickets.issue(forPairing, session)
		}
		http.Redirect(w, r, next, http.StatusSeeOther) // the browser carries the fragment over
		return
	}
	html, _ := static.ReadFile("static/index.html")
	icon := "data:image/png;base64," + base64.StdEncoding.EncodeToString(icons.App())
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if session == "" {
		w.WriteHeader(http.StatusUnauthorized)
	}
	_, _ = w.Write(bytes.ReplaceAll(html, []byte("APP_ICON"), []byte(icon)))
}

func (st *site) pair(r *http.Request, in struct{ Code string }) (any, error) {
	session, ok := st.tickets.redeem(forPairing, in.Code)
	if !ok || session != st.secret.session(r) {
		return nil, errors.New("This link was already used, or is too old.")
	}
	return string(st.secret.key(session)), nil
}

// prove answers a page's challenge. Without a session the proof is wrong, and the page knows that it is signed out.
func (st *site) prove(r *http.Request, in struct{ Challenge string }) (any, error) {
	if st.fromAnotherUser(r) { // who may have taken a key, but can make no pass without the run id
		return nil, errors.New("This page is only for the user who runs linco-tray.")
	}
	return map[string]string{"proof": st.secret.key(st.secret.session(r)).sign("app", r.Host, in.Challenge), "runID": st.runID}, nil
}

// signedIn lets through only requests with both the cookie and its pass.
func (st *site) signedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pass := r.Header.Get(passHeader)
		if offered := websocket.Subprotocols(r); len(offered) == 2 { // the only header that a script can set on a WebSocket
			pass = offered[1]
		}
		session := st.secret.session(r)
		if session == "" || !st.secret.key(session).signed(pass, "page", r.Host, st.runID) {
			http.Error(w, "This browser is not signed in. Choose Open test page in the tray.", http.StatusUnauthorized)
			return
		}
		http.SetCookie(w, st.secret.cookie(session, time.Now()))
		next.ServeHTTP(w, r)
	})
}
