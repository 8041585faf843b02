package discord

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	suppressEmbeds = 1 << 2
	ephemeral      = 1 << 6
	silent         = 1 << 12
)

// call is a request, with what its path names.
type call struct {
	*http.Request
	room    *room
	guild   *guild
	message *Message
	file    *File
	body    struct {
		Content    *string
		Flags      *int
		Type       int
		Nonce      string
		Once       bool   `json:"enforce_nonce"`
		Recipient  string `json:"recipient_id"`
		Components *[]struct {
			Type       int
			Components []Button
		}
		Mentions *struct {
			Parse, Users, Roles []string
			Replied             bool `json:"replied_user"`
		} `json:"allowed_mentions"`
		Reference *struct {
			ID       string `json:"message_id"`
			MustHave *bool  `json:"fail_if_not_exists"`
		} `json:"message_reference"`
	}
}

type handler func(*call) (any, *Fault)

// readCall returns nil if the request broke off.
func readCall(r *http.Request) (*call, *Fault) {
	c := &call{Request: r}
	var payload []byte
	var err error
	if strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data") {
		if r.ParseMultipartForm(32<<20) != nil {
			return nil, nil
		}
		file, header, err := r.FormFile("files[0]")
		if err != nil {
			return c, invalid("files[0]")
		}
		data, _ := io.ReadAll(file)
		if c.file, payload = (&File{header.Filename, data}), []byte(r.FormValue("payload_json")); len(data) > 10<<20 {
			return c, &Fault{Status: http.StatusRequestEntityTooLarge, Code: 40005, Message: "Request entity too large"}
		}
	} else if payload, err = io.ReadAll(r.Body); err != nil {
		return nil, nil
	} else if len(payload) > 0 && r.Header.Get("Content-Type") != "application/json" {
		return c, invalid("the content type")
	}
	if len(payload) > 0 && json.Unmarshal(payload, &c.body) != nil {
		return c, invalid("the JSON")
	}
	return c, nil
}

func (s *Server) find(c *call) *Fault {
	if id := c.PathValue("guild"); id != "" {
		i := slices.IndexFunc(s.guilds, func(g *guild) bool { return g.id == id })
		if i < 0 {
			return &Fault{Status: http.StatusNotFound, Code: 10004, Message: "Unknown Guild"}
		}
		c.guild = s.guilds[i]
	}
	if id := c.PathValue("channel"); id != "" {
		if c.room = s.rooms[id]; c.room == nil {
			return &Fault{Status: http.StatusNotFound, Code: 10003, Message: "Unknown Channel"}
		} else if c.room.closed {
			return &Fault{Status: http.StatusForbidden, Code: 50001, Message: "Missing Access"}
		}
	}
	if id := c.PathValue("message"); id != "" {
		if c.message = c.room.find(id); c.message == nil {
			return &Fault{Status: http.StatusNotFound, Code: 10008, Message: "Unknown Message"}
		}
	}
	return nil
}

