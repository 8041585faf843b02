package slack

import (
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"
)

// link is one connection in Socket Mode.
type link struct {
	conn   *websocket.Conn
	frames chan object
	mute   chan struct{}
}

func (s *Server) serveLink(w http.ResponseWriter, r *http.Request) {
	ticket, valid := r.FormValue("ticket"), false
	s.Locked(func() {
		valid = s.tickets[ticket] && len(s.links) < 10
		delete(s.tickets, ticket)
	})
	if !valid {
		http.Error(w, "invalid ticket", http.StatusUnauthorized)
		return
	}
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	l, closed := &link{conn, make(chan object, 2000), make(chan struct{})}, make(chan struct{})
	s.Locked(func() {
		s.links = append(s.links, l)
		l.frames <- object{"type": "hello", "num_connections": len(s.links), "connection_info": object{"app_id": AppID}}
	})
	go l.write(closed)
	for {
		var ack struct {
			ID string `json:"envelope_id"`
		}
		if conn.ReadJSON(&ack) != nil {
			break
		}
		s.Locked(func() { delete(s.unacked, ack.ID) })
	}
	close(closed)
	s.Locked(func() { s.links = slices.DeleteFunc(s.links, func(other *link) bool { return other == l }) })
}

func (l *link) write(closed <-chan struct{}) {
	pings := time.NewTicker(100 * time.Millisecond)
	defer pings.Stop()
	for {
		select {
		case frame := <-l.frames:
			_ = l.conn.WriteJSON(frame)
		case <-pings.C:
			_ = l.conn.WriteMessage(websocket.PingMessage, nil)
		case <-l.mute:
			return
		case <-closed:
			return
		}
	}
}

// push sends an envelope over the newest link. Without one it is lost, and none is repeated unless a test says so.
// The caller holds the lock.
func (s *Server) push(kind string, payload object) {
	if len(s.links) > 0 {
		id := s.newID("envelope")
		s.unacked[id] = true
		s.links[len(s.links)-1].frames <- object{"type": kind, "envelope_id": id, "payload": payload, "accepts_response_payload": false}
	}
}

// Event sends an event of the Events API.
func (s *Server) Event(event map[string]any) { s.Locked(func() { s.event(event) }) }

func (s *Server) event(event object) {
	s.push("events_api", object{"type": "event_callback", "api_app_id": AppID, "event_id": s.newID("Ev"), "event": event})
}

// Sync waits until the bot has acknowledged every envelope.
func (s *Server) Sync() {
	s.T.Helper()
	s.Until("the bot has acknowledged all envelopes", func() bool { return len(s.unacked) == 0 })
}

// AwaitLink waits until the bot is connected.
func (s *Server) AwaitLink() {
	s.T.Helper()
	s.Until("the bot is connected", func() bool { return len(s.links) > 0 })
}

// drop ends the links in some way. Nothing more is sent over them.
func (s *Server) drop(end func(*link)) {
	s.Locked(func() {
		for _, l := range s.links {
			end(l)
		}
		s.links = nil
		clear(s.unacked)
	})
}

// Cut breaks every connection, whatever is on it.
func (s *Server) Cut() {
	s.drop(func(l *link) { l.conn.Close() })
	s.web.CloseClientConnections()
}

// Mute leaves the links open and silent, as when a network has gone.
func (s *Server) Mute() { s.drop(func(l *link) { close(l.mute) }) }

// Disconnect tells the bot that its links end: "refresh_requested", "warning" or "link_disabled".
func (s *Server) Disconnect(reason string) {
	s.drop(func(l *link) { l.frames <- object{"type": "disconnect", "reason": reason} })
}
