// Package discord is Discord's HTTP API and gateway on loopback, with the limits and errors that its documentation
// gives, and the people who use it. It shares no code with the adapter.
package discord

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/chatapp"
)

// The one bot that the server knows.
const (
	BotID    = "100000000000000001"
	Username = "shop_bot"
	Secret   = "test-only-0123456789_abcdefghijkl"
	Token    = "MTAwMDAwMDAwMDAwMDAwMDAx.testXX." + Secret
)

// Some people, by their ids.
const (
	Ann      = "4201"
	Ben      = "4202"
	Stranger = "6660"
)

// Some permissions, and the flags of an application that has turned on a privileged intent.
const (
	Administrator int64 = 1 << 3
	View          int64 = 1 << 10
	Send          int64 = 1 << 11
	Usual               = View | Send | 1<<15 | 1<<16 | 1<<38

	MembersIntent = 1 << 15
	ContentIntent = 1 << 19
)

type object = map[string]any

// Fault is an error of the HTTP API.
type Fault struct {
	Status, Code int
	Message      string
	RetryAfter   float64
}

func invalid(what string) *Fault {
	return &Fault{Status: http.StatusBadRequest, Code: 50035, Message: "Invalid Form Body: " + what}
}

// Settings are those of the bot's application.
type Settings struct {
	Flags    int
	Endpoint string // that takes its interactions
	Logins   int    // that are left today
	Revoked  bool   // its token
}

// Server is Discord.
type Server struct {
	*chatapp.Base
	URL string
	// Second is the unit of rate limits and heartbeats. Set it before the first call.
	Second time.Duration

	settings Settings
	lastID   uint64
	rooms    map[string]*room
	guilds   []*guild
	files    map[string][]byte
	presses  map[string]*press // by token
	buckets  map[string]*bucket
	gateway  gateway
	calls    []string
	before   func(call string) *Fault
}

