package app

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"sync"

	"linco-tray/app/control"
	"linco-tray/app/languages"
	"linco-tray/app/proc"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/live"
	"linco-tray/bridge/approval"
	"linco-tray/lsp"
	"linco-tray/lsp/fault"
)

// A seat is one chat's agent, as the language servers know it.
type seat struct {
	chat, dir string
	ticket    string
	edits     *lsp.Edits
	// agent is the process tree that first showed the ticket, which the tool server does as it starts. Guarded by seats.mu.
	agent proc.Process
}

type seats struct {
	program, home string

	mu     sync.Mutex
	byChat map[string]*seat
}

func newSeats(home string) seats {
	// Read now, because an update moves the running file aside. If it fails, each agent reports that its tools are off.
	program, _ := os.Executable()
	return seats{program: program, home: home, byChat: map[string]*seat{}}
}

// For implements chat.Tooling.
func (l *languageServers) For(chat, dir string) ([]agent.ToolServer, agent.EditWatcher) {
	loaded := map[string]bool{}
	for _, c := range l.app.hub.Snapshot().Chats {
		loaded[c.ID] = true
	}
	s := &seat{chat: chat, dir: dir, ticket: rand.Text(), edits: l.Edits()}
	l.seats.mu.Lock()
	defer l.seats.mu.Unlock()
	maps.DeleteFunc(l.seats.byChat, func(id string, _ *seat) bool { return !loaded[id] })
	l.seats.byChat[chat] = s
	return []agent.ToolServer{{
		Name: "linco", Command: l.seats.program, Args: []string{"mcp", "--home", l.seats.home}, Env: map[string]string{languages.TicketVariable: s.ticket},
	}}, s
}

// Summary implements chat.Tooling.
func (l *languageServers) Summary(ctx context.Context, chat, _ string) string {
	l.seats.mu.Lock()
	s := l.seats.byChat[chat]
	l.seats.mu.Unlock()
	if s == nil {
		return ""
	}
	return s.edits.Summary(ctx)
}

func (s *seat) Before(ctx context.Context, paths []string) { s.edits.Before(ctx, s.dir, paths) }
func (s *seat) After(ctx context.Context, paths []string) string {
	return s.edits.After(ctx, s.dir, paths)
}

// identify says who approves a caller's writes. The system tells which of our agents, if any, the caller descends
// from, so an agent gains nothing by dropping its ticket or by showing another chat's.
func (l *languageServers) identify(ctx context.Context, r *languages.Request) (languages.Caller, error) {
	tree := l.app.runner.Owner(control.Caller(ctx))
	s, err := l.seats.find(r.Ticket, tree)
	switch {
	case err != nil:
		return languages.Caller{}, err
	case s != nil:
		if r.Ticket != "" {
			r.Workspace = s.dir
		}
		return languages.Caller{ID: s.ticket, Approve: l.approver(s.chat, s.dir)}, nil
	case tree != nil:
		// An agent of ours whose chat is not known. No mode applies, so a person answers.
		return languages.Caller{ID: "no chat", Approve: l.approver("", r.Workspace)}, nil
	default:
		return languages.Caller{}, nil
	}
}

// find returns the seat of a caller in a tree, or nil. Either argument may be empty.
func (all *seats) find(ticket string, tree proc.Process) (*seat, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	var shown, held *seat
	for _, s := range all.byChat {
		if s.ticket == ticket {
			shown = s
		}
		if tree != nil && s.agent == tree {
			held = s
		}
	}
	switch {
	case ticket == "", shown != nil && shown == held:
		return held, nil
	case shown == nil, held != nil, shown.agent != nil && running(shown.agent):
		return nil, fault.New(fault.Denied, "These tools belong to another chat, or to an agent that has been replaced. /reload in the chat starts a new one.")
	}
	shown.agent = tree
	return shown, nil
}

func running(p proc.Process) bool {
	select {
	case <-p.Done():
		return false
	default:
		return true
	}
}

func (l *languageServers) approver(chat, project string) lsp.Approver {
	return func(ctx context.Context, change lsp.Change) error {
		answer := l.app.hub.Ask(ctx, approval.Request{
			Kind: approval.Permission, Chat: chat, Project: project, Tool: change.Tool, Detail: change.Title, Paths: change.Paths, Diff: change.Diff,
		})
		if !answer.Allowed() {
			return errors.New(live.Refusal(answer))
		}
		return nil
	}
}
