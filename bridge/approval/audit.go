package approval

import (
	"slices"
	"strings"
	"time"
)

// Record is one line of the audit file: what was decided, when, and by whom. It holds no file content.
type Record struct {
	Time    time.Time `json:"time"`
	ID      string    `json:"id,omitempty"`
	Chat    string    `json:"chat,omitempty"`
	Project string    `json:"project,omitempty"`
	Kind    Kind      `json:"kind"`
	Tool    string    `json:"tool,omitempty"`
	Subject string    `json:"subject"`
	Warning string    `json:"warning,omitempty"`
	Verdict Verdict   `json:"verdict"`
	Origin  Origin    `json:"origin"`
}

func newRecord(r Request, a Answer) Record {
	subject := r.Subject()
	if r.Kind == Trust && len(a.Choices) > 0 {
		subject = strings.Join(slices.Concat(a.Choices...), ", ")
	}
	return Record{
		Time: time.Now(), ID: r.ID, Chat: r.Chat, Project: r.Project, Kind: r.Kind, Tool: r.Tool,
		Subject: Shorten(subject, 4000), Warning: r.Warning(), Verdict: a.Verdict, Origin: a.Origin,
	}
}

// TrustRecord records trust that was granted or, with Deny, revoked without a question.
func TrustRecord(dirs []string, verdict Verdict, origin Origin) Record {
	return newRecord(Request{Kind: Trust}, Answer{Verdict: verdict, Origin: origin, Choices: [][]string{dirs}})
}

// GrantRecord records hosts, folders and tools that were allowed for a project or, with Withdrawn, taken back.
func GrantRecord(project string, names []string, verdict Verdict, origin Origin) Record {
	return Record{Time: time.Now(), Project: project, Kind: "access", Subject: strings.Join(names, ", "), Verdict: verdict, Origin: origin}
}

// ModeRecord records a switch of mode, for one chat or, with none, for all.
func ModeRecord(chat string, mode Mode, origin Origin) Record {
	return Record{Time: time.Now(), Chat: chat, Kind: "mode", Subject: string(mode), Verdict: Allow, Origin: origin}
}

// YoloFromChatRecord records whether chats may switch themselves to yolo.
func YoloFromChatRecord(allow bool, origin Origin) Record {
	r := Record{Time: time.Now(), Kind: "mode", Subject: "yolo from chat", Verdict: Deny, Origin: origin}
	if allow {
		r.Verdict = Allow
	}
	return r
}
