package languages

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"sync"

	"linco-tray/app/control"
	"linco-tray/app/proc"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/approval"
	"linco-tray/lsp"
	"linco-tray/lsp/fault"
)

// chatAgent is one chat's agent, as the language servers know it.
type chatAgent struct {
	chat   string
	dir    func() string // the chat's folder, which can move while the agent runs
	ticket string
	edits  *lsp.Edits
	// agent is the process tree that first showed the ticket, which the tool server does as it starts. Guarded by chatAgents.mu.
	agent proc.Process
}

type chatAgents struct {
	program, home string

	mu     sync.Mutex
	byChat map[string]*chatAgent
}

func newChatAgents(home string) chatAgents {
	// Read now, because an update moves the running file aside. If it fails, each agent reports that its tools are off.
	program, _ := os.Executable()
	return chatAgents{program: program, home: home, byChat: map[string]*chatAgent{}}
}

// For implements chat.Tooling.
func (l *Shared) For(chat, dir string) ([]agent.ToolServer, agent.EditWatcher) {
	loaded := map[string]bool{}
	for _, c := range l.app.Hub.Snapshot().Chats {
		loaded[c.ID] = true
	}
	s := &chatAgent{chat: chat, dir: func() string { return l.folderOf(chat, dir) }, ticket: rand.Text(), edits: l.Edits()}
	l.agents.mu.Lock()
	defer l.agents.mu.Unlock()
	maps.DeleteFunc(l.agents.byChat, func(id string, _ *chatAgent) bool { return !loaded[id] })
	l.agents.byChat[chat] = s
	return []agent.ToolServer{{
		Name: "linco", Command: l.agents.program, Args: []string{"mcp", "--home", l.agents.home}, Env: map[string]string{TicketVariable: s.ticket},
	}}, s
}

// folderOf returns a chat's current folder, or the one in which its agent started if the chat is gone.
func (l *Shared) folderOf(chat, started string) string {
	for _, c := range l.app.Hub.Snapshot().Chats {
		if c.ID == chat && c.Project != "" {
			return c.Project
		}
	}
	return started
}

// Summary implements chat.Tooling.
func (l *Shared) Summary(ctx context.Context, chat, _ string) string {
	l.agents.mu.Lock()
	s := l.agents.byChat[chat]
	l.agents.mu.Unlock()
	if s == nil {
		return ""
	}
	return s.edits.Summary(ctx)
}

func (s *chatAgent) Before(ctx context.Context, paths []string) { s.edits.Before(ctx, s.dir(), paths) }
func (s *chatAgent) After(ctx context.Context, paths []string) string {
	return s.edits.After(ctx, s.dir(), paths)
}

// identify says who approves a caller's writes. The system tells which of our agents, if any, the caller descends
// from, so an agent gains nothing by dropping its ticket or by showing another chat's.
func (l *Shared) identify(ctx context.Context, r *Request) (Caller, error) {
	tree := l.app.Runner.Owner(control.Caller(ctx))
	s, err := l.agents.find(r.Ticket, tree)
	switch {
	case err != nil:
		return Caller{}, err
	case s != nil:
		if r.Ticket != "" {
			r.Workspace = s.dir()
		}
		return Caller{ID: s.ticket, Approve: l.approver(s.chat, s.dir())}, nil
	case tree != nil:
		// An agent of ours whose chat is not known. No mode applies, so a person answers.
		return Caller{ID: "no chat", Approve: l.approver("", r.Workspace)}, nil
	default:
		return Caller{}, nil
	}
}

// find returns the agent of a caller in a tree, or nil. Either argument may be empty.
func (all *chatAgents) find(ticket string, tree proc.Process) (*chatAgent, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	var shown, held *chatAgent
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

func (l *Shared) approver(chat, project string) lsp.Approver {
	return func(ctx context.Context, change lsp.Change) error {
		answer := l.app.Hub.Ask(ctx, approval.Request{
			Kind: approval.Permission, Chat: chat, Project: project, Tool: change.Tool, Detail: change.Title, Paths: change.Paths, Diff: change.Diff,
		})
		if !answer.Allowed() {
			return errors.New(wording.Refusal(answer))
		}
		return nil
	}
}
