// Package demo is a scripted agent that needs no account and no program. It lets a newcomer try an approval:
// each message becomes a request to save it as a note in the chat's own workspace.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

// pace is the pause after each word, so that a person can see the reply stream.
const pace = 12 * time.Millisecond

const (
	thought = "This is a script, so there is nothing to work out. I will say what I am, then ask to save the message as a note."
	opening = "I am the **demo agent**: a short script, not a real model. I cannot understand your message, " +
		"but I can show how an approval works.\n\n" +
		"1. I ask to save your message as a note in my own workspace.\n" +
		"2. In `manual` mode, you approve or deny it here or in the tray.\n" +
		"3. I tell you what happened.\n\n"
)

type demo struct{}

// New returns the demo agent, which has no settings.
func New(agent.Config, agent.System) agent.Agent { return demo{} }

func (demo) Info() agent.Info { return agent.Info{Name: "demo", Label: "Demo (no real model)"} }

func (demo) Check(context.Context) (string, error) { return "built in", nil }

func (demo) Start(_ context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	if !filepath.IsAbs(opts.RuntimeDir) {
		return nil, errors.New("The demo agent has no folder of its own to write in.")
	}
	// Options.Dir may be a real project, so it is never used.
	s := &session{host: host, dir: filepath.Join(opts.RuntimeDir, "workspace")}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

type session struct {
	host agent.Host
	dir  string
	life context.Context
	end  context.CancelFunc
}

func (s *session) Configure(context.Context, agent.Settings) error { return nil }
func (s *session) Done() <-chan struct{}                           { return s.life.Done() }
func (s *session) Close()                                          { s.end() }

func (s *session) Turn(ctx context.Context, p agent.Prompt) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	s.stream(ctx, thought, func(word string) event.Event { return event.Thinking{Delta: word} })
	s.say(ctx, opening)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	name := s.freeName()
	path := filepath.Join(s.dir, name)
	note := "# Note from the demo\n\n" + strings.TrimSpace(p.Text) + "\n"
	s.host.Emit(event.ToolCall{ID: name, Name: "Write", Input: name})
	answer := s.host.Ask(ctx, approval.Request{
		Kind: approval.Permission, Tool: "Write", Paths: []string{path},
		Diff: udiff.Unified("/dev/null", name, "", note),
	})
	if !answer.Allowed() || ctx.Err() != nil {
		s.host.Emit(event.ToolResult{ID: name, Output: "Not written.", Failed: true})
		s.say(ctx, refusal(answer.Verdict)+", so I wrote nothing. Send another message to try again.")
		return ctx.Err()
	}
	if err := create(path, note); err != nil {
		s.host.Emit(event.ToolResult{ID: name, Output: err.Error(), Failed: true})
		return fmt.Errorf("The demo agent could not save its note: %w", err)
	}
	s.host.Emit(event.ToolResult{ID: name, Output: fmt.Sprintf("Wrote %d bytes.", len(note))})
	s.say(ctx, fmt.Sprintf("The request was approved, so I wrote [%s](%s). To see the other modes, send:\n\n```\n/approve\n```\n",
		name, linkTarget(path)))
	return ctx.Err()
}

func refusal(v approval.Verdict) string {
	switch v {
	case approval.Deny:
		return "The request was denied"
	case approval.Expired:
		return "Nobody answered in time"
	default:
		return "The request was withdrawn"
	}
}

func (s *session) say(ctx context.Context, text string) {
	s.stream(ctx, text, func(word string) event.Event { return event.Text{Delta: word} })
}

func (s *session) stream(ctx context.Context, text string, as func(string) event.Event) {
	for word := range strings.SplitAfterSeq(text, " ") {
		if ctx.Err() != nil {
			return
		}
		s.host.Emit(as(word))
		time.Sleep(pace)
	}
}

// freeName picks a note that does not exist yet, so that the diff is always that of a new file.
func (s *session) freeName() string {
	for n := 1; ; n++ {
		name := fmt.Sprintf("note-%d.md", n)
		if _, err := os.Lstat(filepath.Join(s.dir, name)); err != nil {
			return name
		}
	}
}

// create refuses to replace a file, or follow a link, that appeared while the request was open.
func create(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// linkTarget spells a path as a Markdown link's target.
func linkTarget(path string) string {
	path = filepath.ToSlash(path)
	if strings.ContainsAny(path, " ()") {
		return "<" + path + ">"
	}
	return path
}
