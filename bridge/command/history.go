package command

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
)

// historyQuery is what /history and /history-reload are asked for.
type historyQuery struct {
	project, id string
	limit       int
	thinking    bool
}

func parseHistory(call Call) (historyQuery, error) {
	a, err := parse(call, "project=", "session=", "chat=", "thinking", "with-thinking")
	limit, countErr := a.count(10)
	return historyQuery{
		project: a.flags["project"], id: cmp.Or(a.flags["session"], a.flags["chat"]),
		limit: limit, thinking: a.has("thinking") || a.has("with-thinking"),
	}, cmp.Or(err, countErr)
}

func planHistory(call Call) Plan {
	q, err := parseHistory(call)
	plan := Plan{Lane: chat.Background, Failure: failure("history", q.data(call.Chat, agent.History{}))}
	if err != nil {
		return plan.failing(err)
	}
	plan.Run = func(ctx context.Context, t *chat.Turn) (string, error) {
		data, text, err := q.read(ctx, t)
		if err == nil {
			t.Send(event.Result{Command: "history", Data: data})
		}
		return text, err
	}
	return plan
}

// planHistoryReload has no Failure: the platform takes any result of it as the whole conversation, and would erase its own copy.
func planHistoryReload(call Call) Plan {
	q, err := parseHistory(call)
	if err != nil {
		return Fail(err)
	}
	return whenIdle(call, func(ctx context.Context, t *chat.Turn) (string, error) {
		data, text, err := q.read(ctx, t)
		if err != nil {
			return "", err
		}
		saved := call.Chat.Saved()
		switched := saved.Current(q.id) != saved.Conversation
		if switched {
			if _, err := bind(ctx, t, q.project, q.id); err != nil {
				return "", err
			}
		}
		// The next message starts the agent afresh, with whatever was said elsewhere. Platforms send this on a mere
		// visit, so an agent with background work stays: it notices by itself if the conversation has gone on.
		if !call.Chat.HasBackground(ctx) {
			t.EndAgent()
		}
		data["replaceConversation"], data["switchedSession"] = true, switched
		t.Send(event.Result{Command: "history", Data: data})
		return text, nil
	})
}

func (q historyQuery) read(ctx context.Context, t *chat.Turn) (data object, text string, err error) {
	if q.id = t.Chat().Saved().Current(q.id); q.id == "" {
		return nil, "", errors.New("This chat has no conversation yet. Send a message, or pick one with `/sessions`.")
	}
	// The folder is only a hint, and the history of a project that was deleted can still be read.
	dir, _ := folder(t.Chat(), q.project)
	if dir == "" && !paths.Foreign(q.project, "") {
		dir = q.project
	}
	began := time.Now()
	history, err := as[agent.Library](t).History(ctx, dir, q.id, q.limit, q.thinking)
	if err != nil {
		return nil, "", notFound(q.id, err)
	}
	data = q.data(t.Chat(), history)
	data["syncMeta"].(object)["parseMs"] = time.Since(began).Milliseconds()
	return data, historyText(history), nil
}

func (q historyQuery) data(c *chat.Chat, h agent.History) object {
	rounds := []object{}
	thoughts, payload := 0, 0
	for i, r := range h.Rounds {
		rounds = append(rounds, q.round(c.Address().Agent, i+1, r))
		thoughts += len(r.Thinking)
		payload += size(r.User) + size(r.Assistant)
	}
	return object{
		"version": 2, "agentType": c.Address().Agent, "agentSessionId": q.id, "workspace": cmp.Or(h.Dir, q.project, c.Saved().Workspace),
		"replaceConversation": false, "switchedSession": false, "requestedLimit": q.limit, "returnedRounds": len(rounds), "rounds": rounds,
		"syncMeta": object{
			"strategy": "tail", "storageOrder": "ascending", "orderSource": "transcript", "sourceVersion": fmt.Sprint(h.SourceBytes),
			"sourceBytes": h.SourceBytes, "scannedBytes": h.ScannedBytes, "parsedRecords": nil, "returnedRounds": len(rounds),
			"thinkingItems": thoughts, "cacheHit": false, "parseMs": 0, "payloadBytes": payload,
		},
	}
}

func (q historyQuery) round(agentType string, index int, r agent.Round) object {
	digest := roundDigest(agentType, q.id, r)
	id := "bridge_history_v2:" + base64.RawURLEncoding.EncodeToString([]byte(q.id)) + ":" + digest
	user, assistant := utterance(r.User), utterance(r.Assistant)
	user["messageId"] = id + ":user"
	if assistant["missing"] = size(r.Assistant) == 0; size(r.Assistant) > 0 {
		assistant["messageId"] = id + ":assistant"
	}
	round := timed(r.User.Time, object{"index": index, "ordinal": nil, "roundId": "bridge_round_" + digest, "user": user, "assistant": assistant})
	if r.Ordinal > 0 {
		round["ordinal"] = r.Ordinal
	}
	if q.thinking && len(r.Thinking) > 0 {
		var items []object
		var texts []string
		for _, thought := range r.Thinking {
			mode := "summary"
			if thought.Progress {
				mode = "progress"
			}
			items, texts = append(items, timed(thought.Time, object{"text": thought.Text, "mode": mode})), append(texts, thought.Text)
		}
		round["thinking"] = object{"text": strings.Join(texts, "\n\n"), "missing": false, "items": items}
	}
	return round
}

// roundDigest gives a round the id that linco-connect gave it, so that a platform does not store it twice.
func roundDigest(agentType, conversation string, r agent.Round) string {
	var ms int64
	place := r.Offset
	if !r.User.Time.IsZero() {
		ms = r.User.Time.UnixMilli()
	} else if place == 0 {
		place = int64(r.Ordinal)
	}
	var compact strings.Builder
	enc := json.NewEncoder(&compact)
	enc.SetEscapeHTML(false)
	_ = enc.Encode([]any{agentType, conversation, ms, strings.Join(strings.Fields(r.User.Text), " "), place}) // plain values cannot fail
	sum := sha256.Sum256([]byte(strings.TrimSuffix(compact.String(), "\n")))
	return hex.EncodeToString(sum[:12])
}

func utterance(u agent.Utterance) object {
	o := timed(u.Time, object{"text": u.Text})
	var inline []object
	for _, f := range u.Files {
		inline = append(inline, object{"name": f.Name, "mimeType": f.MIME, "base64": f.Base64})
	}
	if inline != nil {
		o["files"] = inline
	}
	return o
}

func timed(at time.Time, o object) object {
	o["timestamp"], o["timestampMs"] = nil, nil
	if !at.IsZero() {
		o["timestamp"], o["timestampMs"] = at.UTC().Format("2006-01-02T15:04:05.000Z"), at.UnixMilli()
	}
	return o
}

func size(u agent.Utterance) int {
	n := len(u.Text)
	for _, f := range u.Files {
		n += len(f.Base64)
	}
	return n
}

func historyText(h agent.History) string {
	if len(h.Rounds) == 0 {
		return "The conversation has no rounds yet."
	}
	brief := func(text string) string {
		if short := fmt.Sprintf("%.300s", text); short != text {
			text = short + "…"
		}
		return codeOr(text, "nothing")
	}
	var rounds []string
	for _, r := range h.Rounds {
		rounds = append(rounds, "**You:** "+brief(r.User.Text)+"\n\n**Agent:** "+brief(r.Assistant.Text))
	}
	return strings.Join(rounds, "\n\n")
}
