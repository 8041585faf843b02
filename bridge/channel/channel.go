// Package channel defines what the bridge needs from a place where people chat. Each package below it adapts one.
package channel

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// Channel is one account on one service.
type Channel interface {
	Info() Info
	// Run keeps the account connected until ctx ends, and reports through host. Before it returns it spends
	// a moment on sending what is left.
	Run(ctx context.Context, host Host) error
	// Open returns the reply to a turn. It does no I/O, and may be called before Run.
	Open(Turn) Reply
}

// Retrier is a Channel whose link can fail.
type Retrier interface {
	// Retry ends a wait between two tries, even one that would never end. Open turns go on.
	Retry()
}

// Guard is a Channel whose chats can be removed, or closed to a person.
type Guard interface {
	// Allows reports whether the sender of an earlier message could still send it.
	Allows(Turn) bool
}

// ErrReload is the cause with which Run's context ends when the account's settings changed, and not the whole app.
var ErrReload = errors.New("The account's settings changed on the computer.")

// Info describes a channel.
type Info struct {
	// ID tells the channel from all others, and stays the same across restarts.
	ID    string
	Name  string // the service: "linco", "page"
	Label string // for people: "claude_1a2b on linco-demo"
	// Local is true where whoever writes is at this computer.
	Local bool
	// Buttons is true where a person can answer a request while the message that raised it waits.
	Buttons bool
	// Push is true where a message can be sent that nobody asked for. There a prompt joins the turn that is running.
	Push bool
	// FreshStart is true where /new makes sense, because the service has no way of its own to begin a conversation.
	FreshStart bool
	// MaxFile is the largest file that the transport can send, in bytes; 0 is no limit.
	MaxFile int64
}

// Reply carries the events of one turn, in order, ending with exactly one event.End.
// Send is never called concurrently. It must not wait for the network or call the Host.
type Reply interface {
	Send(event.Event)
}

// Address names a chat.
type Address struct {
	Channel string `json:"channel"` // Info.Name
	Account string `json:"account"`
	Agent   string `json:"agent"`
	Key     string `json:"key"` // the service's id of the conversation
}

// StorageID names the chat's folder under its agent's, as linco-connect does.
func (a Address) StorageID() string {
	sum := sha256.Sum256([]byte(a.Channel + ":" + a.Account + ":" + a.Key))
	return "sid_" + hex.EncodeToString(sum[:16])
}

// ID identifies the chat in snapshots and requests.
func (a Address) ID() string { return a.Agent + "-" + a.StorageID() }

// Turn is what a channel needs to address a reply. It is saved, so that a reply can follow a restart.
type Turn struct {
	Chat Address `json:"chat"`
	// ID is the message's id, unique in the channel. A repeat within 48 hours is dropped; the chat invents one if it is empty.
	ID string `json:"id"`
	// Route is the channel's own, and comes back unchanged.
	Route json.RawMessage `json:"route,omitempty"`

	// The chat sets the rest.
	Command bool `json:"command,omitempty"` // the message was one of our commands, not a prompt
	Late    bool `json:"-"`                 // the reply follows a restart
	// Unprompted marks a reply to no message of the channel's: news, or a scheduled prompt's turn. Its Route is an
	// earlier message's. It needs Info.Push.
	Unprompted bool `json:"unprompted,omitempty"`
}

// Message is a prompt or a command.
type Message struct {
	Turn
	Text  string
	Files []Attachment
	// Answers is the code of the request whose card the message replies to. While that is open, the text answers its
	// question, or denies it with that reason.
	Answers string
	// RepliesTo is the About of the outcome that the message replies to, or Forgotten.
	RepliesTo string
	// Literal marks a text that is a prompt whatever it says, such as a transcribed voice note.
	Literal bool
	// Profiles are for a chat that has none yet, each under an agent's word for one. The chat takes its own agent's.
	Profiles map[string]string
}

// Forgotten stands for an event.End's About that the channel no longer has.
const Forgotten = "forgotten"

// Attachment is a file that came with a message.
type Attachment struct {
	Name, MIME string // as the sender gave them
	Voice      bool   // it is a voice note, whose words are the message
	// Path is a file from Host.Spool. Receive takes it over, whatever becomes of the message.
	Path string
	Size int64
	URL  string // in place of Path: a link, which is never downloaded
	Err  error  // in place of both: why the file could not be taken, which fails the message
	// Fetch stands in for Path, Size and Err while the file is still with the service. The chat calls it when the
	// message's turn has come, so a download is ordered, stopped and accounted for like the rest of a turn.
	Fetch func(context.Context) (path string, size int64, err error)
}

// Limits bound a message's attachments, so that a channel can stop reading early. The chat enforces them.
type Limits struct {
	Count                 int
	FileBytes, TotalBytes int64
	Blocked               []string // extensions, with the dot
}

// Size words one of those limits for people.
func Size(bytes int64) string {
	switch {
	case bytes >= 1<<20:
		return fmt.Sprintf("%.4g MiB", float64(bytes)/(1<<20))
	case bytes >= 1<<10:
		return fmt.Sprintf("%.4g KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// Host is the bridge, as one channel sees it. Its methods are safe for concurrent use and return quickly.
type Host interface {
	// Receive takes a message. Once it returns, the message is on disk and will get its outcome through Open.
	Receive(Message)
	// Reroute saves a turn's new Route, for an outcome that follows a restart.
	Reroute(Turn)
	// Delivered reports that a turn's End has provably arrived, or never can. Until then a restart sends it again.
	Delivered(Turn)
	// Stop stops the chat's turn with this id, running or queued. An empty id stops all that the chat is doing.
	Stop(chat Address, turn string)
	// Answer settles one of the chat's requests. With an empty id it settles the only open one of that kind.
	// The error is a sentence for the person, and lists the codes if there are several.
	Answer(chat Address, id string, kind approval.Kind, a approval.Answer) error
	// Spool creates a private temporary file for an Attachment.
	Spool() (*os.File, error)
	Limits() Limits
	// SetLink reports the state of the connection.
	SetLink(state LinkState, detail string)
}

// LinkState is how a channel's connection is doing.
type LinkState string

// The states.
const (
	Connecting LinkState = "connecting"
	Connected  LinkState = "connected" // the service has proved that it accepts us
	Offline    LinkState = "offline"   // will try again by itself
	Rejected   LinkState = "rejected"  // needs a person: a bad token, or another program using it
)
