// Package changes shows what each turn changed and takes it back, and gives a chat a worktree of its own.
package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"linco-tray/app/feature"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/checkpoint"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
	"linco-tray/bridge/git"
	"linco-tray/bridge/nudge"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/render"
	"linco-tray/bridge/status"
	"linco-tray/bridge/worktree"
)

const (
	// patience is how long a turn waits for its first checkpoint. What was copied by then speeds up the next try.
	patience = 30 * time.Second
	// pruneGap is the least time between two looks at the whole store.
	pruneGap = time.Hour
)

// Changes is safe for concurrent use.
type Changes struct {
	dir   string
	store *checkpoint.Store
	git   git.Program
	log   *slog.Logger
	// NeedTrust asks at the computer whether to trust a folder.
	NeedTrust func(dir string)
	// hider takes credentials out of a diff that goes to a remote chat as a file, which the chat's own filter does not read.
	hider func(project string) func(text string) string

	used   chan struct{} // receives after a turn
	latest sync.Map      // by chat and folder, what its latest turn with changes changed
	told   sync.Map      // by chat, the reason for having no checkpoints that it has heard
}

// New keeps its checkpoints in dir. It does no I/O.
func New(dir string, program git.Program, log *slog.Logger) *Changes {
	return &Changes{
		dir: dir, store: checkpoint.New(dir, program, checkpoint.Usual), git: program, log: log, NeedTrust: func(string) {}, used: make(chan struct{}, 1),
		hider: func(string) func(string) string { return strings.Clone },
	}
}

// Add gives the app the hook and the commands. Call it before the hub is made.
func Add(a *feature.App, needTrust func(dir string), hider func(project string) func(text string) string) *Changes {
	c := New(filepath.Join(a.Config().DataDir, "checkpoints"), a.Runner.Command, a.Log.Logger)
	c.NeedTrust, c.hider = needTrust, hider
	a.Hooks, a.Commands = append(a.Hooks, c.Hook, chat.NameGitSettings(c.git)), append(a.Commands, c.Commands()...)
	return c
}

// Commands lists the rows for the table of commands.
func (c *Changes) Commands() []command.Command {
	return []command.Command{
		{Name: "diff", Args: "[all|PATH]", About: "Show what the last turn changed", Plan: c.planDiff},
		{Name: "undo", About: "Take back the last turn's changes to files", Plan: c.planRestore},
		{Name: "redo", About: "Bring back what /undo took back", Plan: c.planRestore},
		{Name: "worktree", Args: "[NAME|done]", About: "Work on a branch and checkout of this chat's own", Plan: c.planWorktree},
	}
}

// Run takes back an undo that a crash cut short, and then keeps the store within its limits. It has no timer while no
// turn runs.
func (c *Changes) Run(a *feature.App) {
	defer c.store.Close()
	if err := c.store.Recover(a.Ctx); err != nil && a.Ctx.Err() == nil {
		c.log.Error("cannot finish an undo", "error", err)
		a.Alert(status.Alert{Title: "An undo was cut short", Text: err.Error()})
	}
	for last := (time.Time{}); a.Pause(time.Until(last.Add(pruneGap))); {
		if err := c.store.Prune(a.Ctx); err != nil && a.Ctx.Err() == nil {
			c.log.Warn("cannot remove old checkpoints", "error", err)
		}
		last = time.Now()
		select {
		case <-a.Ctx.Done():
		case <-c.used:
		}
	}
}

var errNoProject = errors.New("this folder holds the whole home folder, or linco-tray's own")

func isProject(in *chat.Chat, dir string) bool {
	roots := in.Roots()
	return !paths.Inside(roots.UserHome, dir) && !paths.Inside(roots.LincoHome, dir)
}

// Prepare implements chat.Deps.Expected: a project's first checkpoint is taken while the person types.
func (c *Changes) Prepare(ctx context.Context, in *chat.Chat, dir string) {
	if isProject(in, dir) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_ = c.store.Prepare(ctx, dir) // the turn meets any failure again, and tells
		nudge.Send(c.used)
	}
}

// Hook takes a checkpoint before and after a turn, and ends the turn with a line about its changes.
func (c *Changes) Hook(ctx context.Context, t *chat.Turn, dir string) func(context.Context) {
	id := t.Chat().Address().ID()
	if !isProject(t.Chat(), dir) {
		c.tellOnce(t, errNoProject)
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	open, err := c.store.Begin(limited, id, dir)
	if err != nil {
		if ctx.Err() == nil {
			c.tellOnce(t, err)
		}
		return nil
	}
	conversation := func() string { return t.Chat().Saved().Conversation }
	open.SurviveCrash(conversation)
	joined := open.Shared()
	if joined {
		t.Send(event.Notice{Text: "Another chat or a terminal is working in this folder too."})
	}
	return func(ctx context.Context) {
		defer nudge.Send(c.used)
		turn, err := open.End(ctx, conversation())
		if err == nil && turn != nil {
			err = c.summarise(ctx, t, dir, turn)
		}
		if err != nil {
			c.tellOnce(t, err)
		} else {
			c.told.Delete(id)
		}
		if _, err := worktree.Top(dir); joined && err == nil {
			t.Note("Another chat or a terminal was working in this folder. A worktree would keep the two apart.")
			t.Offer("Use a worktree", "/worktree")
		}
	}
}

// measure words how much a turn changed, and keeps that for Latest.
func (c *Changes) measure(ctx context.Context, dir string, turn *checkpoint.Turn) (string, error) {
	files, err := c.store.Describe(ctx, dir, turn.Changes)
	if err != nil {
		return "", err
	}
	size := totals(files, len(turn.Uncovered))
	c.latest.Store([2]string{turn.Chat, dir}, size)
	return size, nil
}

func (c *Changes) summarise(ctx context.Context, t *chat.Turn, dir string, turn *checkpoint.Turn) error {
	size, err := c.measure(ctx, dir, turn)
	if err != nil {
		return err
	}
	line := "Changed " + size
	here := dir == t.Chat().Saved().Workspace // the commands work in the folder that the chat is in now
	if !here {
		line += " in " + render.InlineCode(dir)
	}
	if turn.Shared {
		line += ", while another agent worked here too"
	}
	if t.Note(line + "."); here {
		t.Offer("Diff", "/diff #"+turn.ID)
		t.Offer("Undo", "/undo #"+turn.ID)
	}
	return nil
}

// tellOnce says why a turn cannot be undone, unless the chat's latest turn had the same reason.
func (c *Changes) tellOnce(t *chat.Turn, err error) {
	why := explain(err)
	if before, _ := c.told.Swap(t.Chat().Address().ID(), why); before != why {
		c.log.Warn("no checkpoint", "error", err)
		t.Note(fmt.Sprintf("Changes to files cannot be shown or undone: %s.", why))
	}
}

func explain(err error) string {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err // its path is in the store, and differs each time
	}
	switch {
	case errors.Is(err, git.ErrMissing):
		return "git is not installed on the computer"
	case errors.Is(err, syscall.ENOSPC):
		return "the computer's disk is full"
	case errors.Is(err, context.DeadlineExceeded):
		return "copying the project took too long, and goes on at the next turn"
	}
	return err.Error()
}
