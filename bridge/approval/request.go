// Package approval holds every open request for a person's decision. The tray, notifications, the page,
// the command line and chats are all just clients of its Broker.
package approval

import (
	"slices"
	"time"
)

// Kind says what is being asked, which decides who may answer and whether a mode can.
type Kind string

// The kinds of request.
const (
	Permission Kind = "permission" // an agent wants to use a tool
	Danger     Kind = "danger"     // a chat command wants to do something risky, such as sending a private file
	Questions  Kind = "questions"  // an agent wants answers; always goes to a person
	Plan       Kind = "plan"       // an agent wants its plan accepted; always goes to a person
	Trust      Kind = "trust"      // may the folders in Paths run their own code? Only this computer answers
	Bypass     Kind = "bypass"     // a chat wants yolo mode; only this computer answers
)

// Request is one thing to decide. Its texts come from outside: every surface must show them as plain text.
type Request struct {
	// ID is the short code that people type. The broker sets it, with Created and Expires.
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`

	// The chat that asks fills in where the request comes from.
	Chat     string `json:"chat,omitempty"`     // status.Chat.ID; empty when no chat asks
	Terminal string `json:"terminal,omitempty"` // status.Terminal.ID, if an agent in a terminal asks
	Agent    string `json:"agent,omitempty"`
	Project  string `json:"project,omitempty"` // absolute folder

	Kind    Kind     `json:"kind"`
	Tool    string   `json:"tool,omitempty"`    // "Bash", "Edit", "/get"
	Command string   `json:"command,omitempty"` // the whole shell command, if it is one
	Dir     string   `json:"dir,omitempty"`     // where it runs; the judge clears it if that is Project
	Paths   []string `json:"paths,omitempty"`   // absolute paths that it reads or writes
	Host    string   `json:"host,omitempty"`    // what a confined command or a web tool wants to reach, with its port unless that is 80 or 443
	Diff    string   `json:"diff,omitempty"`    // the whole unified diff, if it is an edit
	// Detail is the rest of what a person must read: a plan, a tool's arguments, the agent's reason.
	Detail    string     `json:"detail,omitempty"`
	Questions []Question `json:"questions,omitempty"`

	// Dangers are the reasons for a warning. The judge adds those that it finds in Command and Paths.
	Dangers []string `json:"dangers,omitempty"`
	// Outside marks a request that crosses the agent's boundary, which auto mode does not confirm.
	// The judge also sets it when one of Paths is outside Project.
	Outside bool `json:"outside,omitempty"`
	// Unbounded marks a command whose reach is only known when it runs. Auto mode does not confirm that either.
	Unbounded bool `json:"unbounded,omitempty"`
	// Sandboxed is the adapter's promise that the command runs confined if auto mode confirms it.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Unsandboxed marks a command that runs outside the sandbox which is its agent's boundary, whatever it names.
	Unsandboxed bool `json:"unsandboxed,omitempty"`
	// Enclosed marks a request of an agent that runs in the sandbox as a whole, so that no approval lets it out.
	Enclosed bool `json:"-"`
	// Fetches is what a tool that reads the web was given: an address, or a text that holds some.
	Fetches string `json:"-"`
	// External marks a tool of an MCP server or an extension, which runs outside any sandbox.
	External bool `json:"-"`
	// Secret marks a request that quotes a file of credentials. The judge sets it; see ForRemote.
	Secret      bool   `json:"secret,omitempty"`
	SecretFiles string `json:"-"` // the names of those files
	// LocalOnly requests wait for an answer from this computer, in every mode. The judge also sets it on what could
	// change linco-tray itself, which only yolo answers.
	LocalOnly bool `json:"localOnly,omitempty"`
	// PersonOnly requests are never answered by a mode or by an earlier "for this chat".
	PersonOnly bool `json:"personOnly,omitempty"`
	// Once hides "Approve for this chat".
	Once bool `json:"once,omitempty"`
	// Offers are the wider approvals that the judge offers for it. Draw them from Approvals.
	Offers []Offer `json:"offers,omitempty"`
}

// Question is one of the questions of a Questions request.
type Question struct {
	Text    string   `json:"text"`
	Options []Option `json:"options,omitempty"` // free text is always allowed too
	Multi   bool     `json:"multi,omitempty"`
}

// Option is a suggested answer.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
	Preview     string `json:"preview,omitempty"` // a mock-up or code that shows what it would look like
}

// Verdict is how a request ended. Anything that Answer.Allowed does not list refuses, the zero value included.
type Verdict string

// The verdicts. The broker gives the last two, and clients the rest.
const (
	Allow           Verdict = "allow"
	AllowForChat    Verdict = "allow-for-chat"    // this very command or file
	AllowStarts     Verdict = "allow-starts"      // commands that begin alike, for the chat
	AllowEdits      Verdict = "allow-edits"       // all edits in the project, for the chat
	AllowForProject Verdict = "allow-for-project" // a host or an external tool, until it is withdrawn
	Deny            Verdict = "deny"
	Expired         Verdict = "expired"
	Withdrawn       Verdict = "withdrawn"
)

// Origin says who answered.
type Origin struct {
	Local bool   `json:"local"` // at this computer, as opposed to through a remote chat
	Via   string `json:"via"`   // "menu", "notification", "page", "cli", a channel's name, or a mode
}

// ViaAuto is the Via of what auto mode confirms.
const ViaAuto = "auto mode"

// Answer settles a request.
type Answer struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"` // passed to the agent with a refusal
	// Choices answers Questions: for each question, the chosen labels or one free text.
	// For Trust it may hold one list: the part of Paths to trust. Without it, all are trusted.
	Choices [][]string `json:"choices,omitempty"`
	Origin  Origin     `json:"origin"`
	// Confined is set when auto mode confirms a Sandboxed request. The adapter must then keep its promise.
	Confined bool `json:"-"`
}

// Allowed reports whether the answer approves.
func (a Answer) Allowed() bool {
	return slices.Contains([]Verdict{Allow, AllowForChat, AllowStarts, AllowEdits, AllowForProject}, a.Verdict)
}
