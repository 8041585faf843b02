package platform

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

// File is an attachment, in either direction.
type File struct {
	Name, MIME string
	Data       []byte
}

// Message is what the server sends. Only Session and Text are needed.
type Message struct {
	Session, Text string
	ID            string // a new one if empty
	Files         []File
	// The platform waits for a reply in one of three ways. With neither of these set it is a chat turn.
	TextCommand bool           // ends on the first outbound_message or turn_end
	Expects     string         // ends only on a slash_command_result of this command
	Fields      map[string]any // added to the frame, or in place of its own
}

// Reply is what the platform makes of a turn's frames.
type Reply struct {
	Text string
	File *File
	Data map[string]any // a structured command's
}

// Step is a tool step as the platform shows it.
type Step struct{ ID, Name, Status, Detail string } // Status is running, success or failed

// Turn is one message and what came back.
type Turn struct {
	Message
	Stream string
	Sent   time.Time // when its first byte left

	s     *Server
	frame []byte

	// Server.mu guards the rest.
	frames          []Frame // those under its own stream id
	final, progress string
	thinking        string
	steps           []Step
	file            Frame
	reply           Reply
	done            bool
}

// Say sends a chat message, which may also be a typed command.
func (s *Server) Say(session, text string, files ...File) *Turn {
	s.t.Helper()
	return s.Send(Message{Session: session, Text: text, Files: files})
}

// Command sends a command as the platform sends /get and /bind.
func (s *Server) Command(session, text string) *Turn {
	s.t.Helper()
	return s.Send(Message{Session: session, Text: text, TextCommand: true})
}

// Structured sends a command whose slash_command_result the platform waits for.
func (s *Server) Structured(session, text, expects string) *Turn {
	s.t.Helper()
	return s.Send(Message{Session: session, Text: text, Expects: expects})
}

// Send sends a message, once a connector is connected.
func (s *Server) Send(m Message) *Turn {
	s.t.Helper()
	if m.ID == "" {
		m.ID = uuid.NewString()
	}
	turn := &Turn{Message: m, s: s, Stream: "linco-stream-" + m.ID}
	if m.Expects != "" {
		turn.Stream = "linco-cmd-" + m.ID
	}
	files := []map[string]any{}
	for _, f := range m.Files { // like the platform, under every alias
		files = append(files, map[string]any{"name": f.Name, "type": f.MIME, "mimeType": f.MIME, "mediaType": f.MIME,
			"base64": f.Data, "mediaBase64": f.Data})
	}
	frame := map[string]any{"type": "inbound_message", "to": "agent", "agentId": "main", "chatType": "direct", "userId": "visitor",
		"sessionKey": m.Session, "messageId": m.ID, "requestId": m.ID, "streamId": turn.Stream, "text": m.Text, "files": files}
	maps.Copy(frame, m.Fields)
	turn.frame = s.marshal(frame)

	l := s.connected()
	s.update(func() { s.turns[turn.Stream], s.waits = append(s.turns[turn.Stream], turn), append(s.waits, turn) })
	turn.Sent = time.Now()
	l.send(turn.frame)
	return turn
}

// Resend delivers the same message again.
func (t *Turn) Resend() { t.s.t.Helper(); t.s.connected().send(t.frame) }

// Stop presses Stop: the platform keeps the text so far, forgets the turn and sends stop_turn.
func (t *Turn) Stop() {
	t.s.t.Helper()
	t.s.update(func() { t.finish(t.shown()) })
	t.s.JSON(map[string]any{"type": "stop_turn", "sessionKey": t.Session, "streamId": t.Stream})
}

// Expire forgets the turn without a word, as the platform does after 120 s.
func (t *Turn) Expire() { t.s.update(func() { t.finish("") }) }

// Wait returns what the platform stores, once it has stopped waiting.
func (t *Turn) Wait() (reply Reply) {
	t.s.t.Helper()
	var file Frame
	t.s.until("the reply to "+t.label(), func() bool { reply, file = t.reply, t.file; return t.done })
	if file.Fields != nil {
		data, err := base64.StdEncoding.DecodeString(file.Str("mediaBase64"))
		if err != nil {
			t.s.t.Fatalf("the file is not base64: %v", err)
		}
		reply.File = &File{Name: file.Str("mediaName"), MIME: file.Str("mediaType"), Data: data}
	}
	return reply
}

func (t *Turn) label() string { return `"` + t.Text[:min(len(t.Text), 60)] + `"` }

// Done reports whether the platform has stopped waiting.
func (t *Turn) Done() bool { return get(t, func() bool { return t.done }) }

// Progress returns the running text that the person sees.
func (t *Turn) Progress() string { return get(t, func() string { return t.progress }) }

// Thinking returns the reasoning that the person sees.
func (t *Turn) Thinking() string { return get(t, func() string { return t.thinking }) }

// Steps returns the tool steps that the person sees.
func (t *Turn) Steps() []Step { return get(t, func() []Step { return slices.Clone(t.steps) }) }

// Frames returns the frames under the turn's own stream id, or only those of the given types.
func (t *Turn) Frames(types ...string) []Frame {
	return get(t, func() []Frame { return only(t.frames, types) })
}

func get[V any](t *Turn, read func() V) V {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	return read()
}

// WaitProgress waits until the running text contains want, and returns all of it.
func (t *Turn) WaitProgress(want string) (text string) {
	t.s.t.Helper()
	t.s.until("the progress text "+want, func() bool { text = t.progress; return strings.Contains(text, want) })
	return text
}

// WaitFrames waits for n frames of a type under the turn's own stream id.
func (t *Turn) WaitFrames(kind string, n int) (found []Frame) {
	t.s.t.Helper()
	next := 0
	t.s.until(kind+" for "+t.label(), func() bool {
		for ; next < len(t.frames) && len(found) < n; next++ {
			if t.frames[next].Type() == kind {
				found = append(found, t.frames[next])
			}
		}
		return len(found) == n
	})
	return found
}

// WaitFrame waits for the first frame of a type under the turn's own stream id.
func (t *Turn) WaitFrame(kind string) Frame { t.s.t.Helper(); return t.WaitFrames(kind, 1)[0] }

// End waits for the turn's own turn_end, whether or not the platform still wants it.
func (t *Turn) End() Frame { t.s.t.Helper(); return t.WaitFrame("turn_end") }
