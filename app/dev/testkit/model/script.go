package model

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// Step is one response of the model: thinking, then text, then tool calls.
type Step struct {
	Thinking, Text []string // as deltas
	Calls          []Call
	Pace           time.Duration // the pause after each delta of text
	Gate           *Gate         // the response stays open after its text until this is released
	Status         int           // if set, the response is this HTTP error and nothing else
	LimitResets    time.Time     // if set, that error says that the plan's five hours are used up until then
	InputTokens    int           // reported as used; 0 means the constant InputTokens
}

// Call is a use of a tool. Each wire format turns Shell and Path into the tools that the request offers.
type Call struct {
	ID            string // set by the server
	Shell         string // a command to run, or
	Path, Content string // a file to write, or
	Name          string // any tool, with
	Input         any    // its arguments
}

// Say streams text.
func Say(deltas ...string) Step { return Step{Text: deltas} }

// Think streams reasoning. Use Together to follow it with something.
func Think(deltas ...string) Step { return Step{Thinking: deltas} }

// Shell runs a command.
func Shell(command string) Step { return Step{Calls: []Call{{Shell: command}}} }

// Write writes a file.
func Write(path, content string) Step { return Step{Calls: []Call{{Path: path, Content: content}}} }

// Tool calls a tool by the agent's own name for it.
func Tool(name string, input any) Step { return Step{Calls: []Call{{Name: name, Input: input}}} }

// Fail answers with an HTTP error, however often the agent retries. The error's message is FailureText.
func Fail(status int) Step { return Step{Status: status} }

// HitLimit answers that the account's plan is used up, as Anthropic and OpenAI do.
func HitLimit(resets time.Time) Step {
	return Step{Status: http.StatusTooManyRequests, LimitResets: resets}
}

// Hold keeps the response open until the gate is released or the agent hangs up.
func Hold(g *Gate) Step { return Step{Gate: g} }

// Together makes one response of several steps, such as text and three tool calls.
func Together(steps ...Step) Step {
	var all Step
	for _, s := range steps {
		all.Thinking = append(all.Thinking, s.Thinking...)
		all.Text = append(all.Text, s.Text...)
		all.Calls = append(all.Calls, s.Calls...)
		all.Pace = max(all.Pace, s.Pace)
		all.Status = max(all.Status, s.Status)
		all.InputTokens = max(all.InputTokens, s.InputTokens)
		if s.Gate != nil {
			all.Gate = s.Gate
		}
	}
	return all
}

// stream sends the step's text at its pace, and then waits at its gate. Wire formats call it for every step.
func (s Step) stream(ctx context.Context, send func(delta string)) {
	start := time.Now()
	for i, delta := range s.Text {
		if ctx.Err() != nil {
			return
		}
		send(delta)
		time.Sleep(time.Until(start.Add(time.Duration(i+1) * s.Pace)))
	}
	if g := s.Gate; g != nil {
		g.reach()
		select {
		case <-g.released:
		case <-ctx.Done():
		}
	}
}

// Gate lets a test keep a response open.
type Gate struct {
	reached, released chan struct{}
	reach, release    func()
}

// NewGate returns a closed gate.
func NewGate() *Gate {
	g := &Gate{reached: make(chan struct{}), released: make(chan struct{})}
	g.reach = sync.OnceFunc(func() { close(g.reached) })
	g.release = sync.OnceFunc(func() { close(g.released) })
	return g
}

// Reached reports whether a response has come to the gate.
func (g *Gate) Reached() bool {
	select {
	case <-g.reached:
		return true
	default:
		return false
	}
}

// Release lets all responses through, now and later.
func (g *Gate) Release() { g.release() }
