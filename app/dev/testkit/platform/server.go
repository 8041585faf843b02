// Package platform is a Linco server on loopback, for tests and benchmarks. It authenticates and answers pings like the
// open-source platform, turns frames into stored replies by the same rules, records all it gets, and breaks on request.
//
//	server := platform.New(t)
//	// start a connector on server.URL with platform.Token
//	reply := server.Say("chat", "hello").Wait()
package platform

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"linco-tray/app/dev/testkit/need"
)

// The credentials that the server accepts.
const (
	AppID     = "test-app"
	AppSecret = "5ec2e7+/0f7e57ba5eba11c0ffee"
	Token     = AppID + ":" + AppSecret
)

// T is the part of testing.TB that the server needs. Every wait fails it after need.Patience.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Frame is one frame from the connector.
type Frame struct {
	Fields map[string]any
	At     time.Time // when its last byte arrived
	Size   int
	Link   int // which connection it came on, counted from 1
}

// Str returns a string field, or "".
func (f Frame) Str(key string) string { s, _ := f.Fields[key].(string); return s }

// Has reports whether the frame has the field.
func (f Frame) Has(key string) bool { _, ok := f.Fields[key]; return ok }

// Type returns the frame's type.
func (f Frame) Type() string { return f.Str("type") }

// Server serves one account.
type Server struct {
	URL         string // ws://127.0.0.1:port/bridge/ws
	Certificate []byte // in PEM, if it has one

	t       T
	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever something happens
	faults  faults
	links   []*link
	current *link
	dials   []time.Time
	frames  []Frame
	bytes   int64
	turns   map[string][]*Turn // by stream id
	waits   []*Turn            // those that the platform still knows

	hopeless string
	reserved []byte // for the next connection to read into
}

// New starts a server, which stops with the test.
func New(t T) *Server { return start(t, (*httptest.Server).Start) }

// NewSecure starts a wss:// server, whose Certificate no system trusts.
func NewSecure(t T) *Server { return start(t, (*httptest.Server).StartTLS) }

func start(t T, listen func(*httptest.Server)) *Server {
	s := &Server{t: t, changed: make(chan struct{}), turns: map[string][]*Turn{}}
	s.faults.maxFrame = 100 << 20
	web := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	web.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // a refused certificate is no news
	listen(web)
	s.URL = "ws" + strings.TrimPrefix(web.URL, "http") + "/bridge/ws"
	if cert := web.Certificate(); cert != nil {
		s.Certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw})
	}
	t.Cleanup(func() {
		web.Config.Close()
		s.update(func() {
			for _, l := range s.links {
				l.cut()
			}
		})
	})
	return s
}

func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// until waits for a condition, which is checked under the lock.
func (s *Server) until(what string, met func() bool) {
	s.t.Helper()
	deadline := time.NewTimer(need.Patience)
	defer deadline.Stop()
	for {
		s.mu.Lock()
		ok, changed, hopeless := met(), s.changed, s.hopeless
		s.mu.Unlock()
		if ok {
			return
		}
		if hopeless != "" {
			s.t.Fatalf("no use waiting for %s: %s", what, hopeless)
		}
		select {
		case <-changed:
		case <-deadline.C:
			s.t.Fatalf("gave up waiting for %s; the last frames were:\n%s", what, s.tail())
		}
	}
}

// Abort makes every wait that is not yet met fail at once, as when the connector has exited.
func (s *Server) Abort(why string) { s.update(func() { s.hopeless = why }) }