// New starts a server until the test ends.
func New(t testing.TB) *Server {
	s := &Server{
		Base: chatapp.NewBase(t, "Discord"), Second: time.Second, settings: Settings{Flags: MembersIntent | ContentIntent, Logins: 1000},
		rooms: map[string]*room{}, files: map[string][]byte{}, presses: map[string]*press{}, buckets: map[string]*bucket{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/gateway/", s.serveGateway)
	mux.HandleFunc("/resume/", s.serveGateway)
	mux.HandleFunc("/cdn/{id}", s.serveFile)
	for pattern, handle := range s.routes() {
		mux.HandleFunc(strings.Replace(pattern, " ", " /api/v10", 1), func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, pattern, handle) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.Locked(func() { s.Broke("there is no %s %s", r.Method, r.URL.Path) })
		http.NotFound(w, r)
	})
	server := httptest.NewServer(mux)
	s.URL = server.URL + "/api"
	t.Cleanup(func() {
		s.Drop(0)
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

// Fence starts a proxy that lets nothing through, and returns its address for HTTPS_PROXY. It tells of each host that
// is asked for, so that a program that falls back to Discord's real addresses is both stopped and noticed.
func Fence(asked func(host string)) (address string, stop func()) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked(r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	return proxy.URL, proxy.Close
}

// Env has the variables that put a program behind a Fence until the test ends.
func (s *Server) Env() []string {
	address, stop := Fence(func(host string) {
		if strings.Contains(host, "discord") {
			s.T.Errorf("the program tried to reach %s", host)
		}
	})
	s.T.Cleanup(stop)
	return []string{"HTTPS_PROXY=" + address, "NO_PROXY=127.0.0.1,localhost"}
}

// Account is the bot's entry for the channels of config.json.
func (s *Server) Account(agent string, paired ...string) map[string]any {
	users := object{}
	for _, id := range paired {
		users[id] = person(id)["global_name"]
	}
	entry := object{"token": Token, "apiUrl": s.URL, "enabled": true, "users": users}
	return object{"discord": object{"agents": object{agent: object{"accounts": object{Username: entry}}}}}
}

// Set changes the application's settings.
func (s *Server) Set(change func(*Settings)) { s.Locked(func() { change(&s.settings) }) }

// Before lets a test fail a call, which it gets as a method and a path.
func (s *Server) Before(hook func(call string) *Fault) { s.Locked(func() { s.before = hook }) }

// Calls counts the calls whose method and path hold a text. Logins count as "identify" and "resumed".
func (s *Server) Calls(text string) (n int) {
	s.Locked(func() {
		n = len(slices.DeleteFunc(slices.Clone(s.calls), func(call string) bool { return !strings.Contains(call, text) }))
	})
	return n
}

// newID makes an id of something that was made some time ago.
func (s *Server) newID(age time.Duration) string {
	s.lastID++
	return strconv.FormatUint(uint64(time.Now().Add(-age).UnixMilli()-1420070400000)<<22|s.lastID%(1<<22), 10)
}

func number(id string) uint64 {
	n, _ := strconv.ParseUint(id, 10, 64)
	return n
}

type bucket struct {
	used  int
	reset time.Time
}

// limit allows five calls of a kind in five seconds for each channel or server, and says so in the headers.
func (s *Server) limit(key string, header http.Header) *Fault {
	const calls = 5
	b := s.buckets[key]
	if b == nil || time.Now().After(b.reset) {
		b = &bucket{reset: time.Now().Add(calls * s.Second)}
		s.buckets[key] = b
	}
	b.used++
	left := float64(time.Until(b.reset))/float64(s.Second) + 0.001
	header.Set("X-RateLimit-Remaining", strconv.Itoa(max(calls-b.used, 0)))
	header.Set("X-RateLimit-Reset-After", fmt.Sprintf("%.3f", left))
	if b.used > calls {
		s.calls = append(s.calls, "limited")
		return &Fault{Status: http.StatusTooManyRequests, Message: "You are being rate limited.", RetryAfter: left}
	}
	return nil
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, pattern string, handle handler) {
	name := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/api/v10")
	c, fault := readCall(r)
	if c == nil { // the bot went away in the middle
		return
	}
	if injected := s.hook(name); injected != nil {
		answer(w, nil, injected)
		return
	}
	s.Lock()
	defer s.Unlock()
	var result any
	switch {
	case fault != nil:
	case !strings.HasPrefix(r.UserAgent(), "DiscordBot ("):
		fault = invalid("the user agent")
	case r.PathValue("token") == "" && (r.Header.Get("Authorization") != "Bot "+Token || s.settings.Revoked):
		fault = &Fault{Status: http.StatusUnauthorized, Message: "401: Unauthorized"}
	default:
		if id := r.PathValue("channel") + r.PathValue("guild"); id != "" {
			fault = s.limit(pattern+id, w.Header())
		}
		if fault == nil {
			fault = s.find(c)
		}
		if fault == nil {
			result, fault = handle(c)
		}
	}
	if fault != nil && (fault.Code == 50035 || fault.Code == 50006 || fault.Code == 40005) {
		s.Broke("%s: %s", name, fault.Message)
	}
	answer(w, result, fault)
}

func (s *Server) hook(call string) *Fault {
	var hook func(string) *Fault
	s.Locked(func() { s.calls, hook = append(s.calls, call), s.before })
	if hook == nil {
		return nil
	}
	return hook(call)
}

func answer(w http.ResponseWriter, result any, fault *Fault) {
	w.Header().Set("Content-Type", "application/json")
	switch {
	case fault != nil:
		w.WriteHeader(fault.Status)
		result = object{"code": fault.Code, "message": fault.Message, "retry_after": fault.RetryAfter}
	case result == nil:
		w.WriteHeader(http.StatusNoContent)
		return
	}
	_ = json.NewEncoder(w).Encode(result)
}

// serveFile takes only an address from the HTTP API, as if those from the gateway had expired.
func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	if fault := s.hook("GET /cdn"); fault != nil {
		answer(w, nil, fault)
		return
	}
	var data []byte
	s.Locked(func() {
		if data = s.files[r.PathValue("id")]; r.Header.Get("Authorization") != "" {
			s.Broke("the token was sent to the file server")
		}
	})
	if data == nil || r.URL.Query().Get("ex") != "fresh" {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(data)
}
