package event

import "time"

// What an agent knows of its own past, as results carry it.

// Profile is one of an agent's named set-ups.
type Profile struct {
	ID, Model, Workspace, Dir string
	Default                   bool
}

// Project is a folder that the agent has worked in.
type Project struct {
	Path, Source string
	ID, Label    string // the agent's own, if it has them
	Updated      time.Time
}

// Saved describes a saved conversation.
type Saved struct {
	ID, Dir, Transcript              string
	Title, FirstMessage, LastMessage string
	Updated                          time.Time
}

// History is the end of a conversation.
type History struct {
	Dir                       string
	Rounds                    []Round
	SourceBytes, ScannedBytes int64
}

// Round is a person's message and the answer to it.
type Round struct {
	// Ordinal counts from the conversation's first round, from 1. It is 0 where finding out would mean reading it all.
	Ordinal int
	// Offset is where the round starts in the transcript, or another number that never changes for it.
	Offset          int64
	User, Assistant Utterance
	Thinking        []Thought
}

// Utterance is one side of a round.
type Utterance struct {
	Text  string
	Time  time.Time
	Files []Inline
}

// Inline is a file that is stored inside a transcript.
type Inline struct{ Name, MIME, Base64 string }

// Thought is reasoning, or with Progress the narration before a tool step.
type Thought struct {
	Text     string
	Time     time.Time
	Progress bool
}
