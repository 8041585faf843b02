package agent

import (
	"context"

	"linco-tray/bridge/event"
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
	Profiles(ctx context.Context) ([]event.Profile, error)
}

// Library is an Agent whose saved conversations can be listed and read. Lists come newest first.
type Library interface {
	// Projects lists the folders that have conversations, unfiltered.
	Projects(ctx context.Context) ([]event.Project, error)
	// Conversations lists a folder's conversations.
	Conversations(ctx context.Context, dir string, limit int) ([]event.Saved, error)
	// Find describes one conversation; dir is a hint. The error wraps ErrConversationGone if there is none.
	Find(ctx context.Context, dir, id string) (event.Saved, error)
	// History returns a conversation's last rounds, oldest first.
	History(ctx context.Context, dir, id string, limit int, thinking bool) (event.History, error)
	// ResumeArgs is the command that continues the conversation in a terminal, in its folder.
	ResumeArgs(id string) []string
}

// LooseLister is a Library that also has conversations that belong to no project.
type LooseLister interface {
	LooseConversations(ctx context.Context, limit int) ([]event.Saved, error)
}
