package linco

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

const (
	chatPrefix       = "linco-stream-"
	structuredPrefix = "linco-cmd-" // the server waits for a slash_command_result, and for nothing else
	// turnLife is how long the open-source platform surely still knows a turn: it gives up after 120 s,
	// and on a command that it sent itself after 30 s.
	turnLife    = 100 * time.Second
	commandLife = 20 * time.Second
)

// frame is the fields of one JSON object.
type frame map[string]any

// route is what a reply echoes of its message.
type route struct {
	Stream   string          `json:"stream,omitempty"`
	Channel  string          `json:"channel,omitempty"`
	Account  string          `json:"account,omitempty"`
	AgentID  string          `json:"agentId,omitempty"`
	User     json.RawMessage `json:"user,omitempty"` // a string or a number, as it came
	ChatType string          `json:"chatType,omitempty"`
	Expects  string          `json:"expects,omitempty"` // the result that a structured command waits for
	Typed    bool            `json:"typed,omitempty"`   // on the open-source platform, by a person
	Waits    bool            `json:"waits,omitempty"`   // its reply has ended early
	Received int64           `json:"received"`          // Unix nanoseconds
}

func stamped(kind string) string { return fmt.Sprintf("linco-%s-%d", kind, time.Now().UnixMilli()) }

// envelope returns the fields that every frame has.
func (a *account) envelope(kind any, to route) frame {
	return frame{"type": kind, "from": a.cfg.Agent, "to": "robot", "source": "ws", "ts": time.Now().UnixMilli(),
		"channel":   cmp.Or(to.Channel, a.cfg.Channel),
		"accountId": cmp.Or(to.Account, a.cfg.Account),
		"agentId":   cmp.Or(to.AgentID, a.cfg.AgentID)}
}

// presence returns a presence_event, ping or pong.
func (a *account) presence(kind string) frame {
	f := a.envelope(kind, route{})
	nodeNames := map[string]string{"windows": "win32", "amd64": "x64", "386": "ia32"}
	f["device"] = frame{"id": a.cfg.Device.ID, "name": a.cfg.Device.Name,
		"platform": cmp.Or(nodeNames[runtime.GOOS], runtime.GOOS), "arch": cmp.Or(nodeNames[runtime.GOARCH], runtime.GOARCH)}
	f["client"] = frame{"name": "linco-tray", "version": a.cfg.Version,
		"installType": a.cfg.InstallType, "selfUpdateSupported": a.cfg.SelfUpdate}
	return f
}

// frames renders an item for a link. The caller holds account.mu.
func (it *item) frames(l *link) []frame {
	r := it.reply
	var bodies []frame
	switch body := it.body.(type) {
	case frame:
		bodies = []frame{body}
	case *stream:
		if f := body.take(l); f != nil {
			bodies = []frame{f}
		}
	case narration:
		f := thinkingFrame("progress")
		f["text"], f["delta"], f["fullText"], f["done"] = body, body, body, false
		bodies = []frame{f}
	case event.ToolCall:
		bodies = []frame{{"type": "tool_call", "id": body.ID, "name": body.Name, "input": body.Input,
			"started_at": body.Started.UnixMilli()}}
	case event.ToolResult:
		bodies = []frame{toolResult(body)}
	case event.File:
		bodies = []frame{{"type": "outbound_message", "messageId": stamped("get"), "text": "File: " + body.Name,
			"size": body.Size, "mediaName": body.Name, "mediaType": body.MIME, "references": references(body.Reference)}}
	case event.End:
		bodies = r.closing(body)
		r.leave()
	}
	for i, body := range bodies {
		bodies[i] = r.address(body, it.sends > 1, l)
	}
	return bodies
}

