package discord

import (
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"
)

// The intents that the server's events need.
const (
	guilds         = 1 << 0
	guildMembers   = 1 << 1
	guildMessages  = 1 << 9
	directMessages = 1 << 12
	messageContent = 1 << 15
)

// gateway has the bot's one session. Server.mu guards it, and writing to its connection.
type gateway struct {
	conn    *websocket.Conn // nil while the bot is away
	session string
	intents int
	events  []object // of the session
	mute    bool
}

func (g *gateway) write(frame object) {
	if g.conn != nil && !g.mute {
		_ = g.conn.WriteJSON(frame)
	}
}

// emit tells a session of an event if it has asked for those. Without a session the event is lost.
func (g *gateway) emit(intent int, kind string, data object) {
	if g.session != "" && g.intents&intent == intent {
		g.events = append(g.events, object{"op": 0, "s": len(g.events) + 1, "t": kind, "d": data})
		g.write(g.events[len(g.events)-1])
	}
}

func hangUp(conn *websocket.Conn, code int) {
	if code != 0 {
		_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
	}
	_ = conn.Close()
}

type command struct {
	Op int
	D  any
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	if fault := s.hook("GET " + r.URL.Path); fault != nil {
		answer(w, nil, fault)
		return
	}
	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	conn.SetReadLimit(4096)
	_ = conn.WriteJSON(object{"op": 10, "d": object{"heartbeat_interval": 41250}})
	for code := 0; code == 0; {
		var c command
		err := conn.ReadJSON(&c)
		s.Locked(func() {
			if code = -1; r.URL.RawQuery != "v=10&encoding=json" {
				s.Broke("the gateway was opened with %s", r.URL.RawQuery)
			} else if err == nil {
				if code = s.obey(conn, c); code != 0 {
					hangUp(conn, code)
				}
			}
			if code != 0 && s.gateway.conn == conn {
				s.gateway.conn = nil
			}
		})
	}
}

// obey returns the code with which to close the connection, or 0.
func (s *Server) obey(conn *websocket.Conn, c command) (closeCode int) {
	g := &s.gateway
	data, _ := c.D.(object)
	intents, _ := data["intents"].(float64)
	seq, _ := data["seq"].(float64)
	switch {
	case c.Op == 1:
		if s.calls = append(s.calls, "heartbeat"); !g.mute || conn != g.conn {
			_ = conn.WriteJSON(object{"op": 11})
		}
	case c.Op != 2 && c.Op != 6, g.conn == conn:
		s.Broke("the gateway got the operation %d out of turn", c.Op)
		return 4001
	case data["token"] != Token || s.settings.Revoked:
		return 4004
	case c.Op == 2 && (int(intents)&guildMembers != 0 && s.settings.Flags&MembersIntent == 0 || int(intents)&messageContent != 0 && s.settings.Flags&ContentIntent == 0):
		return 4014
	case c.Op == 2:
		if s.settings.Logins--; s.settings.Logins <= 0 || data["properties"] == nil {
			s.Broke("the bot used up its logins, or gave no properties")
		}
		s.calls = append(s.calls, "identify")
		*g = gateway{conn: conn, session: s.newID(0), intents: int(intents)}
		g.emit(0, "READY", object{"v": 10, "user": person(BotID), "session_id": g.session, "resume_gateway_url": s.address("ws", "/resume")})
	case g.session == "" || data["session_id"] != g.session:
		_ = conn.WriteJSON(object{"op": 9, "d": false})
	case int(seq) > len(g.events):
		s.Broke("the bot resumed at an event that never was")
		return 4007
	default:
		s.calls, g.conn, g.mute = append(s.calls, "resumed"), conn, false
		for _, missed := range g.events[int(seq):] {
			g.write(missed)
		}
		g.emit(0, "RESUMED", object{})
	}
	return 0
}

// Drop closes the bot's connection, with a close code unless that is 0. Its session can be resumed.
func (s *Server) Drop(code int) {
	s.Locked(func() {
		if conn := s.gateway.conn; conn != nil {
			s.gateway.conn = nil
			hangUp(conn, code)
		}
	})
}

// Expire breaks the bot's connection and ends its session, as being away for some minutes does.
func (s *Server) Expire() {
	s.Locked(func() {
		if s.gateway.conn != nil {
			hangUp(s.gateway.conn, 0)
		}
		s.gateway = gateway{}
	})
}

// Mute lets the connection die without a sign.
func (s *Server) Mute() { s.Locked(func() { s.gateway.mute = true }) }

// Order sends the bot an operation without data: 1 asks for a heartbeat, and 7 for a new connection.
func (s *Server) Order(op int) { s.Locked(func() { s.gateway.write(object{"op": op, "d": nil}) }) }

// Repeat delivers a message once more.
func (c Chat) Repeat(id string) {
	c.s.Locked(func() {
		if i := slices.IndexFunc(c.room.messages, func(m *Message) bool { return m.ID == id }); i >= 0 {
			c.s.announce(c.room, c.room.messages[i])
		}
	})
}

func (s *Server) announce(r *room, m *Message) {
	data, intent := s.messageJSON(r, m, "stale"), directMessages
	if r.guild != nil {
		if data["guild_id"], intent = r.guild.id, guildMessages; s.gateway.intents&messageContent == 0 {
			data["content"], data["attachments"] = "", []object{}
		}
	}
	s.gateway.emit(intent, "MESSAGE_CREATE", data)
}

// Press presses a button of a message as it was when it was seen, and returns the press's token.
func (c Chat) Press(m Message, label string) (token string) {
	c.s.T.Helper()
	b, ok := m.Button(label)
	if !ok {
		c.s.T.Fatalf("%q has no button %q, only %v", m.Text, label, m.Buttons)
	}
	c.s.Locked(func() {
		id := c.s.newID(0)
		token = "press" + id
		c.s.presses[token] = &press{at: time.Now()}
		data := object{
			"id": id, "application_id": BotID, "type": 3, "token": token, "channel_id": c.room.id, "channel": c.room.json(),
			"message": c.s.messageJSON(c.room, &m, "stale"), "data": object{"custom_id": b.Data, "component_type": 2},
		}
		if g := c.room.guild; g != nil {
			data["guild_id"], data["member"] = g.id, g.member(c.user)
		} else {
			data["user"] = person(c.user)
		}
		c.s.gateway.emit(0, "INTERACTION_CREATE", data)
	})
	return token
}

// Pressed says how the bot has answered a press so far.
func (s *Server) Pressed(token string) (acknowledged bool, text string) {
	s.Locked(func() { acknowledged, text = s.presses[token].acknowledged, s.presses[token].answer })
	return acknowledged, text
}