func (s *Server) routes() map[string]handler {
	get := func(read func(*call) any) handler { return func(c *call) (any, *Fault) { return read(c), nil } }
	list := func(match func(*room) bool) []object {
		found := []object{}
		for _, r := range s.rooms {
			if match(r) {
				found = append(found, r.json())
			}
		}
		return found
	}
	threads := func(match func(*room) bool) object { return object{"threads": list(match), "members": []object{}} }
	return map[string]handler{
		"GET /gateway/bot": get(func(*call) any {
			return object{"url": s.address("ws", "/gateway"), "session_start_limit": object{"total": 1000, "remaining": s.settings.Logins, "reset_after": 3_600_000}}
		}),
		"GET /users/@me": get(func(*call) any { return person(BotID) }),
		"GET /applications/@me": get(func(*call) any {
			return object{"id": BotID, "flags": s.settings.Flags, "interactions_endpoint_url": s.settings.Endpoint}
		}),
		"GET /users/@me/guilds": get(func(*call) any {
			guilds := []object{}
			for _, g := range s.guilds {
				guilds = append(guilds, object{"id": g.id, "name": "Shop", "permissions": decimal(g.everyone)})
			}
			return guilds
		}),
		"POST /users/@me/channels": get(func(c *call) any { return s.private(c.body.Recipient).json() }),
		"GET /guilds/{guild}":      get(func(c *call) any { return c.guild.json() }),
		"GET /guilds/{guild}/channels": get(func(c *call) any {
			return list(func(r *room) bool { return r.guild == c.guild && r.parent == nil })
		}),
		"GET /guilds/{guild}/threads/active": get(func(c *call) any {
			return threads(func(r *room) bool { return r.guild == c.guild && r.parent != nil && !r.archived })
		}),
		"GET /channels/{channel}/threads/archived/public": get(func(c *call) any {
			return threads(func(r *room) bool { return r.parent == c.room && r.archived })
		}),
		"GET /channels/{channel}/users/@me/threads/archived/private": get(func(*call) any { return threads(func(*room) bool { return false }) }),

		"GET /guilds/{guild}/members/{user}":         get(func(c *call) any { return c.guild.member(c.PathValue("user")) }),
		"GET /guilds/{guild}/members":                s.members,
		"GET /channels/{channel}":                    get(func(c *call) any { return c.room.json() }),
		"GET /channels/{channel}/messages":           s.history,
		"GET /channels/{channel}/messages/{message}": get(func(c *call) any { return s.messageJSON(c.room, c.message, "fresh") }),

		"POST /channels/{channel}/messages":            s.create,
		"PATCH /channels/{channel}/messages/{message}": s.edit,
		"DELETE /channels/{channel}/messages/{message}": get(func(c *call) any {
			c.room.remove(c.message.ID)
			return nil
		}),
		"POST /interactions/{id}/{token}/callback": s.acknowledge,
		"POST /webhooks/" + BotID + "/{token}":     s.followUp,
	}
}

