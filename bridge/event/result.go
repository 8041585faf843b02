package event

import "time"

// Result is a command's answer for programs; End has the one for people. A channel gives it its wire form.
type Result struct {
	Command string
	Data    any    // a Conversation, one of the types in this file, or else what marshals to JSON as it is
	Error   string // why the command failed; Data is then empty
}

// Help lists the commands.
type Help struct {
	Commands []Option
	Note     string
}

// Option is a command, a model or an effort, with the message that picks it.
type Option struct{ ID, Label, Description, Command string }

// Accounts lists a channel's accounts.
type Accounts struct {
	Channel string
	IDs     []string
}

// Projects lists the agent's projects.
type Projects struct {
	Current string
	Items   []ListedProject
}

// ListedProject is a project with the messages that choose it and that list its conversations.
type ListedProject struct {
	Project
	Real             string // its path with links resolved
	Select, Sessions string
}

// Conversations lists the saved conversations of Dir or, if Loose, those that have no project.
type Conversations struct {
	Dir   string
	Loose bool
	Limit int
	Items []ListedConversation
}

// ListedConversation is a conversation with the messages that continue and show it.
type ListedConversation struct {
	Saved
	Bind, History string
	Resume        string // the shell line that continues it in a terminal, if there is one
}

// Rounds is the end of a conversation, as it was asked for.
type Rounds struct {
	History
	Conversation string
	Limit        int
	Thinking     bool
	Reloaded     bool // it replaces what the service has stored
	Switched     bool // the chat was in another conversation before
	Took         time.Duration
}

// Setting is a chat's model or its effort.
type Setting struct {
	Status                     string // what was done: "list", "status", "cleared" or "set"
	Current, Previous, Default string
	Options                    []Option
}

// Settings is the model and the effort together.
type Settings struct {
	Model, Effort Setting
	Applied       bool   // they have just been set; an empty Previous was then the default
	ListError     string // why there are no options
}

// Profiles lists the agent's profiles.
type Profiles struct {
	Current, Default string
	Items            []ListedProfile
	Cancel           string // the message that picks none
}

// ListedProfile is a profile with the message that picks it.
type ListedProfile struct {
	Profile
	Bind string
}

// Update is an installation of another version of this program, which has begun unless it is Needless.
type Update struct {
	Current, Latest, Target string
	Needless                bool // Target is installed already
	StatusFile, LogFile     string
}