// address puts a frame in the reply's envelope.
func (r *reply) address(body frame, replayed bool, l *link) frame {
	f := r.envelope(body["type"], r.route)
	chatType := cmp.Or(r.route.ChatType, "direct")
	f["streamId"], f["messageId"], f["chatType"], f["targetType"] = r.route.Stream, r.turn.ID, chatType, chatType
	if r.route.User != nil {
		f["userId"], f["targetId"] = r.route.User, r.route.User
	}
	if r.turn.Chat.Key != "" {
		f["sessionKey"] = r.turn.Chat.Key
	}
	maps.Copy(f, body)
	if body["type"] == "session_info" {
		f["upload"] = uploadLimits{l.host}
	}
	if r.cfg.Channel != openSource {
		return f
	}

	// The open-source platform gives a frame of a turn that it does not know to the chat's open turn, by sessionKey,
	// and a result that nobody waits for to any chat that waits for one of its kind, by command.
	life := turnLife
	if r.turn.Command {
		life = commandLife
	}
	received := time.Unix(0, r.route.Received)
	late := replayed || r.turn.Late || received.Before(l.opened) || time.Since(received) > life
	crowded := r.turn.Command && slices.ContainsFunc(r.open[r.turn.Chat.Key], func(other *reply) bool { return other != r })
	isResult := body["type"] == "slash_command_result"
	if late || crowded || r.forgotten || r.structured() && !isResult {
		delete(f, "sessionKey")
	}
	if late && isResult {
		delete(f, "command")
	}
	if r.turn.Command && body["type"] == "outbound_message" { // it ends the wait for a text command
		r.forgotten = true
	}
	return f
}

func (r *reply) structured() bool { return strings.HasPrefix(r.route.Stream, structuredPrefix) }

// leave takes the reply out of its chat's open turns.
func (r *reply) leave() {
	const remembered = 256 // ids; enough for a stop that crosses its turn's end on the wire
	if r.turn.ID != "" {
		r.past = append(r.past[max(0, len(r.past)-remembered):], r.turn.ID, r.route.Stream)
	}
	key := r.turn.Chat.Key
	if r.open[key] = slices.DeleteFunc(r.open[key], func(other *reply) bool { return other == r }); len(r.open[key]) == 0 {
		delete(r.open, key)
	}
}

// closing returns a turn's last frames. Between them they end each of the platform's three ways of waiting:
// for a result, for the first outbound_message, and for a turn_end with text.
func (r *reply) closing(end event.End) (frames []frame) {
	if r.lost != "" {
		end.Reason, end.Error = event.Failed, r.lost
		if r.turn.Command {
			end.Text = r.lost
		} else {
			end.Text += "\n\n" + r.lost
		}
	}
	if r.structured() && r.route.Expects != "" && (r.result == "" || r.lost != "") {
		data := frame{"text": end.Text}
		if end.Reason != event.Completed {
			data["error"] = end.Text
		}
		frames = append(frames, r.resultFrame(r.route.Expects, data))
	}
	whole := r.lost == "" && end.Reason == event.Completed
	said := r.streamed || whole && (r.hasFile || r.result != "" && r.structured())
	if r.streamed || !r.turn.Command {
		frames = append(frames, r.finalChunk(end))
	}
	if r.turn.Command && (!said || len(r.choices.Items) > 0) && (!whole || !r.drawnByServer()) {
		frames = append(frames, r.message(end))
	}
	f := frame{"type": "turn_end", "requestId": r.turn.ID, "agentType": r.cfg.Agent, "reason": end.Reason, "text": end.Text}
	if end.Error != "" {
		f["error"] = end.Error
	}
	if id := cmp.Or(end.Conversation, r.conversation); id != "" {
		f["agentSessionId"], f["session_id"] = id, id
	}
	return append(frames, f)
}

// drawnByServer reports whether the result is all that linco-connect sends. The hosted service asks for these under
// ids like any message's, and would show our text for people as one more.
func (r *reply) drawnByServer() bool {
	return r.cfg.Channel != openSource &&
		slices.Contains([]string{"help", "project", "sessions", "chats", "history", settingsResult, "accounts", "agent", "profile"}, r.result)
}

func (r *reply) finalChunk(end event.End) frame {
	if r.cfg.Channel == openSource && r.cfg.Agent == filteredEndpoint {
		// The platform's filter holds back a last line that may be a code fence, and would add it to turn_end's text.
		end.Text += "\n"
	}
	delta := end.Text
	if r.streamed {
		delta = ""
	}
	return frame{"type": "stream_chunk", "mode": "chunk", "phase": "final_answer", "ephemeral": false, "done": true,
		"delta": delta, "fullText": end.Text, "replacePrevious": r.streamed, "references": references(end.References...)}
}

