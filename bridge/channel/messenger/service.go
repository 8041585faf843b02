package messenger

import (
	"context"
	"io"
	"time"

	"linco-tray/bridge/render"
)

// Service is what an adapter implements: one chat app's API and markup. Each method makes one attempt, within a time
// limit of its own, and is safe for concurrent use. Pacing, repeating and checking who may read are done for it.
type Service interface {
	Traits() Traits
	// Listen hands what arrives to the inbox, until ctx ends or the link fails. It is then called again after a wait.
	Listen(ctx context.Context, in Inbox) error
	// Send posts a message and returns its id. It must notify nobody whom the text names, and preview no link.
	Send(ctx context.Context, to Place, m Message) (id string, err error)
	// Edit replaces a message's text and buttons.
	Edit(ctx context.Context, in Place, id string, m Message) error
	Delete(ctx context.Context, in Place, id string) error
	Upload(ctx context.Context, to Place, f Upload) error
	// Download copies at most limit bytes of a file that came with a message.
	Download(ctx context.Context, f File, to io.Writer, limit int64) (int64, error)
	// Audience fails with Overheard unless all who can read a group chat are among paired.
	Audience(ctx context.Context, group Place, paired []string) error
}

// CommandMenu is a Service whose app shows a bot's commands. Only Place.User may be shown them.
type CommandMenu interface {
	SetCommands(ctx context.Context, in Place, commands []Command) error
}

// ButtonRemover is a Service that can take the buttons off a message without being given its text.
type ButtonRemover interface {
	RemoveButtons(ctx context.Context, in Place, id string) error
}

// Drafter is a Service that can show a passing text in a private chat, with a button that leads to Inbox.StopDraft.
// A draft lasts 30 seconds at least, or until the bot's next message there. Refused means that there are no drafts.
type Drafter interface {
	Draft(ctx context.Context, to Place, id int64, text render.Text) error
}

// Traits are a service's limits and abilities.
type Traits struct {
	// Text bounds one message. It needs room for 2,000 characters.
	Text render.Limit
	// ButtonRows and ButtonsPerRow bound a message's buttons. With none, reactions stand in for them, and Text needs
	// room for 4,000 characters.
	ButtonRows, ButtonsPerRow int
	// Prefix starts a command, where the service keeps "/" for itself.
	Prefix byte
	// FlatThreads says that in a thread nobody can reply to one message. An open question there takes the next as its reply.
	FlatThreads bool
	// CallsPerMinute and GroupCallsPerMinute bound what is sent, edited and deleted in one chat with all its threads.
	CallsPerMinute, GroupCallsPerMinute int
	// MaxUpload and MaxDownload are in bytes; 0 is no limit.
	MaxUpload, MaxDownload int64
	// Secrets are kept out of every error that is logged or shown.
	Secrets []string
}

// Place is where a message is.
type Place struct {
	// Chat is the service's id of a group or channel. For a person's private chat with the bot it is that person's id,
	// which the adapter turns into whatever the service needs.
	Chat string
	// Thread is a topic or thread in it. Each is a chat of its own, with its own project and conversation.
	Thread string
	// User is the person who wrote there, or for whom a message is meant.
	User string
}

// Private is a person's private chat with the bot.
func Private(user string) Place { return Place{Chat: user, User: user} }

// Group reports whether anyone but User may be there.
func (p Place) Group() bool { return p.Chat != p.User }

// Message is what one of the bot's messages shows.
type Message struct {
	Text    render.Text
	Buttons [][]Button
	Quiet   bool   // it comes without a sound
	ReplyTo string // the id of the message that it answers, which may be gone
	Attempt
}

// Button is one under a message.
type Button struct {
	Label string // plain text of at most 60 characters
	Data  string // at most 64 bytes of ASCII, which come back in a Press
	Style ButtonStyle
	// Emoji is set where the service has no buttons. The adapter may put it on the message, so that one tap reacts with it.
	Emoji string
}

// ButtonStyle is a button's colour, where there are any.
type ButtonStyle int

// The styles besides the plain one.
const (
	Approving ButtonStyle = iota + 1
	Refusing
)

// Upload is a file to send.
type Upload struct {
	Name, MIME string
	Size       int64
	Content    io.ReaderAt
	// Picture asks that it be shown in the chat, even at a loss of quality.
	Picture bool
	Attempt
}

// Incoming is a message from anyone. An old one is saved as JSON until a person wants it run.
// The adapter leaves out the bot's own, other bots', edits and the service's notices.
type Incoming struct {
	Place
	// ID is unique in the chat, and the same if the message comes again.
	ID string
	// Name and Username are what the sender calls themselves.
	Name, Username string
	// Text is Markdown, without the mention of the bot that it may have begun with.
	Text  string
	Files []File
	// Forwarded marks someone else's words.
	Forwarded bool
	// ReplyTo is the id of the message that it answers, RepliedText that one's text, and Quote a passage chosen from it.
	ReplyTo, RepliedText, Quote string
	// Sent is when it was written, by this computer's clock. Zero is now.
	Sent time.Time
}

// File is one that is still with the service.
type File struct {
	ID         string // whatever Download needs
	Name, MIME string
	Size       int64
	Voice      bool // it was recorded in the app, as a spoken message
}

// Press is a press on a button, by anyone.
type Press struct {
	Place
	ID      string // unique among presses, and the same if it comes again
	Message string // the id of the one that has the button
	Data    string
	// Answer shows the person a short text, which may be empty. It is not called for a stranger's press. A service that
	// wants a press acknowledged within seconds needs that done beforehand. If it is nil, or fails as it does for a
	// press that has waited, a text comes as a message.
	Answer func(ctx context.Context, text string) error
}
