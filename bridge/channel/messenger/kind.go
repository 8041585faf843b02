package messenger

import (
	"context"
	"slices"
	"time"
)

// Kind is one chat app, as settings, the command line and the page need it. Each adapter exports one.
type Kind struct {
	Name  string // in addresses, settings and commands, in lower case
	Label string // for people
	Help  string // how to get what Fields ask for
	// Fields are the keys of a Login.
	Fields []Field

	// Read checks a login without the network, and finds a token in the text pasted around it. The bot's id stays
	// when its token is replaced, and is safe in a file's name. The error is a sentence for the person.
	Read func(Login) (clean Login, botID string, err error)
	// Check asks the service whose login this is, without disturbing a running bot. What it returns is what to save.
	Check func(context.Context, Login) (name string, save Login, err error)
	// ValidUser reports whether a text can be a person's id.
	ValidUser func(id string) bool
	// InviteLink opens the bot's chat with a pairing code filled in. It is nil where there is no such link.
	InviteLink func(name, code string) string
	// JoinLink adds the bot to a server, where a person must share one with it to write to it. It is nil elsewhere.
	JoinLink func(botID string) string
	// Open makes the adapter for a login that Read accepts. It does no I/O.
	Open func(Config) Service
}

// Mention writes a bot's name as people know it.
func (Kind) Mention(name string) string { return "@" + name }

// Login is how to reach a bot: its own keys in config.json.
type Login map[string]string

// Field is one key of a Login.
type Field struct {
	Key, Label, Default string
	Flag, Variable      string // that give it on the command line and in the environment
	Secret, Optional    bool
	// Issued marks one that Check makes, and that no person gives.
	Issued bool
}

// Asked lists the Fields that a person gives.
func (k Kind) Asked() []Field {
	return slices.DeleteFunc(slices.Clone(k.Fields), func(f Field) bool { return f.Issued })
}

// Config is one bot.
type Config struct {
	Account string
	Login   Login
	// Agent is for chats that have not chosen one.
	Agent string
	// DataDir holds a folder for each Kind, in which a bot's files start with its id.
	DataDir string
	// Commands are those that the bridge knows.
	Commands []Command
	// Menu lists those for the menu of a chat with this agent. It may be nil.
	Menu func(agent string) []Command
	// Paired lists the ids of the people who may use the bot. It is asked at every step, and must be quick.
	Paired func() []string
	// Allowed lists the group chats in which the owner lets the bot post although others can read them. It may be nil.
	Allowed func() []string
	// Agents lists those that a chat may choose.
	Agents func() []Agent
	// Second is the unit of all pacing. Only tests shorten it.
	Second time.Duration
}

// Command is one that a chat may send.
type Command struct{ Name, About string }

// Agent is one that a chat may choose.
type Agent struct{ Name, Label string }

// Person is an account on the service. Its owner chooses the names, so only the ID proves anything. Where a service's
// own id can be taken over, the adapter makes the person's identity key part of the ID.
type Person struct{ ID, Name, Username string }