func (s *Server) tail() string {
	frames := s.Frames()
	var b bytes.Buffer
	for _, f := range frames[max(0, len(frames)-12):] {
		line, _ := json.Marshal(f.Fields)
		b.Write(append(line[:min(len(line), 700)], '\n'))
	}
	return b.String()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var f faults
	s.update(func() { f, s.dials = s.faults, append(s.dials, time.Now()) })
	if f.status != 0 {
		w.WriteHeader(f.status)
		return
	}
	ws, err := (&websocket.Upgrader{ReadBufferSize: 64 << 10}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer ws.Close()
	l := &link{ws: ws, gone: make(chan struct{})}
	s.update(func() { s.links = append(s.links, l); l.number = len(s.links) })
	ws.SetReadLimit(f.maxFrame)

	if f.refusal == "" && r.URL.Query().Get("token") != Token && r.Header.Get("Authorization") != "Bearer "+Token {
		f.refusal = "Invalid token"
	}
	switch {
	case f.mute:
		<-l.gone
	case f.refusal != "":
		l.close(websocket.ClosePolicyViolation, f.refusal)
		l.linger()
	default:
		l.send([]byte(`{"type":"hello","bridgeType":"claude","connectionId":"test"}`))
		s.update(func() {
			if s.current != nil {
				go s.current.close(websocket.ClosePolicyViolation, "Connection replaced")
			}
			s.current = l
		})
		s.read(l)
		s.update(func() {
			if s.current == l {
				s.current = nil
			}
		})
		l.linger()
	}
}

// Reserve readies memory for a large frame on the next connection. Otherwise the server's own growing takes longer
// than a quick sender does, and would count as the sender's time.
func (s *Server) Reserve(size int) { s.update(func() { s.reserved = bytes.Repeat([]byte{1}, size) }) }

func (s *Server) read(l *link) {
	var data *bytes.Buffer
	s.update(func() { data, s.reserved = bytes.NewBuffer(s.reserved[:0]), nil })
	for {
		_, message, err := l.ws.NextReader()
		if data.Reset(); err == nil {
			_, err = data.ReadFrom(faulty{s, l, message})
		}
		if err != nil {
			return
		}
		f := Frame{At: time.Now(), Size: data.Len(), Link: l.number}
		if decode(data.Bytes(), &f.Fields) != nil {
			continue
		}
		pong := false
		s.update(func() {
			s.frames, s.bytes = append(s.frames, f), s.bytes+int64(f.Size)
			pong = f.Type() == "ping" && !l.noPongs
			s.relay(f)
		})
		if pong {
			l.send([]byte(`{"type":"pong"}`))
		}
	}
}

func (s *Server) connected() (l *link) {
	s.t.Helper()
	s.until("a connection", func() bool { l = s.current; return l != nil })
	return l
}

// Raw sends one frame as it is, once a connector is connected.
func (s *Server) Raw(frame string) { s.t.Helper(); s.connected().send([]byte(frame)) }

// JSON sends one frame.
func (s *Server) JSON(frame map[string]any) {
	s.t.Helper()
	s.connected().send(s.marshal(frame))
}

func (s *Server) marshal(frame map[string]any) []byte {
	data, err := json.Marshal(frame)
	if err != nil {
		s.t.Fatalf("cannot encode a frame: %v", err)
	}
	return data
}

// Answer sends a permission_response, as the hosted service does.
func (s *Server) Answer(session, request string, approved any) {
	s.t.Helper()
	s.JSON(map[string]any{"type": "permission_response", "sessionKey": session, "requestId": request, "approved": approved})
}

// Sync returns once the connector has read all that was sent before.
func (s *Server) Sync() {
	s.t.Helper()
	seen := len(s.Frames())
	s.Raw(`{"type":"ping"}`)
	s.waitFrom(seen, "a pong", func(f Frame) bool { return f.Type() == "pong" })
}

// Frames returns the frames so far, or only those of the given types.
func (s *Server) Frames(types ...string) []Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	return only(s.frames, types)
}

func only(frames []Frame, types []string) []Frame {
	return slices.DeleteFunc(slices.Clone(frames), func(f Frame) bool { return len(types) > 0 && !slices.Contains(types, f.Type()) })
}

// WaitFrame returns the first frame that matches, among those so far and those to come.
func (s *Server) WaitFrame(what string, match func(Frame) bool) Frame {
	s.t.Helper()
	return s.waitFrom(0, what, match)
}

func (s *Server) waitFrom(next int, what string, match func(Frame) bool) (found Frame) {
	s.t.Helper()
	s.until(what, func() bool {
		for ; next < len(s.frames); next++ {
			if found = s.frames[next]; match(found) {
				return true
			}
		}
		return false
	})
	return found
}

// Bytes returns the size of all frames so far.
func (s *Server) Bytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytes
}

// Dials returns when a connector tried to connect.
func (s *Server) Dials() []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.dials)
}

// WaitDials waits until there have been n tries to connect.
func (s *Server) WaitDials(n int) {
	s.t.Helper()
	s.until("another try to connect", func() bool { return len(s.dials) >= n })
}

// decode parses a frame around its file. Under the race detector, parsing 60 MB of it as JSON would keep the next
// pong back for so long that the link would rightly count as dead.
func decode(frame []byte, fields *map[string]any) error {
	const key = `"mediaBase64":"`
	before, rest, found := bytes.Cut(frame, []byte(key))
	file, after, _ := bytes.Cut(rest, []byte(`"`))
	if !found || len(file) < 1<<20 {
		return json.Unmarshal(frame, fields)
	}
	if err := json.Unmarshal(slices.Concat(before, []byte(key+`"`), after), fields); err != nil {
		return err
	}
	(*fields)["mediaBase64"] = string(file)
	return nil
}