// message returns a command's answer for people, with its picker if it has one.
func (r *reply) message(end event.End) frame {
	f := frame{"type": "outbound_message", "messageId": stamped("system"), "text": end.Text}
	if end.Reason == event.Failed {
		f["messageId"] = stamped("error")
	}
	if len(end.References) > 0 {
		f["references"] = references(end.References...)
	}
	var actions []frame
	for _, c := range r.choices.Items {
		actions = append(actions, frame{"label": c.Label, "text": c.Label, "command": c.Command,
			"type": "command", "action": "select", r.choices.Of: c.Value})
	}
	if actions != nil {
		f["actions"], f["quickActions"], f["quickReplies"] = actions, actions, actions
	}
	return f
}

func (r *reply) resultFrame(command string, data any) frame {
	return frame{"type": "slash_command_result", "command": command, "version": 1, "requestId": r.turn.ID, "data": data}
}

// expectedResult names the result that the server awaits for a command, so that a failure can end its wait too.
// It names none for a history reload, where any result makes the platform erase the messages that it has stored.
func expectedResult(text string) string {
	name, _, _ := strings.Cut(render.Head(text, 64), " ")
	switch name = strings.ToLower(strings.TrimPrefix(name, "/")); name {
	case "settings", "getmodelsandreasons":
		return settingsResult
	case "history-reload", "sync-history":
		return ""
	default:
		return name
	}
}

func thinkingFrame(mode string) frame {
	return frame{"type": "thinking", "mode": mode, "messageId": stamped("thinking")}
}

func toolResult(t event.ToolResult) frame {
	f := frame{"type": "tool_result", "id": t.ID, "toolUseId": t.ID, "name": t.Name, "output": t.Output, "isError": t.Failed,
		"started_at": t.Started.UnixMilli(), "completed_at": t.Ended.UnixMilli(), "duration": t.Ended.Sub(t.Started).Milliseconds()}
	if t.Failed {
		f["error"] = clip(t.Output, slimText)
	}
	return f
}

func references(refs ...event.Reference) []frame {
	return each(refs, func(_ int, ref event.Reference) frame {
		return frame{"type": "file", "name": ref.Name, "path": ref.Path, "relativePath": ref.Relative, "command": ref.Command}
	})
}

func sessionInfo(chat channel.Address, ev event.Loaded) frame {
	return frame{"type": "session_info", "storageId": chat.StorageID(), "agentType": ev.Agent, "agentSessionId": orNull(ev.Conversation),
		"workspace":    ev.Workspace,
		"runtime":      frame{"dir": ev.RuntimeDir, "attachmentsDir": ev.Attachments},
		"capabilities": frame{"incomingAttachments": true, "multimodalImages": ev.Images, "remoteIm": true, "agentType": ev.Agent}}
}

// uploadLimits asks the host only as the frame is encoded, when no lock is held.
type uploadLimits struct{ host channel.Host }

func (u uploadLimits) MarshalJSON() ([]byte, error) {
	l := u.host.Limits()
	return json.Marshal(frame{"maxCount": l.Count, "maxFileBytes": l.FileBytes, "maxTotalBytes": l.TotalBytes,
		"blockedExtensions": append([]string{}, l.Blocked...)})
}

func (r *reply) compactionFrame(c *compaction, ev event.Compaction) frame {
	f := frame{"type": "context_compaction", "phase": ev.Phase, "compactionId": c.id, "agentType": r.cfg.Agent,
		"trigger": "auto", "requestId": r.turn.ID, "text": "Compacting the context…"}
	if ev.Manual {
		f["trigger"] = "manual"
	}
	if r.conversation != "" {
		f["agentSessionId"] = r.conversation
	}
	if ev.Phase != event.CompactionStarted {
		f["durationMs"] = time.Since(c.started).Milliseconds()
	}
	switch ev.Phase {
	case event.CompactionCompleted:
		f["text"] = "The context is compacted."
	case event.CompactionFailed:
		f["text"], f["error"] = "Compacting the context failed.", frame{"code": "compaction_failed", "message": ev.Error}
	}
	return f
}
