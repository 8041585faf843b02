// Package event is the vocabulary that flows from an agent, through its chat, to a channel.
// It is all that agents and channels have in common.
package event

import (
	"io"
	"time"

	"linco-tray/bridge/approval"
)

// Event is one of the types in this package. Receivers ignore those that they have no use for.
type Event interface{ event() }

// Text is the next piece of the agent's reply.
type Text struct{ Delta string }

// Thinking is the next piece of the model's reasoning.
type Thinking struct{ Delta string }

// ToolCall announces a tool step. The chat sets Started and bounds Input.
type ToolCall struct {
	ID, Name string
	Input    string
	Started  time.Time

	// The rest lets a step be worded for a person, whatever the agent calls its tools.
	Kind StepKind
	// Path is the file or folder that the step works on. It is relative if it lies in the agent's folder.
	Path string
	// MoreFiles counts the files that an edit changes besides Path.
	MoreFiles int
	// Added and Removed count an edit's lines. Both are 0 where that is not known.
	Added, Removed int
	// Subject is a search's pattern, a fetch's address, or the task of a sub-agent. A command's line is Input.
	Subject string
}

// StepKind is what a tool step does. It is empty for any other tool, which has only its Name.
type StepKind string

// The kinds of step.
const (
	StepCommand  StepKind = "command"
	StepRead     StepKind = "read"
	StepEdit     StepKind = "edit" // also creates, moves and deletes
	StepSearch   StepKind = "search"
	StepFetch    StepKind = "fetch" // from the web, a search of it too
	StepSubAgent StepKind = "sub-agent"
)

// ToolResult ends a tool step. The chat fills in Name and the times from the call, and bounds Output.
type ToolResult struct {
	ID, Name       string
	Output         string
	Failed         bool
	Started, Ended time.Time
}

// Notice is news that is no part of the answer.
type Notice struct {
	Text string
	// Passing marks one that no longer matters when the turn is over, such as a place in the queue or a retry.
	Passing bool
}

// Conversation gives the id under which the agent can resume this conversation. Send it as soon as resuming would work.
type Conversation struct{ ID string }

// Moved says that the agent has changed its working folder for good, as when it enters or leaves a worktree.
// The session goes on in Dir, which is absolute, and a later session should start there.
type Moved struct{ Dir string }

// Usage is the tokens that one turn, or one step of it, used. The chat adds them up.
type Usage struct{ Input, Output, CacheRead, CacheWrite int64 }

// CompactionPhase is how far a compaction has come.
type CompactionPhase string

// The phases.
const (
	CompactionStarted   CompactionPhase = "started"
	CompactionCompleted CompactionPhase = "completed"
	CompactionFailed    CompactionPhase = "failed"
)

// Compaction reports that the agent is shortening its context.
type Compaction struct {
	Phase  CompactionPhase
	Manual bool
	Error  string
}

// Idle ends work that the agent began by itself, between prompts. It goes no further than the chat.
type Idle struct{ Err error }

func (Text) event()         {}
func (Thinking) event()     {}
func (ToolCall) event()     {}
func (ToolResult) event()   {}
func (Notice) event()       {}
func (Conversation) event() {}
func (Moved) event()        {}
func (Usage) event()        {}
func (Compaction) event()   {}
func (Idle) event()         {}

// The events below come from the chat, never from an agent.

// Loaded describes the chat. It is the first event after the chat comes into memory.
type Loaded struct {
	Agent, Conversation                string
	Workspace, RuntimeDir, Attachments string
	Images                             bool // the agent takes images
}

// Started says that the message has left the queue and the agent is working on it.
type Started struct{}

// Asked shows a request that waits for a person.
type Asked struct{ Request approval.Request }

// Settled withdraws a request that Asked showed. If that reply has ended, it comes on an unprompted one, where those can be sent.
type Settled struct {
	Request approval.Request
	Answer  approval.Answer
}

// Choices offers commands to pick from. End lists them too, for channels without buttons.
type Choices struct {
	Of    string // what is being chosen: "model", "effort", "project", "session", "agent", "profile", "mode" or "withdrawal"
	Items []Choice
}

// Choice is one button.
type Choice struct {
	Label, Value string
	Command      string // the message that picks it
	Current      bool
}

// Reference is a local file that an answer links to.
type Reference struct {
	Name, Path, Relative string
	Command              string // the message that fetches it
	// Picture marks an image that Command sends without a question.
	Picture bool `json:",omitempty"`
}

// File is a file to send. Content is the open file that was judged; the channel closes it when done.
type File struct {
	Reference
	MIME    string
	Size    int64
	Content interface {
		io.ReaderAt
		io.Closer
	}
}

// Reason is why a turn ended.
type Reason string

// The reasons.
const (
	Completed Reason = "completed"
	Failed    Reason = "error"
	Cancelled Reason = "cancelled"
)

// End is a message's one outcome, and the last event of its reply.
type End struct {
	Reason       Reason      `json:"reason"`
	Text         string      `json:"text"`            // the whole answer as Markdown, errors included; never empty
	Error        string      `json:"error,omitempty"` // the cause alone, when Reason is Failed
	Conversation string      `json:"conversation,omitempty"`
	References   []Reference `json:"references,omitempty"`
	// Actions are commands to offer as buttons under the answer. Where those cannot be shown, Text lists them.
	Actions []Choice `json:"actions,omitempty"`
	// About is set if the text comes from a conversation other than the chat's, such as a terminal's. The channel hands
	// it back unchanged with any message that replies to this one.
	About string `json:"about,omitempty"`
}

func (Loaded) event()  {}
func (Started) event() {}
func (Asked) event()   {}
func (Settled) event() {}
func (Result) event()  {}
func (Choices) event() {}
func (File) event()    {}
func (End) event()     {}
