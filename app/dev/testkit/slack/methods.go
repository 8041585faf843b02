package slack

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The calls a minute of Slack's tiers.
const tier3, tier4 = 50, 100

// methods return a problem that starts with Slack's code for it.
var methods = map[string]struct {
	scope     string
	perMinute int
	serve     func(*Server, url.Values) (answer object, problem string)
}{
	"auth.test": {"", 300, func(*Server, url.Values) (object, string) {
		return object{"user": BotName, "user_id": BotUser, "bot_id": "B07BOT", "team_id": "T01"}, ""
	}},
	"bots.info": {"users:read", tier3, func(*Server, url.Values) (object, string) { return object{"bot": object{"app_id": AppID}}, "" }},
	"users.info": {"users:read", tier4, func(_ *Server, p url.Values) (object, string) {
		name := nameOf(p.Get("user"))
		return object{"user": object{"id": p.Get("user"), "name": strings.ToLower(name), "real_name": name}}, ""
	}},
	"apps.connections.open": {"", tier3, func(s *Server, _ url.Values) (object, string) {
		ticket := s.newID("ticket")
		s.tickets[ticket] = true
		return object{"url": "ws" + strings.TrimPrefix(s.web.URL, "http") + "/link?ticket=" + ticket}, ""
	}},
	"conversations.open": {"im:write", tier3, func(s *Server, p url.Values) (object, string) {
		return object{"channel": object{"id": s.direct(p.Get("users")).id}}, ""
	}},
	"users.conversations":          {"groups:read", tier3, (*Server).joined},
	"conversations.info":           {"groups:read", tier3, inChannel((*Server).info)},
	"conversations.members":        {"groups:read", tier4, inChannel((*Server).members)},
	"conversations.history":        {"im:history", tier3, inChannel((*Server).history)},
	"conversations.replies":        {"im:history", tier3, inChannel((*Server).replies)},
	"chat.postMessage":             {"chat:write", 0, inChannel((*Server).post)},
	"chat.update":                  {"chat:write", tier3, inChannel((*Server).update)},
	"chat.delete":                  {"chat:write", tier3, inChannel((*Server).remove)},
	"files.info":                   {"files:read", tier4, (*Server).fileInfo},
	"files.getUploadURLExternal":   {"files:write", tier4, (*Server).beginUpload},
	"files.completeUploadExternal": {"files:write", tier4, inChannel((*Server).completeUpload)},
}

func inChannel(serve func(*Server, *channel, url.Values) (object, string)) func(*Server, url.Values) (object, string) {
	return func(s *Server, p url.Values) (object, string) {
		if c := s.channels[cmp.Or(p.Get("channel"), p.Get("channel_id"))]; c != nil {
			return serve(s, c, p)
		}
		return nil, "channel_not_found"
	}
}

// page answers with the part of a list that a call's cursor and limit ask for.
func page[T any](s *Server, name string, all []T, p url.Values) (object, string) {
	from, _ := strconv.Atoi(p.Get("cursor"))
	limit, _ := strconv.Atoi(p.Get("limit"))
	if limit > 999 {
		return nil, "invalid_limit"
	}
	to, next := min(len(all), from+min(cmp.Or(limit, 100), s.Page)), ""
	if to < len(all) {
		next = strconv.Itoa(to)
	}
	return object{name: all[min(from, to):to], "has_more": next != "", "response_metadata": object{"next_cursor": next}}, ""
}

func (s *Server) joined(p url.Values) (object, string) {
	var list []object
	for _, id := range slices.Sorted(maps.Keys(s.channels)) {
		kind := map[bool]string{true: "public_channel", false: "private_channel"}[s.channels[id].public]
		if id[0] != 'D' && strings.Contains(cmp.Or(p.Get("types"), "public_channel"), kind) {
			list = append(list, object{"id": id})
		}
	}
	return page(s, "channels", list, p)
}

func (s *Server) info(c *channel, _ url.Values) (object, string) {
	return object{"channel": object{"id": c.id, "is_private": !c.public, "is_ext_shared": c.shared}}, ""
}

func (s *Server) members(c *channel, p url.Values) (object, string) {
	return page(s, "members", append([]string{BotUser}, c.members...), p)
}

// history has no replies, and starts with the newest.
func (s *Server) history(c *channel, p url.Values) (object, string) {
	var list []object
	latest := map[string]string{}
	for _, m := range slices.Backward(c.messages) {
		if m.Thread != "" {
			latest[m.Thread] = max(latest[m.Thread], m.TS)
		} else if out := c.json(m); m.TS > p.Get("oldest") {
			if latest[m.TS] != "" {
				out["thread_ts"], out["latest_reply"] = m.TS, latest[m.TS]
			}
			list = append(list, out)
		}
	}
	return page(s, "messages", list, p)
}

