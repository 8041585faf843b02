package agent

import (
	"context"
	"errors"
	"time"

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

// Steerer is a Session whose running turn can take a further message.
type Steerer interface {
	// Steer gives the message to the running Turn, which then returns only once that is answered too.
	// It returns as soon as the agent has taken it. After ErrNotSteered the agent has not got it.
	Steer(ctx context.Context, p Prompt) error
}

// ErrNotSteered is Steer's answer when the turn has not begun, has just ended or cannot be joined.
// The message needs a turn of its own.
var ErrNotSteered = errors.New("no running turn took the message")

// Commander is a Session that has commands and skills of its own. Prompt.Command runs one.
type Commander interface {
	// Commands lists those that may run from a chat. A project's own are there only if it is trusted.
	// Those that would change the mode, the model or the conversation behind the chat's back are left out.
	Commands(ctx context.Context) ([]Command, error)
}

// Command is one of an agent's own commands or skills.
type Command struct {
	Name        string // without the slash
	Description string
	Hint        string // at its arguments; may be empty
}

// Meter is a Session that can tell what it has used. It may be asked during a turn.
type Meter interface {
	Usage(ctx context.Context) (Usage, error)
}

// Usage is what a conversation and its account have used. What the agent does not tell is zero.
type Usage struct {
	CostUSD                      float64 // of the conversation, by the agent's own estimate
	ContextTokens, ContextWindow int64
	Limits                       []Limit
}

// Limit is one allowance of the account's plan.
type Limit struct {
	Label   string  // "5 hours", "7 days"
	Percent float64 // used, from 0 to 100
	Resets  time.Time
}

// LimitError is the error of a turn that hit a limit of the account's plan.
type LimitError struct {
	Text   string
	Resets time.Time // zero if the agent does not tell
}

func (e *LimitError) Error() string { return e.Text }

// Confiner is an Agent whose commands the operating system can confine in auto mode.
type Confiner interface {
	// Unconfined says why it cannot do so on this computer, and how to mend that. It is nil if it can.
	Unconfined() error
}

// Unconfined is Confiner's answer for any agent.
func Unconfined(a Agent) error {
	if c, ok := a.(Confiner); ok {
		return c.Unconfined()
	}
	return errors.New(a.Info().Label + " runs its commands where linco-tray cannot confine them.")
}

// Planner is an Agent that heeds Prompt.Plan.
type Planner interface{ Plans() }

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

// Forwarder is an Agent that can give a prompt to a conversation which another process has open, as a terminal's has.
type Forwarder interface {
	// Forward reports whether that process took the prompt. If not, it never will.
	Forward(ctx context.Context, conversation, text string) (taken bool, err error)
}