func (s *Server) address(scheme, path string) string {
	return scheme + strings.TrimSuffix(strings.TrimPrefix(s.URL, "http"), "/api") + path
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func (c *call) limit(usual, most int) (int, *Fault) {
	n, err := strconv.Atoi(cmp.Or(c.FormValue("limit"), strconv.Itoa(usual)))
	if err != nil || n < 1 || n > most {
		return 0, invalid("limit")
	}
	return n, nil
}

func (s *Server) members(c *call) (any, *Fault) {
	if s.settings.Flags&MembersIntent == 0 {
		return nil, &Fault{Status: http.StatusForbidden, Code: 50001, Message: "Missing Access"}
	}
	n, fault := c.limit(1, 1000)
	var members []object
	for _, id := range c.guild.members[:min(n, len(c.guild.members))] {
		members = append(members, c.guild.member(id))
	}
	return members, fault
}

// history gives the messages that follow an id, newest first.
func (s *Server) history(c *call) (any, *Fault) {
	n, fault := c.limit(50, 100)
	page := []object{}
	for _, m := range c.room.messages {
		if number(m.ID) > number(c.FormValue("after")) && len(page) < n {
			page = append(page, s.messageJSON(c.room, m, "fresh"))
		}
	}
	slices.Reverse(page)
	return page, fault
}

func (s *Server) create(c *call) (any, *Fault) {
	m := &Message{ID: s.newID(0), author: BotID, File: c.file, Previews: true, nonce: c.body.Nonce}
	if len(m.nonce) > 25 {
		return nil, invalid("nonce")
	}
	lately := number(s.newID(2 * time.Minute)) // "the past few minutes"
	for _, old := range c.room.messages {
		if c.body.Once && m.nonce != "" && old.nonce == m.nonce && number(old.ID) > lately {
			return s.messageJSON(c.room, old, "fresh"), nil
		}
	}
	if fault := c.fill(m); fault != nil {
		return nil, fault
	}
	if to := c.body.Reference; to != nil && c.room.find(to.ID) != nil {
		m.ReplyTo = to.ID
	} else if to != nil && (to.MustHave == nil || *to.MustHave) {
		return nil, invalid("message_reference: Unknown message")
	}
	m.Silent = c.body.Flags != nil && *c.body.Flags&silent != 0
	s.post(c.room, m)
	return s.messageJSON(c.room, m, "fresh"), nil
}

func (s *Server) edit(c *call) (any, *Fault) {
	switch {
	case c.message.author != BotID:
		return nil, invalid("Cannot edit a message authored by another user")
	case c.room.archived:
		return nil, &Fault{Status: http.StatusBadRequest, Code: 50083, Message: "Thread is archived"}
	}
	m := *c.message
	if fault := c.fill(&m); fault != nil {
		return nil, fault
	}
	m.Edits++
	*c.message = m
	return s.messageJSON(c.room, &m, "fresh"), nil
}

// fill checks what a new message and an edit share. What is left out stays as it is, except for who may be pinged.
func (c *call) fill(m *Message) *Fault {
	body := c.body
	if body.Content != nil {
		if m.Content = strings.TrimSpace(*body.Content); utf8.RuneCountInString(*body.Content) > 2000 {
			return invalid("content: Must be 2000 or fewer in length")
		}
		m.Text = Shown(m.Content)
	}
	if body.Flags != nil {
		m.Previews = *body.Flags&suppressEmbeds == 0
	}
	m.Pings = body.Mentions == nil || body.Mentions.Replied || len(body.Mentions.Parse)+len(body.Mentions.Users)+len(body.Mentions.Roles) > 0
	if body.Components != nil {
		m.Buttons = nil
		for _, row := range *body.Components {
			if len(*body.Components) > 5 || row.Type != 1 || len(row.Components) < 1 || len(row.Components) > 5 {
				return invalid("components: Must be up to 5 rows of 1 to 5 buttons")
			}
			for _, b := range row.Components {
				twice := slices.ContainsFunc(m.Buttons, func(other Button) bool { return other.Data == b.Data })
				if twice || b.Type != 2 || b.Style < 1 || b.Style > 4 || b.Data == "" || len(b.Data) > 100 || b.Label == "" || utf8.RuneCountInString(b.Label) > 80 {
					return invalid("the button " + b.Label)
				}
				m.Buttons = append(m.Buttons, b)
			}
		}
	}
	if m.Content == "" && m.File == nil && len(m.Buttons) == 0 {
		return &Fault{Status: http.StatusBadRequest, Code: 50006, Message: "Cannot send an empty message"}
	}
	return nil
}

type press struct {
	at           time.Time
	acknowledged bool
	answer       string
}

func (s *Server) acknowledge(c *call) (any, *Fault) {
	switch p := s.presses[c.PathValue("token")]; {
	case p == nil || time.Since(p.at) > 3*time.Second:
		return nil, &Fault{Status: http.StatusNotFound, Code: 10062, Message: "Unknown interaction"}
	case p.acknowledged || c.body.Type != 6:
		return nil, invalid("an interaction takes one callback, and this server only a deferred update")
	default:
		p.acknowledged = true
		return nil, nil
	}
}

func (s *Server) followUp(c *call) (any, *Fault) {
	p := s.presses[c.PathValue("token")]
	if p == nil || !p.acknowledged {
		return nil, &Fault{Status: http.StatusNotFound, Code: 10015, Message: "Unknown Webhook"}
	}
	if c.body.Flags == nil || *c.body.Flags&ephemeral == 0 {
		s.Broke("the answer to a press shows to everyone")
	}
	var m Message
	fault := c.fill(&m)
	p.answer = m.Text
	return object{"id": s.newID(0)}, fault
}
