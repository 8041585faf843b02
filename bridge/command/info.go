package command

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

func (tb *Table) status(_ context.Context, t *chat.Turn) (string, error) {
	c := t.Chat()
	now, saved, setup := c.Status(), c.Saved(), c.Setup()
	state := string(now.State)
	if now.Queued > 0 {
		state += fmt.Sprintf(", with %d waiting in line", now.Queued)
	}
	trust := "trusted"
	if !c.Trusted(saved.Workspace) {
		trust = "not trusted"
	}
	recapMode(t)
	return facts(
		"State", state,
		"Agent", setup.Agent.Info().Label,
		"Project", place(c, saved.Workspace)+" ("+trust+")",
		"Approval mode", now.ModeName(),
		"Model", codeOr(cmp.Or(saved.Model, setup.Model), "the agent's default"),
		"Effort", codeOr(cmp.Or(saved.Effort, setup.Effort), "the agent's default"),
		"Conversation", codeOr(cmp.Or(now.Title, saved.Conversation), "not started"),
		"linco-tray", tb.version,
	) + allowedFacts(c), nil
}

func pwd(_ context.Context, t *chat.Turn) (string, error) {
	if c := t.Chat(); !t.Channel().FreshStart { // Linco's programs read the path from this
		return "The project folder is " + render.InlineCode(c.Saved().Workspace) + ".", nil
	}
	return whereItWorks(t.Chat()), nil
}

func base(_ context.Context, t *chat.Turn) (string, error) {
	roots := t.Chat().Roots()
	return facts("Project", render.InlineCode(roots.Project), "Chat's own folder", render.InlineCode(roots.Runtime), "Attachments", render.InlineCode(roots.Attachments)), nil
}

func session(_ context.Context, t *chat.Turn) (string, error) {
	id := t.Chat().Saved().Conversation
	t.Send(event.Result{Command: "session", Data: event.Conversation{ID: id}})
	if id == "" {
		return "This chat has no conversation yet. Send a message to start one.", nil
	}
	return "The conversation is " + render.InlineCode(id) + ".", nil
}

func last(_ context.Context, t *chat.Turn) (string, error) {
	text, err := t.Last()
	if err != nil {
		return "", fmt.Errorf("Cannot read the latest answer: %w. Try `/history`.", err)
	}
	if t.Chat().Busy() {
		t.Note("The agent is still working. Send `/last` again later for that answer.")
	}
	return cmp.Or(text, "This chat has no answer yet."), nil
}

// facts makes a list from names and values in turn.
func facts(pairs ...string) string {
	var lines []string
	for i := 0; i < len(pairs); i += 2 {
		lines = append(lines, "- "+pairs[i]+": "+pairs[i+1])
	}
	return strings.Join(lines, "\n")
}

func codeOr(text, fallback string) string {
	if text == "" {
		return fallback
	}
	return render.InlineCode(text)
}

// sureButtons is how many buttons every chat app shows under one message.
const sureButtons = 8

// offer sends choices as buttons, and returns them as a list. That has their commands wherever a button may be missing.
func offer(t *chat.Turn, of, heading string, items []event.Choice) string {
	t.Send(event.Choices{Of: of, Items: items})
	lines := []string{heading, ""}
	for i, item := range items {
		line := fmt.Sprintf("%d. %s", i+1, render.InlineCode(item.Label))
		if !t.Channel().Push || len(items) > sureButtons {
			line += ": " + render.InlineCode(item.Command)
		}
		if item.Current {
			line += " (current)"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
