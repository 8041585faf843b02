package telegram

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

type request struct {
	Call
	file *File
}

func (r request) number(name string) int64 {
	n, _ := strconv.ParseInt(r.Params[name], 10, 64)
	return n
}

func readRequest(method string, r *http.Request) (request, *Fault) {
	req := request{Call: Call{Method: method, Params: map[string]string{}, At: time.Now()}}
	form, err := r.MultipartReader()
	if err != nil {
		var fields map[string]json.RawMessage
		_ = json.NewDecoder(r.Body).Decode(&fields) // there may be no body
		for name, raw := range fields {
			text := string(raw)
			_ = json.Unmarshal(raw, &text) // anything but a string stays JSON
			req.Params[name] = text
		}
		return req, nil
	}
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that was cut short gives a wrapped EOF
			return req, nil
		} else if err != nil {
			return req, bad(io.ErrUnexpectedEOF.Error())
		}
		data, err := io.ReadAll(part)
		switch {
		case err != nil:
			return req, bad(io.ErrUnexpectedEOF.Error())
		case len(data) > 50<<20:
			return req, &Fault{Code: http.StatusRequestEntityTooLarge, Description: "Request Entity Too Large"}
		case part.FileName() != "":
			req.file = &File{Name: part.FileName(), Data: data}
		default:
			req.Params[part.FormName()] = string(data)
		}
	}
}

// method is called with the lock held.
func (s *Server) method(r request) (any, *Fault) {
	switch r.Method {
	case "getMe":
		// A program that has just started cannot know the burst of the one before it, so each is held to its own.
		for _, room := range s.chats {
			room.debt = 0
		}
		return person(BotID), nil
	case "getFile":
		id := r.Params["file_id"]
		if data, ok := s.files[id]; !ok {
			return nil, bad("invalid file_id")
		} else if len(data) > 20<<20 {
			return nil, bad("file is too big")
		}
		return object{"file_id": id, "file_path": "documents/" + id}, nil
	case "answerCallbackQuery":
		id, text := r.Params["callback_query_id"], r.Params["text"]
		if toast, ok := s.toasts[id]; !ok || toast != nil {
			return nil, bad("query is too old and response timeout expired or query ID is invalid")
		} else if utf8.RuneCountInString(text) > 200 {
			return nil, bad("MESSAGE_TOO_LONG")
		}
		s.toasts[id] = &text
		return true, nil
	case "setMyCommands":
		return true, s.setCommands(r)
	}
	room := s.chats[r.number("chat_id")]
	if room == nil {
		return nil, bad("chat not found")
	}
	if room.movedTo != 0 && r.Method != "getChat" {
		fault := bad("group chat was upgraded to a supergroup chat")
		fault.movedTo = room.movedTo
		return nil, fault
	}
	switch r.Method {
	case "sendMessageDraft":
		if !s.NoDrafts {
			return true, s.draft(room, r)
		}
	case "getChat":
		return room.json(), nil
	case "getChatMemberCount":
		return len(room.members) + 1, nil
	case "getChatMember":
		status := "left"
		if slices.Contains(room.members, r.number("user_id")) {
			status = "member"
		}
		return object{"status": status, "user": person(r.number("user_id"))}, nil
	case "sendMessage", "sendDocument", "sendPhoto", "editMessageText", "editMessageReplyMarkup", "deleteMessage":
		if fault := room.pace(s.Second); fault != nil {
			return nil, fault
		}
		return s.write(room, r)
	}
	return nil, &Fault{Code: http.StatusNotFound, Description: "Not Found: method not found"}
}

