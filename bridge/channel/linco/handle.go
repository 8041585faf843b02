package linco

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/event"
	"linco-tray/bridge/nudge"
)

const maxSessionKey = 256

// handle acts on a frame from the server. One that makes no sense changes nothing.
func (l *link) handle(f *inbound) {
	defer f.discard()
	if f.broken != nil {
		l.log.Debug("ignored a frame", "cause", f.broken)
		return
	}
	kind := f.fields["type"]
	switch kind {
	case "hello":
		l.accepted()
		return
	case "pong":
		l.accepted()
		l.ponged()
		return
	case "ping":
		l.mu.Lock()
		l.pongsDue++
		l.mu.Unlock()
		nudge.Send(l.work)
		return
	}
	if to := f.fields["to"]; to != "" && to != "agent" && to != anyEndpoint && to != l.cfg.Agent {
		return
	}

	// The address is the socket's own, whatever account the frame names: /remove-account and --bind act on it.
	chat := channel.Address{Channel: l.cfg.Channel, Account: l.cfg.Account, Agent: l.cfg.Agent, Key: f.fields["sessionKey"]}
	valid := chat.Key != "" && utf8.RuneCountInString(chat.Key) <= maxSessionKey && !strings.ContainsFunc(chat.Key, unicode.IsControl)
	switch {
	case kind == "inbound_message":
		l.accepted()
		l.receive(f, chat, valid)
	case !valid:
	case kind == "stop_turn":
		l.stop(f, chat)
	case kind == "permission_response":
		l.answer(f, chat, approval.Permission)
	case kind == "danger_confirm":
		l.answer(f, chat, approval.Danger)
	}
}

func (f *inbound) route() route {
	return route{Stream: f.fields["streamId"], Channel: f.fields["channel"], Account: f.fields["accountId"],
		AgentID: f.fields["agentId"], User: f.user, ChatType: cmp.Or(f.fields["chatType"], f.fields["targetType"]),
		Received: time.Now().UnixNano()}
}

func (l *link) receive(f *inbound, chat channel.Address, valid bool) {
	to, text := f.route(), strings.TrimSpace(f.text)
	if strings.HasPrefix(to.Stream, structuredPrefix) {
		to.Expects = expectedResult(text)
	}
	to.Typed = l.cfg.Channel == openSource && isTyped(to, text)
	turn := channel.Turn{Chat: chat, ID: f.fields["messageId"]}
	if !valid {
		const why = "The message has no usable sessionKey: it needs 1 to 256 characters, and no control characters."
		turn.Chat.Key = ""
		l.answerAlone(turn, to, event.End{Reason: event.Failed, Text: why, Error: why})
		return
	}
	turn.Route, _ = json.Marshal(to) // it holds only strings and checked JSON
	profiles := map[string]string{"agent": f.fields["openclawAgentId"], "profile": cmp.Or(f.fields["hermesProfile"], f.fields["profile"])}
	l.host.Receive(channel.Message{Turn: turn, Text: text, Files: f.attachments(), Profiles: profiles})
}

// stop ends the turn that the frame names. The hosted service names none: it gives the stop new ids of its own,
// means all that the chat is doing, and gets a reply under them.
func (l *link) stop(f *inbound, chat channel.Address) {
	stream := f.fields["streamId"]
	named := cmp.Or(f.fields["messageId"], f.fields["requestId"])
	id := cmp.Or(strings.TrimPrefix(stream, chatPrefix), named)
	l.mu.Lock()
	open := l.open[chat.Key]
	i := slices.IndexFunc(open, func(r *reply) bool { return r.route.Stream == stream })
	if i < 0 {
		i = slices.IndexFunc(open, func(r *reply) bool { return r.turn.ID == id || r.turn.ID == named })
	}
	ownIDs := i < 0 && id != "" && l.cfg.Channel != openSource && !slices.Contains(l.past, stream) && !slices.Contains(l.past, named)
	if i >= 0 {
		id, open = open[i].turn.ID, open[i:i+1]
	} else if ownIDs {
		id = ""
	} else if id != "" {
		open = nil
	}
	for _, r := range open {
		r.forgotten = true
	}
	ids := []string{id}
	if i >= 0 && open[0].carrier != nil { // Stop means all that the reply shows
		ids = nil
		for _, t := range slices.Backward(open[0].carrier.turns) { // the newest first, or it would start when the oldest ends
			ids = append(ids, t.turn.ID)
		}
	}
	l.mu.Unlock()
	for _, id := range ids {
		l.host.Stop(chat, id)
	}
	if ownIDs {
		l.answerAlone(channel.Turn{Chat: chat, ID: cmp.Or(named, stream)}, f.route(), event.End{Reason: event.Cancelled, Text: "Stopping."})
	}
}

// answerAlone ends a turn of which the host knows nothing.
func (l *link) answerAlone(turn channel.Turn, to route, end event.End) {
	turn.Command, to.Stream = true, cmp.Or(to.Stream, chatPrefix+turn.ID)
	(&reply{account: l.account, turn: turn, route: to, ours: true}).Send(end)
}

func (l *link) answer(f *inbound, chat channel.Address, kind approval.Kind) {
	if f.odd["requestId"] { // read as no id, it would settle whichever request is open
		return
	}
	answer := approval.Answer{Verdict: approval.Deny, Origin: approval.Origin{Via: l.cfg.Channel}}
	if f.approved {
		answer.Verdict = approval.Allow
	}
	err := l.host.Answer(chat, f.fields["requestId"], kind, answer)
	if err == nil {
		return
	}
	// The error gets ids of its own, so that it joins no turn and ends none.
	id := stamped("error")
	r := &reply{account: l.account, turn: channel.Turn{Chat: chat, ID: id}, route: f.route(), ours: true, forgotten: true}
	l.mu.Lock()
	defer l.mu.Unlock()
	if open := l.open[chat.Key]; len(open) > 0 {
		r.route = open[0].route
	}
	r.route.Stream = chatPrefix + id
	l.push(&item{reply: r, droppable: true, size: len(err.Error()), body: frame{"type": "outbound_message", "text": err.Error()}})
}
