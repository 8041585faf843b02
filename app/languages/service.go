// Package languages carries requests from other processes to the language servers. A Service answers them, in the
// app or, while none runs, in the process that asks. A Link finds the right one for each request.
package languages

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/paths"
	"linco-tray/bridge/safefile"
	"linco-tray/bridge/status"
	"linco-tray/lsp"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/edit"
	"linco-tray/lsp/fault"
)

// sessionLife is as long as a preview lasts, after which a quiet client has nothing worth keeping.
const sessionLife = 10 * time.Minute

// Op is a kind of request.
type Op string

// The kinds of request.
const (
	Hello   Op = "hello"   // lets the app see who holds a ticket
	Tool    Op = "tool"    // calls the tool Name with Arguments
	Command Op = "command" // runs a person's command, given as Args
	Before  Op = "before"  // the files in Args are about to be edited
	After   Op = "after"   // they have been
	Summary Op = "summary" // the turn is over
)

// Request is one thing to do.
type Request struct {
	Op        Op              `json:"op"`
	Name      string          `json:"name,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Args      []string        `json:"args,omitempty"`

	// The Link sets the rest.
	Workspace string `json:"workspace"`
	Session   string `json:"session"`
	Ticket    string `json:"ticket,omitempty"`
}

// Reply is a tool's JSON or a text for people, or else a failure.
type Reply struct {
	Text  string       `json:"text"`
	Fault *fault.Error `json:"fault,omitempty"`
	// Stopping says that the app's shutdown caused the failure.
	Stopping bool `json:"stopping,omitempty"`
}

// Caller says who must approve a request's writes. The zero value is a client that asks its user itself.
type Caller struct {
	ID      string
	Approve lsp.Approver
}

// Service is a Manager with its clients.
type Service struct {
	*lsp.Manager
	trust lsp.Trust

	mu       sync.Mutex
	sessions map[sessionKey]*session
	repairs  []lsp.Repair
}

type sessionKey struct{ id, workspace, caller string }

type session struct {
	client *lsp.Client
	edits  *lsp.Edits
	expiry *time.Timer
}

// NewService returns a Service. It does no I/O. A chat's own workspace, below dataDir, needs no trust.
// tell hears what became of each commit that a crash cut short.
func NewService(o lsp.Options, dataDir string, tell func(status.Alert)) *Service {
	o.Trust = ownWorkspaces{o.Trust, dataDir}
	s := &Service{trust: o.Trust, sessions: map[sessionKey]*session{}}
	o.Repaired = func(repair lsp.Repair) {
		s.mu.Lock()
		// One that fails is tried again before every commit.
		known := slices.ContainsFunc(s.repairs, func(r lsp.Repair) bool { return len(r.Artifacts) > 0 && describe(r) == describe(repair) })
		if !known {
			s.repairs = append(s.repairs, repair)
		}
		s.mu.Unlock()
		if !known {
			tell(describe(repair))
		}
	}
	o.Files = safefile.Files{}
	s.Manager = lsp.New(o)
	return s
}

type ownWorkspaces struct {
	lsp.Trust
	dataDir string
}

func (t ownWorkspaces) Trusted(dir string) bool {
	if t.Trust.Trusted(dir) {
		return true
	}
	rel, inside := disk.Rel(disk.Real(t.dataDir), disk.Real(dir))
	own := paths.InChat(strings.Split(rel, "/"))
	return inside && own != nil && own[0] == paths.Workspace
}

// StopUntrusted ends the servers whose folders are no longer trusted, and returns when they are gone.
func (s *Service) StopUntrusted() {
	for _, server := range s.Snapshot().Servers {
		if !s.trust.Trusted(server.Root) {
			s.Stop(server.ID, server.Root)
		}
	}
}

// Do answers a request.
func (s *Service) Do(ctx context.Context, r Request, who Caller) (reply Reply) {
	var err error
	switch r.Op {
	case Hello:
	case Tool:
		var result json.RawMessage
		result, err = s.session(r, who).client.Call(ctx, r.Name, r.Arguments)
		reply.Text = string(result)
	case Command:
		reply.Text, err = s.Command(ctx, r.Workspace, r.Args...)
	case Before:
		s.session(r, who).edits.Before(ctx, r.Workspace, r.Args)
	case After:
		reply.Text = s.session(r, who).edits.After(ctx, r.Workspace, r.Args)
	case Summary:
		reply.Text = s.session(r, who).edits.Summary(ctx)
	default:
		err = fault.New(fault.InvalidInput, "The running linco-tray does not know this request. Restart it, so that it is the same version as its client.")
	}
	if err != nil {
		return Reply{Fault: fault.Public(err)}
	}
	return reply
}

func (s *Service) session(r Request, who Caller) *session {
	key := sessionKey{r.Session, r.Workspace, who.ID}
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.sessions[key]; known != nil && known.expiry.Stop() {
		known.expiry.Reset(sessionLife)
		return known
	}
	fresh := &session{client: s.Client(r.Workspace, who.Approve), edits: s.Edits()}
	fresh.expiry = time.AfterFunc(sessionLife, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.sessions[key] == fresh {
			delete(s.sessions, key)
		}
	})
	s.sessions[key] = fresh
	return fresh
}

// Command runs a person's command. To a status it adds what only the whole Service knows.
func (s *Service) Command(ctx context.Context, workspace string, words ...string) (string, error) {
	text, err := s.Manager.Command(ctx, workspace, words...)
	if err != nil || len(words) > 0 && !strings.EqualFold(words[0], "status") {
		return text, err
	}
	workspace = disk.Real(workspace)
	var elsewhere []string
	for _, server := range s.Snapshot().Servers {
		if !disk.Within(workspace, server.Root) {
			elsewhere = append(elsewhere, server.ID+" in "+filepath.Base(server.Root))
		}
	}
	if len(elsewhere) > 0 {
		text += "\nRunning for other projects: " + strings.Join(elsewhere, ", ")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, repair := range s.repairs {
		if disk.Within(workspace, repair.Workspace) || disk.Within(repair.Workspace, workspace) {
			news := describe(repair)
			text += "\n" + news.Title + ". " + news.Text
		}
	}
	return text, nil
}

func describe(r lsp.Repair) status.Alert {
	const named = 5
	backups := slices.Clone(r.Artifacts[:min(len(r.Artifacts), named)])
	if more := len(r.Artifacts) - named; more > 0 {
		backups = append(backups, fmt.Sprintf("and %d more", more))
	}
	kept := " The old content is in " + strings.Join(backups, ", ") + "."
	what := "An interrupted edit in " + filepath.Base(r.Workspace)
	switch r.Status {
	case edit.Applied:
		return status.Alert{Title: what + " was completed", Text: "Every file has its new content."}
	case edit.ManualRecovery:
		return status.Alert{Title: what + " needs you", Text: "Files that have changed since were left alone, and the rest were put back." + kept}
	case edit.RollbackIncomplete:
		return status.Alert{Title: what + " needs you", Text: "Some files could not be put back. Check the disk's space and permissions, then restart linco-tray." + kept}
	default:
		return status.Alert{Title: what + " was undone", Text: "Every file is as it was before."}
	}
}
