// Package slack is a Slack workspace on the loopback interface: the Web API, Socket Mode, and the people who use it.
// It keeps the limits and gives the errors of Slack's documentation, and shares no code with the channel or its library.
package slack

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/chatapp"
)

// The one app that the server knows.
const (
	AppID    = "A07SHOP"
	BotUser  = "U07BOT"
	BotName  = "shopbot"
	Secret   = "test-only-0123456789"
	BotToken = "xoxb-" + Secret
	AppToken = "xapp-1-" + AppID + "-" + Secret
)

// Some people, by their ids.
const (
	Ann      = "U01ANN"
	Ben      = "U02BEN"
	Stranger = "U66STRANGER"
)

type object = map[string]any

// Fault is an error: one of Slack's by its Code, or else an HTTP Status.
type Fault struct {
	Code               string
	Status, RetryAfter int
}

// Call is one request from the bot.
type Call struct {
	Method string
	Params url.Values
}

// Server is Slack.
type Server struct {
	*chatapp.Base
	URL string // of the Web API
	// Second is the unit of its rate limits and of Retry-After, and Page the most items in a page. Set them before the first call.
	Second time.Duration
	Page   int

	web *httptest.Server

	scopes   []string
	clock    time.Time // of the latest stamp
	serial   int
	channels map[string]*channel
	files    map[string]*File
	links    []*link
	tickets  map[string]bool
	unacked  map[string]bool // envelopes
	recent   map[string][]time.Time
	calls    []Call
	before   func(Call) *Fault
}

// New starts a server until the test ends. The app has the scopes that any method needs, until Grant.
func New(t testing.TB) *Server {
	s := &Server{
		Base: chatapp.NewBase(t, "Slack"), Second: time.Second, Page: 1000, channels: map[string]*channel{}, files: map[string]*File{},
		tickets: map[string]bool{}, unacked: map[string]bool{}, recent: map[string][]time.Time{},
		scopes: strings.Fields("chat:write files:read files:write users:read im:write im:history " +
			"channels:read channels:history groups:read groups:history mpim:read mpim:history"),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveCall)
	mux.HandleFunc("GET /link", s.serveLink)
	mux.HandleFunc("POST /upload/{id}", s.serveUpload)
	mux.HandleFunc("GET /files/{id}", s.serveFile)
	s.web = httptest.NewServer(mux)
	s.URL = s.web.URL + "/api"
	t.Cleanup(func() {
		s.Cut()
		s.web.Close()
	})
	return s
}

// Account is the value of "channels" in config.json for this bot, with these people paired.
func (s *Server) Account(agent string, paired ...string) map[string]any {
	users := object{}
	for _, id := range paired {
		users[id] = nameOf(id)
	}
	entry := object{"botToken": BotToken, "appToken": AppToken, "apiUrl": s.URL, "enabled": true, "users": users}
	return object{"slack": object{"agents": object{agent: object{"accounts": object{BotName: entry}}}}}
}

func nameOf(user string) string { return user[3:4] + strings.ToLower(user[4:]) }

func (s *Server) newID(prefix string) string {
	s.serial++
	return prefix + strconv.Itoa(s.serial)
}

// Grant replaces the bot's scopes.
func (s *Server) Grant(scopes ...string) { s.Locked(func() { s.scopes = scopes }) }

// Before has a function see each later call first. It may block, or fail the call. Nil removes it.
func (s *Server) Before(see func(Call) *Fault) { s.Locked(func() { s.before = see }) }

// Calls lists the calls of a method.
func (s *Server) Calls(method string) (calls []Call) {
	s.Locked(func() { calls = slices.Clone(s.calls) })
	return slices.DeleteFunc(calls, func(c Call) bool { return c.Method != method })
}

// announce records a call, and returns the fault that a test has for it.
func (s *Server) announce(c Call) *Fault {
	var before func(Call) *Fault
	s.Locked(func() { before, s.calls = s.before, append(s.calls, c) })
	if before == nil {
		return nil
	}
	return before(c)
}

func (s *Server) serveCall(w http.ResponseWriter, r *http.Request) {
	if r.ParseForm() != nil { // the link was cut
		return
	}
	call, token := Call{r.PathValue("method"), r.Form}, r.PostForm.Get("token")
	if bearer, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		token = bearer
	}
	var answer object
	fault := s.announce(call)
	s.Locked(func() {
		if w.Header().Set("X-OAuth-Scopes", strings.Join(s.scopes, ",")); fault == nil {
			answer, fault = s.call(call, token)
		}
	})
	switch {
	case fault == nil:
		answer["ok"] = true
	case fault.RetryAfter > 0:
		w.Header().Set("Retry-After", strconv.Itoa(fault.RetryAfter))
		w.WriteHeader(http.StatusTooManyRequests)
		answer = object{"ok": false, "error": "ratelimited"}
	case fault.Code == "":
		http.Error(w, "<html>Something went wrong</html>", fault.Status)
		return
	default: // with status 200
		answer = object{"ok": false, "error": fault.Code}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *Server) call(c Call, token string) (object, *Fault) {
	m, known := methods[c.Method]
	switch {
	case !known:
		s.Broke("there is no method %s", c.Method)
		return nil, &Fault{Code: "unknown_method"}
	case token != BotToken && token != AppToken:
		return nil, &Fault{Code: "invalid_auth"}
	case (token == AppToken) != (c.Method == "apps.connections.open"):
		return nil, &Fault{Code: "not_allowed_token_type"}
	case m.scope != "" && !slices.Contains(s.scopes, m.scope):
		return nil, &Fault{Code: "missing_scope"}
	}
	bucket, calls, window := c.Method, m.perMinute, 60*s.Second
	if c.Method == "chat.postMessage" { // one a second in a channel, with short bursts
		bucket, calls, window = c.Params.Get("channel"), 15, 10*s.Second
	}
	recent := slices.DeleteFunc(s.recent[bucket], func(at time.Time) bool { return time.Since(at) >= window })
	if s.recent[bucket] = recent; len(recent) >= calls {
		if c.Method == "chat.postMessage" { // the others count across chats, which a chat cannot foresee
			s.Broke("%s: ratelimited", c.Method)
		}
		return nil, &Fault{RetryAfter: int((window-time.Since(recent[0]))/s.Second) + 1}
	}
	s.recent[bucket] = append(recent, time.Now())
	answer, problem := m.serve(s, c.Params)
	if problem == "" {
		return answer, nil
	}
	code, _, _ := strings.Cut(problem, ":")
	if !strings.HasSuffix(code, "_not_found") { // which a bot cannot know beforehand
		s.Broke("%s: %s", c.Method, problem)
	}
	return nil, &Fault{Code: code}
}