// draft shows one, within the 40 calls in 30 seconds that bots report.
func (s *Server) draft(room *room, r request) *Fault {
	m := Message{Text: r.Params["text"], Topic: int(r.number("message_thread_id")), Draft: r.number("draft_id"), Silent: true, drafted: r.At}
	var fault *Fault
	room.drafts = append(slices.DeleteFunc(room.drafts, func(at time.Time) bool { return r.At.Sub(at) >= 30*s.Second }), r.At)
	switch m.Entities, fault = readText(r); {
	case fault != nil:
		return fault
	case room.id < 0:
		return bad("TEXTDRAFT_PEER_INVALID")
	case m.Draft == 0:
		return bad("RANDOM_ID_INVALID")
	case len(room.drafts) > 40:
		return &Fault{Code: http.StatusTooManyRequests, Description: "Too Many Requests: retry after 30", RetryAfter: 30}
	}
	if r.Params["can_stop"] == "true" {
		m.Buttons = []Button{{Text: "Stop"}}
	}
	if old := room.dropDraft(m.Topic); old.Draft == m.Draft {
		m.Edits = old.Edits + 1
	}
	room.messages = append(room.messages, m)
	return nil
}

func (r *room) dropDraft(topic int) (old Message) {
	if i := slices.IndexFunc(r.messages, func(m Message) bool { return m.Draft != 0 && m.Topic == topic }); i >= 0 {
		old = r.messages[i]
		r.messages = slices.Delete(r.messages, i, i+1)
	}
	return old
}

// pace allows one call a second with short bursts, and in a group twenty a minute. Edits count, as they are reported to.
func (r *room) pace(second time.Duration) *Fault {
	const burst = 6
	now := time.Now()
	r.debt = max(0, r.debt-float64(now.Sub(r.paced))/float64(second))
	r.paced = now
	r.recent = slices.DeleteFunc(r.recent, func(at time.Time) bool { return now.Sub(at) >= 60*second })
	wait := r.debt + 1 - burst
	if r.id < 0 && len(r.recent) >= 20 {
		wait = 60 - float64(now.Sub(r.recent[0]))/float64(second)
	}
	if wait > 0 {
		after := int(math.Ceil(wait))
		return &Fault{Code: http.StatusTooManyRequests, Description: fmt.Sprint("Too Many Requests: retry after ", after), RetryAfter: after}
	}
	r.debt, r.recent = r.debt+1, append(r.recent, now)
	return nil
}

func (s *Server) write(room *room, r request) (any, *Fault) {
	m := Message{Text: r.Params["text"], File: r.file, Topic: int(r.number("message_thread_id")), Silent: r.Params["disable_notification"] == "true"}
	at := slices.IndexFunc(room.messages, func(old Message) bool { return int64(old.ID) == r.number("message_id") })
	var fault *Fault
	if m.Buttons, fault = readKeyboard(r.Params["reply_markup"]); fault != nil {
		return nil, fault
	}
	switch r.Method {
	case "deleteMessage":
		if at < 0 {
			return nil, bad("message to delete not found")
		}
		room.messages = slices.Delete(room.messages, at, at+1)
		return true, nil
	case "sendDocument":
		if m.File == nil || len(m.File.Data) == 0 {
			return nil, bad("file must be non-empty")
		}
	case "sendPhoto":
		if m.File == nil {
			return nil, bad("there is no photo in the request")
		} else if _, err := png.DecodeConfig(bytes.NewReader(m.File.Data)); err != nil {
			return nil, bad("IMAGE_PROCESS_FAILED")
		}
		m.File.Name = ""
	case "sendMessage", "editMessageText":
		if m.Entities, fault = readText(r); fault != nil {
			return nil, fault
		}
		m.Preview = !strings.Contains(r.Params["link_preview_options"], `"is_disabled":true`)
	}
	if strings.HasPrefix(r.Method, "send") {
		if m.Topic != 0 && !slices.Contains(room.topics, m.Topic) {
			return nil, bad("message thread not found")
		}
		var reply struct {
			To int `json:"message_id"`
		}
		_ = json.Unmarshal([]byte(r.Params["reply_parameters"]), &reply) // there may be none
		room.dropDraft(m.Topic)
		s.serial++
		m.ID, m.ReplyTo = s.serial, reply.To
		room.messages = append(room.messages, m)
		return room.messageJSON(m), nil
	}
	if at < 0 {
		return nil, bad("message to edit not found")
	}
	edited := room.messages[at]
	if edited.Buttons = m.Buttons; r.Method == "editMessageText" {
		edited.Text, edited.Entities, edited.Preview = m.Text, m.Entities, m.Preview
	}
	if reflect.DeepEqual(edited, room.messages[at]) {
		return nil, bad("message is not modified: specified new message content and reply markup are exactly the same")
	}
	edited.Edits++
	room.messages[at] = edited
	return room.messageJSON(edited), nil
}

