package platform

import (
	"io"
	"net"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

type faults struct {
	status   int
	refusal  string
	mute     bool
	rate     int
	maxFrame int64
}

type link struct {
	ws      *websocket.Conn
	number  int
	gone    chan struct{}
	once    sync.Once
	writing sync.Mutex

	silent, noPongs bool // guarded by Server.mu
}

func (l *link) send(frame []byte) {
	l.writing.Lock()
	defer l.writing.Unlock()
	_ = l.ws.WriteMessage(websocket.TextMessage, frame) // a frame into a broken link is lost, as in life
}

func (l *link) close(code int, reason string) {
	_ = l.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Time{})
}

// linger reads on for a moment, so that no reset overtakes the close frame.
func (l *link) linger() {
	_ = l.ws.SetReadDeadline(time.Now().Add(5 * time.Second))
	_, _ = io.Copy(io.Discard, l.ws.NetConn())
}

func (l *link) cut() {
	l.once.Do(func() {
		l.ws.NetConn().Close()
		close(l.gone)
	})
}

// faulty reads a frame through the faults that are set.
type faulty struct {
	s *Server
	l *link
	r io.Reader
}

func (f faulty) Read(p []byte) (int, error) {
	f.s.mu.Lock()
	silent, rate := f.l.silent, f.s.faults.rate
	f.s.mu.Unlock()
	if silent {
		<-f.l.gone
		return 0, net.ErrClosed
	}
	if rate == 0 {
		return f.r.Read(p)
	}
	n, err := f.r.Read(p[:min(len(p), rate/50+1)])
	time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
	return n, err
}

// drop applies a fault to the current link, which the server then no longer sends on.
func (s *Server) drop(fault func(*link)) {
	s.update(func() {
		if s.current != nil {
			fault(s.current)
			s.current = nil
		}
	})
}

// Cut breaks the connection, with no close frame.
func (s *Server) Cut() { s.drop((*link).cut) }

// Silence leaves the connection open, but nothing passes on it any more. A new one works.
func (s *Server) Silence() { s.drop(func(l *link) { l.silent = true }) }

// CloseWith closes the connection as the platform does: 1008 with "Connection replaced" or "Connection deleted".
func (s *Server) CloseWith(code int, reason string) {
	s.t.Helper()
	s.connected()
	s.drop(func(l *link) { go l.close(code, reason) })
}

// WithholdPongs makes the connection take frames but confirm none, so that they are replayed after a Cut.
func (s *Server) WithholdPongs() {
	s.t.Helper()
	l := s.connected()
	s.update(func() { l.noPongs = true })
}

// Down cuts the connection and answers new ones with 503, until Up.
func (s *Server) Down() {
	s.RefuseHTTP(503)
	s.Cut()
}

// RefuseHTTP answers new connections with this status, until Up.
func (s *Server) RefuseHTTP(status int) { s.update(func() { s.faults.status = status }) }

// Refuse upgrades new connections and closes them with 1008 and this reason, until Up.
func (s *Server) Refuse(reason string) { s.update(func() { s.faults.refusal = reason }) }

// Mute upgrades new connections and then says nothing, until Up.
func (s *Server) Mute() { s.update(func() { s.faults.mute = true }) }

// Up accepts new connections again.
func (s *Server) Up() {
	s.update(func() { s.faults.status, s.faults.refusal, s.faults.mute = 0, "", false })
}

// Throttle reads at most this many bytes a second; 0 is no limit.
func (s *Server) Throttle(rate int) { s.update(func() { s.faults.rate = rate }) }

// LimitFrames sets the largest frame that new connections take. It is 100 MiB at first, and 0 is no limit.
func (s *Server) LimitFrames(size int64) { s.update(func() { s.faults.maxFrame = size }) }
