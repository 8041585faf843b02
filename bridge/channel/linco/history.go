package linco

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/event"
)

func historyData(agentType string, h event.Rounds) frame {
	rounds := []frame{}
	thoughts, size := 0, 0
	for i, r := range h.Rounds {
		rounds = append(rounds, historyRound(agentType, h, i+1, r))
		thoughts += len(r.Thinking)
		size += payload(r.User) + payload(r.Assistant)
	}
	return frame{
		"version": 2, "agentType": agentType, "agentSessionId": h.Conversation, "workspace": h.Dir,
		"replaceConversation": h.Reloaded, "switchedSession": h.Switched, "requestedLimit": h.Limit, "returnedRounds": len(rounds), "rounds": rounds,
		"syncMeta": frame{
			"strategy": "tail", "storageOrder": "ascending", "orderSource": "transcript", "sourceVersion": fmt.Sprint(h.SourceBytes),
			"sourceBytes": h.SourceBytes, "scannedBytes": h.ScannedBytes, "parsedRecords": nil, "returnedRounds": len(rounds),
			"thinkingItems": thoughts, "cacheHit": false, "parseMs": h.Took.Milliseconds(), "payloadBytes": size,
		},
	}
}

func historyRound(agentType string, q event.Rounds, index int, r event.Round) frame {
	digest := roundDigest(agentType, q.Conversation, r)
	id := "bridge_history_v2:" + base64.RawURLEncoding.EncodeToString([]byte(q.Conversation)) + ":" + digest
	user, assistant := utterance(r.User), utterance(r.Assistant)
	user["messageId"] = id + ":user"
	if assistant["missing"] = payload(r.Assistant) == 0; payload(r.Assistant) > 0 {
		assistant["messageId"] = id + ":assistant"
	}
	round := timed(r.User.Time, frame{"index": index, "ordinal": nil, "roundId": "bridge_round_" + digest, "user": user, "assistant": assistant})
	if r.Ordinal > 0 {
		round["ordinal"] = r.Ordinal
	}
	if q.Thinking && len(r.Thinking) > 0 {
		var items []frame
		var texts []string
		for _, thought := range r.Thinking {
			mode := "summary"
			if thought.Progress {
				mode = "progress"
			}
			items, texts = append(items, timed(thought.Time, frame{"text": thought.Text, "mode": mode})), append(texts, thought.Text)
		}
		round["thinking"] = frame{"text": strings.Join(texts, "\n\n"), "missing": false, "items": items}
	}
	return round
}

// roundDigest gives a round the id that linco-connect gave it, so that a platform does not store it twice.
func roundDigest(agentType, conversation string, r event.Round) string {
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

func utterance(u event.Utterance) frame {
	o := timed(u.Time, frame{"text": u.Text})
	var inline []frame
	for _, f := range u.Files {
		inline = append(inline, frame{"name": f.Name, "mimeType": f.MIME, "base64": f.Base64})
	}
	if inline != nil {
		o["files"] = inline
	}
	return o
}

func timed(at time.Time, o frame) frame {
	o["timestamp"], o["timestampMs"] = nil, nil
	if !at.IsZero() {
		o["timestamp"], o["timestampMs"] = at.UTC().Format("2006-01-02T15:04:05.000Z"), at.UnixMilli()
	}
	return o
}

func payload(u event.Utterance) int {
	n := len(u.Text)
	for _, f := range u.Files {
		n += len(f.Base64)
	}
	return n
}
