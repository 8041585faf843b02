// Package model is a scripted language model on loopback, for running real agents in tests.
//
// A script is a list of steps under a marker, a plain word that the test puts in its prompt. The server keeps no
// position: it finds the conversation's last marker and counts the model's responses since then. So retries,
// side requests and many chats at once do not disturb a script. Past its end, the model says Finished.
//
// To add a wire format, write its file and add it to formats.
package model

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode"
)

// What the model says and reports when no script decides.
const (
	Unscripted   = "Nothing is scripted."
	Finished     = "Finished."
	FailureText  = "scripted failure"
	InputTokens  = 100
	OutputTokens = 20
)

// format is one provider's way of asking and answering.
type format interface {
	// serves reports whether the URL path is this format's.
	serves(path string) bool
	// parse fills in Model, Messages and Tools from Path and Body.
	parse(r *Request)
	// reply writes the step, whose Status is not set.
	reply(ctx context.Context, w http.ResponseWriter, r Request, s Step)
}

func formats() []format {
	return []format{
		anthropic{},
		responses{},
		completions{},
		gemini{},
	}
}

// Request is one request that the model received.
type Request struct {
	Path   string
	Header http.Header
	Body   string

	Model    string
	Messages []Message
	Tools    []string // the names of the tools on offer; a request with none is a side job, and gets no script

	Marker string // the script that answered, if any
	Step   int    // and which of its steps, from 0
	serial int64
}

// Message is one entry of the conversation. Neighbouring entries of the assistant count as one response.
type Message struct {
	Role string // "user" for what a person typed, "assistant", or anything else, such as "tool"
	Text string
}

// Server is the model.
type Server struct {
	URL string // such as http://127.0.0.1:1234, with no path

	http   *httptest.Server
	serial atomic.Int64

	mu       sync.Mutex
	scripts  map[string][]Step
	requests []Request
}

// New starts a model. Close it when done.
func New() *Server {
	s := &Server{scripts: map[string][]Step{}}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	return s
}

// Start starts a model that ends with the test.
func Start(t testing.TB) *Server {
	s := New()
	t.Cleanup(s.Close)
	return s
}

// Close stops the server, cutting off responses that are held.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// On sets the script for a marker: letters and digits that the agent's own prompts do not use as a word.
func (s *Server) On(marker string, steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[marker] = steps
}

// Script sets a script under a new marker and returns the marker, which will do as a whole prompt.
func (s *Server) Script(steps ...Step) string {
	marker := fmt.Sprintf("scene%dx", s.serial.Add(1))
	s.On(marker, steps...)
	return marker
}

// Requests returns the requests that the marker's script answered, in order. For "" it returns all requests.
func (s *Server) Requests(marker string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return marker != "" && r.Marker != marker })
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	all := formats()
	i := slices.IndexFunc(all, func(f format) bool { return f.serves(r.URL.Path) })
	body, err := io.ReadAll(r.Body)
	if i < 0 || err != nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	req := Request{Path: r.URL.Path, Header: r.Header, Body: string(body), serial: s.serial.Add(1)}
	all[i].parse(&req)
	step := s.choose(&req)
	if !step.LimitResets.IsZero() {
		writeLimit(w, step.LimitResets.Unix())
		return
	}
	if step.Status != 0 {
		// Every provider's client finds the message in this shape.
		writeJSON(w, step.Status, object{"type": "error", "error": object{"type": "api_error", "code": step.Status, "message": FailureText}})
		return
	}
	if step.InputTokens == 0 {
		step.InputTokens = InputTokens
	}
	step.Calls = slices.Clone(step.Calls)
	for i := range step.Calls {
		step.Calls[i].ID = fmt.Sprintf("call_%d_%d", req.serial, i)
	}
	all[i].reply(r.Context(), w, req, step)
}

// choose records the request and returns the step that answers it.
func (s *Server) choose(r *Request) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(r.Tools) > 0 {
		r.Marker, r.Step = s.position(r.Messages)
	}
	s.requests = append(s.requests, *r)
	switch steps := s.scripts[r.Marker]; {
	case r.Marker == "":
		return Say(Unscripted)
	case r.Step >= len(steps):
		return Say(Finished)
	default:
		return steps[r.Step]
	}
}

func (s *Server) position(messages []Message) (marker string, responses int) {
	for i, m := range slices.Backward(messages) {
		if m.Role == "assistant" && (i == 0 || messages[i-1].Role != "assistant") {
			responses++
		}
		if m.Role != "user" {
			continue
		}
		words := strings.FieldsFunc(m.Text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		for _, word := range slices.Backward(words) {
			if _, ok := s.scripts[word]; ok {
				return word, responses
			}
		}
	}
	return "", 0
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, marshal(v))
}

func writeLimit(w http.ResponseWriter, resets int64) {
	for name, value := range (object{
		"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-representative-claim": "five_hour",
		"anthropic-ratelimit-unified-reset": resets, "anthropic-ratelimit-unified-5h-reset": resets, "anthropic-ratelimit-unified-5h-utilization": 1,
		"x-codex-primary-used-percent": 100, "x-codex-primary-window-minutes": 300, "x-codex-primary-reset-at": resets,
	}) {
		w.Header().Set(name, fmt.Sprint(value))
	}
	writeJSON(w, http.StatusTooManyRequests, object{"type": "error", "error": object{"type": "usage_limit_reached", "message": FailureText, "resets_at": resets}})
}

// writeEvent sends one server-sent event at once. The name may be empty.
func writeEvent(w http.ResponseWriter, name, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	if name != "" {
		fmt.Fprintf(w, "event: %s\n", name)
	}
	fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}

func marshal(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}
