package agent

import (
	"context"
	"time"
)

// Compactor is a Session that can shorten its context. Compact takes the place of a Turn and emits event.Compaction.
type Compactor interface {
	Compact(ctx context.Context) error
}

// Backgrounder is a Session whose work can outlast a turn, as a development server does. Close ends that work.
type Backgrounder interface {
	// Background names what is running. Once ctx has ended, it names what it knows without asking the agent.
	Background(ctx context.Context) []string
}

// ModelLister is an Agent whose model can be chosen.
type ModelLister interface {
	Models(ctx context.Context, profile string) (Models, error)
}

// Models lists what can be chosen. The defaults are empty where they are not known.
type Models struct {
	Models, Efforts             []Choice
	DefaultModel, DefaultEffort string
	AnyModel                    bool // names that are not listed work too
}

// Choice is a model or an effort.
type Choice struct{ ID, Label, Description string }

// Profiler is an Agent with several named set-ups.
type Profiler interface {
	// ProfileWord is the agent's own word for one, "agent" or "profile", which is also the command that lists them.
	ProfileWord() string
	Profiles(ctx context.Context) ([]Profile, error)
}

// Profile is one such set-up.
type Profile struct {
	ID, Model, Workspace, Dir string
	Default                   bool
}

// Library is an Agent whose saved conversations can be listed and read. Lists come newest first.
type Library interface {
	// Projects lists the folders that have conversations, unfiltered.
	Projects(ctx context.Context) ([]Project, error)
	// Conversations lists a folder's conversations.
	Conversations(ctx context.Context, dir string, limit int) ([]Saved, error)
	// Find describes one conversation; dir is a hint. The error wraps ErrConversationGone if there is none.
	Find(ctx context.Context, dir, id string) (Saved, error)
	// History returns a conversation's last rounds, oldest first.
	History(ctx context.Context, dir, id string, limit int, thinking bool) (History, error)
	// ResumeArgs is the command that continues the conversation in a terminal, in its folder.
	ResumeArgs(id string) []string
}

// LooseLister is a Library that also has conversations that belong to no project.
type LooseLister interface {
	LooseConversations(ctx context.Context, limit int) ([]Saved, error)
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