// replies starts with the parent, however old that is.
func (s *Server) replies(c *channel, p url.Values) (object, string) {
	parent := c.find(p.Get("ts"))
	if parent == nil {
		return nil, "thread_not_found"
	}
	list := []object{c.json(parent)}
	list[0]["thread_ts"] = parent.TS
	for _, m := range c.messages {
		if m.Thread == parent.TS && m.TS > p.Get("oldest") {
			list = append(list, c.json(m))
		}
	}
	return page(s, "messages", list, p)
}

func (s *Server) post(c *channel, p url.Values) (object, string) {
	m := &Message{user: BotUser, Thread: p.Get("thread_ts")}
	if problem := m.fill(p); problem != "" {
		return nil, problem
	}
	// Media is previewed unless the call says otherwise.
	m.Preview = p.Get("unfurl_media") != "false" || p.Get("unfurl_links") == "true"
	s.add(c, m, time.Now())
	return object{"channel": c.id, "ts": m.TS}, ""
}

func (s *Server) update(c *channel, p url.Values) (object, string) {
	m := c.find(p.Get("ts"))
	if m == nil {
		return nil, "message_not_found"
	} else if m.user != BotUser {
		return nil, "cant_update_message"
	}
	next := Message{TS: m.TS, Thread: m.Thread, user: BotUser, Edits: m.Edits + 1}
	if problem := next.fill(p); problem != "" {
		return nil, problem
	}
	// The method has no argument against previews, and by default makes links of the text's addresses.
	next.Preview = len(next.Links) > 0 || p.Get("parse") != "none"
	*m = next
	s.event(object{"type": "message", "subtype": "message_changed", "hidden": true, "channel": c.id, "ts": s.stamp(time.Now()), "message": c.json(m)})
	return object{"channel": c.id, "ts": m.TS}, ""
}

func (s *Server) remove(c *channel, p url.Values) (object, string) {
	m := c.find(p.Get("ts"))
	if m == nil {
		return nil, "message_not_found"
	} else if m.user != BotUser {
		return nil, "cant_delete_message"
	}
	c.messages = slices.DeleteFunc(c.messages, func(other *Message) bool { return other == m })
	return object{"channel": c.id, "ts": m.TS}, ""
}

func (s *Server) fileInfo(p url.Values) (object, string) {
	f := s.files[p.Get("file")]
	if f == nil {
		return nil, "file_not_found"
	}
	return object{"file": object{"id": f.id, "name": f.Name, "is_external": f.External, "url_private_download": s.web.URL + "/files/" + f.id}}, ""
}

// Download is the Method of the Call that stands for a download. It is made when half of the file has been sent.
const Download = "download"

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+BotToken {
		_, _ = io.WriteString(w, "<html>Sign in</html>") // with status 200
		return
	}
	var data []byte
	s.Locked(func() { data = s.files[r.PathValue("id")].Data })
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	_, _ = w.Write(data[:len(data)/2])
	_ = http.NewResponseController(w).Flush()
	if s.announce(Call{Method: Download}) == nil {
		_, _ = w.Write(data[len(data)/2:])
	}
}

func (s *Server) beginUpload(p url.Values) (object, string) {
	f := &File{id: s.newID("F"), Name: p.Get("filename")}
	if f.length, _ = strconv.Atoi(p.Get("length")); f.length <= 0 || f.Name == "" {
		return nil, "missing_argument"
	}
	s.files[f.id] = f
	return object{"file_id": f.id, "upload_url": s.web.URL + "/upload/" + f.id}, ""
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	part, _, err := r.FormFile("file")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer part.Close()
	data, _ := io.ReadAll(part)
	s.Locked(func() { s.files[r.PathValue("id")].Data = data })
}

func (s *Server) completeUpload(c *channel, p url.Values) (object, string) {
	var files []struct{ ID string }
	if json.Unmarshal([]byte(p.Get("files")), &files) != nil || len(files) != 1 || s.files[files[0].ID] == nil {
		return nil, "invalid_arguments"
	}
	f := s.files[files[0].ID]
	if len(f.Data) != f.length {
		return nil, "invalid_arguments: the file has not the length that was announced"
	}
	s.add(c, &Message{user: BotUser, Thread: p.Get("thread_ts"), File: f}, time.Now())
	return object{"files": []object{{"id": f.id}}}, ""
}