func readKeyboard(raw string) ([]Button, *Fault) {
	var markup struct {
		Rows [][]Button `json:"inline_keyboard"`
	}
	if raw != "" && json.Unmarshal([]byte(raw), &markup) != nil {
		return nil, bad("can't parse reply keyboard markup JSON object")
	}
	buttons := slices.Concat(markup.Rows...)
	if len(buttons) > 100 || len(raw) > 10<<10 {
		return nil, bad("reply markup is too long")
	}
	for _, b := range buttons {
		if b.Text == "" || b.Data == "" || len(b.Data) > 64 {
			return nil, bad("BUTTON_DATA_INVALID")
		}
	}
	return buttons, nil
}

func readText(r request) (entities []Entity, _ *Fault) {
	if raw := r.Params["entities"]; raw != "" && json.Unmarshal([]byte(raw), &entities) != nil {
		return nil, bad("can't parse entities JSON object")
	}
	if r.Params["parse_mode"] != "" {
		return nil, bad("can't parse entities: this server takes them only as a list")
	}
	return entities, CheckText(r.Params["text"], entities)
}

// CheckText applies the rules for a message's text and entities. It also refuses what Telegram would silently drop.
func CheckText(text string, entities []Entity) *Fault {
	units := utf16.Encode([]rune(text))
	switch {
	case !utf8.ValidString(text):
		return bad("text must be encoded in UTF-8")
	case strings.TrimSpace(text) == "":
		return bad("message text is empty")
	case len(units) > 4096:
		return bad("message is too long")
	case len(entities) > 100:
		return bad("ENTITIES_TOO_LONG")
	}
	style := func(e Entity) bool { return e.Type == "bold" || e.Type == "italic" || e.Type == "strikethrough" }
	code := func(e Entity) bool { return e.Type == "code" || e.Type == "pre" }
	splits := func(at int) bool { return at < len(units) && units[at] >= 0xDC00 && units[at] <= 0xDFFF }
	for i, e := range entities {
		end := e.Offset + e.Length
		if e.Offset < 0 || e.Length <= 0 || end > len(units) || splits(e.Offset) || splits(end) {
			return bad(fmt.Sprintf("can't parse entities: %+v is out of range or ends in the middle of a UTF-16 symbol", e))
		}
		if u, err := url.Parse(e.URL); e.Type == "text_link" && (err != nil || !strings.Contains(u.Hostname(), ".")) {
			return bad("entity URL is invalid: Wrong HTTP URL")
		}
		for _, o := range entities[:i] {
			otherEnd := o.Offset + o.Length
			apart, nested := o.Offset >= end || e.Offset >= otherEnd, (e.Offset-o.Offset)*(end-otherEnd) <= 0
			if !apart && (!nested || code(e) || code(o) || !style(e) && !style(o)) {
				return bad(fmt.Sprintf("can't parse entities: %+v may not overlap %+v", e, o))
			}
		}
	}
	return nil
}

func (s *Server) setCommands(r request) *Fault {
	var commands []struct{ Command, Description string }
	var scope struct {
		Chat int64 `json:"chat_id"`
	}
	if json.Unmarshal([]byte(r.Params["commands"]), &commands) != nil || len(commands) > 100 {
		return bad("BOT_COMMANDS_TOO_MUCH")
	}
	if json.Unmarshal([]byte(r.Params["scope"]), &scope) != nil || scope.Chat == 0 {
		return bad("this server keeps menus only by chat, where strangers cannot see them")
	}
	var names []string
	valid := regexp.MustCompile(`^[a-z0-9_]{1,32}$`)
	for _, c := range commands {
		if n := utf8.RuneCountInString(c.Description); !valid.MatchString(c.Command) || n == 0 || n > 256 {
			return bad("BOT_COMMAND_INVALID")
		}
		names = append(names, c.Command)
	}
	s.room(scope.Chat).commands = names
	return nil
}
