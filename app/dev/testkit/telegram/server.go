// Package telegram is a Bot API server on the loopback interface, with the people who use it. It keeps the limits and
// gives the errors of Telegram's documentation and of its open-source server, and shares no code with the channel.
package telegram

import (
	"encoding/json"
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
	BotID    = 7001001
	Username = "shop_bot"
	Secret   = "AAtest-only-0123456789_abcdefghijkl"
	Token    = "7001001:" + Secret
)

// Some people, by their ids.
const (
	Ann      int64 = 4201
	Ben      int64 = 4202
	Stranger int64 = 6660
)

type object = map[string]any

// Fault is an error of the Bot API.
type Fault struct {
	Code        int
	Description string
	RetryAfter  int
	movedTo     int64
}

func bad(description string) *Fault {
	return &Fault{Code: http.StatusBadRequest, Description: "Bad Request: " + description}
}

// Server is the Bot API.
type Server struct {
	*chatapp.Base
	URL string
	// Second is the unit of its rate limits and of retry_after. Set it before the first call.
	Second time.Duration
	// DraftLife is how long a draft shows. NoDrafts makes it a server from before there were any. Set them before the first call.
	DraftLife time.Duration
	NoDrafts  bool

	web *httptest.Server

	changed chan struct{} // closed and replaced when a poll should look again
	updates []object
	nextID  int64 // of an update
	serial  int   // of messages, files and presses
	poller  int   // the latest getUpdates
	held    bool
	chats   map[int64]*room
	files   map[string][]byte
	toasts  map[string]*string // by press; nil until answered
	calls   []Call
	before  func(Call) *Fault
}

// Call is one request from the bot.
type Call struct {
	Method string
	Params map[string]string
	At     time.Time
}

// New starts a server until the test ends.
func New(t testing.TB) *Server {
	s := &Server{
		Base: chatapp.NewBase(t, "Telegram"), Second: time.Second, DraftLife: 30 * time.Second, changed: make(chan struct{}), nextID: 900,
		chats: map[int64]*room{}, files: map[string][]byte{}, toasts: map[string]*string{},
	}
	server := httptest.NewServer(s)
	s.URL, s.web = server.URL, server
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

// Account is the value of "channels" in config.json for this bot, with these people paired.
func (s *Server) Account(agent string, paired ...int64) map[string]any {
	users := object{}
	for _, id := range paired {
		users[strconv.FormatInt(id, 10)] = person(id)["first_name"]
	}
	entry := object{"token": Token, "apiUrl": s.URL, "enabled": true, "users": users}
	return object{"telegram": object{"agents": object{agent: object{"accounts": object{Username: entry}}}}}
}

// Before has a function see each later call first. It may block, or fail the call. Nil removes it.
func (s *Server) Before(see func(Call) *Fault) { s.Locked(func() { s.before = see }) }

// Cut breaks every connection, whatever call is on it.
func (s *Server) Cut() { s.web.CloseClientConnections() }

// Calls lists the calls of some methods or, with none, all.
func (s *Server) Calls(methods ...string) (calls []Call) {
	s.Locked(func() { calls = slices.Clone(s.calls) })
	return slices.DeleteFunc(calls, func(c Call) bool { return len(methods) > 0 && !slices.Contains(methods, c.Method) })
}

// HoldUpdates makes the server forget that the bot has confirmed updates, as if it had died just before. They all
// come again to a bot that asks without an offset.
func (s *Server) HoldUpdates(hold bool) { s.Locked(func() { s.held = hold }) }

// RestartIDs gives the next update a lower id, as may happen after a quiet week.
func (s *Server) RestartIDs() { s.Locked(func() { s.nextID = 10 }) }

// Sync waits until the bot has confirmed every update.
func (s *Server) Sync() {
	s.T.Helper()
	s.Until("the bot has confirmed all updates", func() bool { return len(s.updates) == 0 })
}

// push is called with the lock held.
func (s *Server) push(kind string, content object) {
	s.nextID++
	s.updates = append(s.updates, object{"update_id": s.nextID, kind: content})
	s.wake()
}

func (s *Server) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var result any
	fault := &Fault{Code: http.StatusUnauthorized, Description: "Unauthorized"}
	if id, ok := strings.CutPrefix(r.URL.Path, "/file/bot"+Token+"/documents/"); ok {
		s.download(w, id)
		return
	} else if method, ok := strings.CutPrefix(r.URL.Path, "/bot"+Token+"/"); ok {
		result, fault = s.call(method, r)
	}
	answer := object{"ok": true, "result": result}
	w.Header().Set("Content-Type", "application/json")
	if fault != nil {
		answer = object{"ok": false, "error_code": fault.Code, "description": fault.Description}
		if fault.RetryAfter > 0 {
			answer["parameters"] = object{"retry_after": fault.RetryAfter}
		} else if fault.movedTo != 0 {
			answer["parameters"] = object{"migrate_to_chat_id": fault.movedTo}
		}
		w.WriteHeader(fault.Code)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

// Download is the Method of the Call that stands for a download. It is made when half of the file has been sent.
const Download = "download"

func (s *Server) download(w http.ResponseWriter, id string) {
	var data []byte
	s.Locked(func() { data = s.files[id] })
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data[:len(data)/2])
	_ = http.NewResponseController(w).Flush()
	if s.announce(Call{Method: Download, At: time.Now()}) == nil {
		_, _ = w.Write(data[len(data)/2:])
	}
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

func (s *Server) call(method string, r *http.Request) (any, *Fault) {
	req, fault := readRequest(method, r)
	if injected := s.announce(req.Call); injected != nil {
		return nil, injected
	}
	if fault == nil && method == "getUpdates" {
		return s.getUpdates(r, req)
	}
	s.Lock()
	defer s.Unlock()
	var result any
	if fault == nil {
		result, fault = s.method(req)
	}
	// A bot cannot know of these beforehand.
	unforeseeable := func(text string) bool { return strings.Contains(fault.Description, text) }
	if fault != nil && !slices.ContainsFunc([]string{"not modified", "to edit not found", "query is too old", "unexpected EOF", "was upgraded", "method not found", "IMAGE_PROCESS"}, unforeseeable) {
		s.Broke("%s: %s", method, fault.Description)
	}
	return result, fault
}

func (s *Server) getUpdates(r *http.Request, req request) (any, *Fault) {
	offset := req.number("offset")
	timeout := time.After(time.Duration(min(req.number("timeout"), 50)) * s.Second)
	s.Lock()
	defer s.Unlock()
	s.poller++
	s.wake()
	for me, over := s.poller, false; ; {
		if s.poller != me {
			return nil, &Fault{Code: http.StatusConflict, Description: "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"}
		}
		fresh := slices.DeleteFunc(slices.Clone(s.updates), func(u object) bool { return u["update_id"].(int64) < offset })
		if !s.held {
			s.updates = slices.Clone(fresh)
		}
		if len(fresh) > 0 || over {
			return append([]object{}, fresh[:min(len(fresh), 100)]...), nil
		}
		changed := s.changed
		s.Unlock()
		select {
		case <-changed:
		case <-timeout:
			over = true
		case <-r.Context().Done():
			over = true
		}
		s.Lock()
	}
}
