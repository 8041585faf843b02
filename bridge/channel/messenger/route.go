package messenger

import (
	"encoding/json"
)

// route is a turn's Route.
type route struct {
	Place
	Message string // the id of the one to reply to
	// Command is the name of the command, if the message was one with arguments.
	Command string
	// Progress is the id of the message that showed the turn's progress in an earlier run.
	Progress string
	// Picture marks the fetching of one that an answer links to, which nobody asked for.
	Picture bool
	// Ending is how an earlier run began to show the turn's outcome, or nil.
	Ending *ending
}

// ending is what an outcome shows beside its event.End, and where. It is saved so that after a restart the outcome is
// the same message, with the same words.
type ending struct {
	Turn     string   `json:"turn"` // since a route can be passed on to the chat's later turns
	Help     bool     `json:"help,omitempty"`
	Notices  []string `json:"notices,omitempty"` // those that outlive the progress
	Commands string   `json:"commands,omitempty"`
	InPlace  bool     `json:"inPlace,omitempty"` // it takes the place of the progress
}

func (e ending) plain() bool { return !e.Help && len(e.Notices) == 0 && e.Commands == "" && !e.InPlace }

// savedRoute is a route in the journal.
type savedRoute struct {
	Chat     savedID `json:"chat"`
	Thread   savedID `json:"topic,omitempty"`
	User     savedID `json:"user"`
	Message  savedID `json:"message,omitempty"`
	Command  string  `json:"command,omitempty"`
	Progress savedID `json:"progress,omitempty"`
	Picture  bool    `json:"picture,omitempty"`
	Ending   *ending `json:"ending,omitempty"`
}

// savedID is a string, or a number in the files of earlier versions.
type savedID string

func (id *savedID) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(id))
	}
	return json.Unmarshal(data, (*json.Number)(id))
}

func (r route) encode() json.RawMessage {
	raw, _ := json.Marshal(savedRoute{savedID(r.Chat), savedID(r.Thread), savedID(r.User), savedID(r.Message), r.Command, savedID(r.Progress), r.Picture, r.Ending})
	return raw
}

// decodeRoute makes of anything unreadable a route to nobody who is paired.
func decodeRoute(raw json.RawMessage) route {
	var s savedRoute
	_ = json.Unmarshal(raw, &s)
	return route{Place{string(s.Chat), string(s.Thread), string(s.User)}, string(s.Message), s.Command, string(s.Progress), s.Picture, s.Ending}
}
