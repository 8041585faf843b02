package linco

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"linco-tray/bridge/channel"
)

const (
	maxField = 8 << 10 // an id, a name or a link
	maxText  = 16 << 20
)

// inbound is a frame from the server. Only the fields named here are read, so routing data such as
// _lincoMeta has no way to a prompt.
type inbound struct {
	fields   map[string]string // strings and numbers
	odd      map[string]bool   // fields that were there, but not as a string or a number within maxField
	user     json.RawMessage
	approved bool
	text     string
	files    []upload
	refusal  error // why the message cannot be taken as it is
	broken   error // why the frame is no frame
}

// parseFrame reads one frame, writing attachments to the host's spool as they come.
func parseFrame(s *scanner, r io.Reader, host channel.Host, limit int64) *inbound {
	s.reset(r, limit)
	f := &inbound{fields: map[string]string{}, odd: map[string]bool{}}
	files := uploads{host: host}
	var legacy upload
	s.object(func(key string) {
		switch key {
		case "type", "to", "sessionKey", "messageId", "streamId", "requestId", "channel", "accountId", "agentId",
			"chatType", "targetType", "openclawAgentId", "hermesProfile", "profile":
			value, _, ok := scalar(s)
			f.fields[key], f.odd[key] = value, !ok
		case "userId", "targetId":
			if value, raw, _ := scalar(s); value != "" && (key == "userId" || f.user == nil) {
				f.user = raw
			}
		case "approved":
			if f.approved = s.peek() == 't'; f.approved {
				s.literal() // fails unless it is true
			} else {
				s.skip()
			}
		case "text":
			f.readText(s)
		case "files":
			files.readList(s)
		case "mediaName", "mediaType", "mediaUrl", "mediaBase64":
			files.readField(s, &legacy, key)
		default:
			s.skip()
		}
	})
	s.end()
	files.addLegacy(legacy)
	f.files, f.refusal = files.list, cmp.Or(f.refusal, files.refusal)

	if errors.Is(s.err, errTooLong) && f.fields["type"] == "inbound_message" {
		f.refusal = cmp.Or(f.refusal, fmt.Errorf("The message is larger than %s. Send fewer or smaller files.", channel.Size(limit)))
	} else {
		f.broken = s.err
	}
	return f
}

// scalar reads a string or a number as trimmed text, and as it was written. Null is the same as absent.
func scalar(s *scanner) (text string, raw json.RawMessage, ok bool) {
	switch c := s.peek(); {
	case c == '"':
		if raw = s.raw(maxField); raw != nil && json.Unmarshal(raw, &text) != nil {
			s.fail(errMalformed)
		}
		return strings.TrimSpace(text), json.RawMessage(strings.ToValidUTF8(string(raw), "\uFFFD")), raw != nil
	case c == '-' || '0' <= c && c <= '9':
		text = s.literal()
		return text, json.RawMessage(text), true
	default:
		s.skip()
		return "", nil, c == 'n'
	}
}

// readText takes a string, or the text blocks of a list. Blocks of other types, "meta" above all, are left out.
func (f *inbound) readText(s *scanner) {
	room := maxText
	str := func() string {
		if s.peek() != '"' {
			text, _, _ := scalar(s)
			return text
		}
		text, ok := s.str(max(room, 0))
		if room -= len(text); !ok && s.err == nil {
			f.refusal = fmt.Errorf("The message's text is longer than %s. Send it as a file.", channel.Size(maxText))
		}
		return text
	}
	if s.peek() != '[' {
		f.text = str()
		return
	}
	var all strings.Builder
	s.array(func() {
		if s.peek() != '{' {
			s.skip()
			return
		}
		var kind, text string
		s.object(func(key string) {
			switch key {
			case "type":
				kind, _, _ = scalar(s)
			case "text":
				text = str()
			default:
				s.skip()
			}
		})
		if kind == "text" && text != "" {
			all.WriteString(text + "\n")
		}
	})
	f.text = all.String()
}

// attachments hands the spooled files over. A refused message keeps none, and carries the reason in their place.
func (f *inbound) attachments() (list []channel.Attachment) {
	if f.refusal != nil {
		f.discard()
		return []channel.Attachment{{Name: "message", Err: f.refusal}}
	}
	for _, u := range f.files {
		list = append(list, u.Attachment)
	}
	f.files = nil
	return list
}

// discard removes the spooled files that were not handed over.
func (f *inbound) discard() {
	for _, u := range f.files {
		u.remove()
	}
	f.files = nil
}

func (u *upload) remove() {
	if u.Path != "" {
		os.Remove(u.Path)
		u.Path = ""
	}
}
