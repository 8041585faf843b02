package chat

import (
	"cmp"
	"path/filepath"

	"linco-tray/bridge/channel"
	"linco-tray/bridge/files"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/policy"
)

// Saved is the part of a chat's state that commands read and change.
type Saved struct {
	Workspace, Conversation string
	Model, Effort, Profile  string // the chat's own choices; empty means the default
	Original                string // the conversation that the chat began in, if it has gone on in a copy
	Usage                   Usage
	Previous                Place // the latest conversation that the chat has left
	Damaged                 bool  // the state was lost, and nothing runs until Bind
}

// Current maps the id that a platform knows the chat's conversation by to the one that it has now. Others stay.
func (s Saved) Current(id string) string {
	if id == "" || id == s.Original {
		return s.Conversation
	}
	return id
}

// Saved returns the chat's state.
func (c *Chat) Saved() Saved {
	r := c.store.get()
	return Saved{
		Workspace: r.workspace, Conversation: r.conversation, Original: r.Original,
		Model: r.Model, Effort: r.Effort, Profile: r.Profile, Usage: r.Usage, Previous: r.Previous, Damaged: r.Damaged,
	}
}

// Choose sets the chat's model and effort, from its next turn on.
func (c *Chat) Choose(model, effort string) error {
	return c.store.update(func(r *record) { r.Model, r.Effort = model, effort })
}

// Bind moves the chat to a folder and a conversation; an empty conversation starts a new one, and an empty folder
// is the chat's own. Only a Queued job may call it.
func (t *Turn) Bind(dir, conversation, title string) error {
	c := t.chat
	t.Agent().End()
	c.rules.Forget()
	err := c.store.update(func(r *record) {
		if r.conversation != "" && r.conversation != conversation {
			r.Previous = Place{r.workspace, r.conversation, r.Title}
		}
		if dir != r.workspace {
			r.Commands = nil
		}
		r.workspace, r.conversation, r.Title = cmp.Or(dir, c.store.ownWorkspace()), conversation, title
		r.Original, r.Usage, r.ForAgent, r.Damaged = "", Usage{}, nil, false
	})
	t.Send(c.describe())
	// Linco binds a chat's conversation on every visit, also for reading.
	if conversation == "" || t.port.info.Push {
		c.runner.expectPrompt(t.port.ctx)
	}
	return err
}

// SetProfile chooses the agent's profile for a chat whose conversation has not begun.
func (c *Chat) SetProfile(profile string) error {
	return c.store.update(func(r *record) { r.Profile = profile })
}

// Address names the chat.
func (c *Chat) Address() channel.Address { return c.addr }

// Rules are what judges the chat's requests.
func (c *Chat) Rules() *policy.Chat { return c.rules }

// Setup is the chat's agent, with the user's choices for it.
func (c *Chat) Setup() Setup {
	if setup, ok := c.hub.config.Load().Agents[c.addr.Agent]; ok {
		return setup
	}
	return c.setup
}

// Trusted reports whether a folder may run its own code in this chat.
func (c *Chat) Trusted(dir string) bool {
	return paths.Inside(dir, c.store.ownWorkspace()) || c.hub.deps.Trust != nil && c.hub.deps.Trust.Trusted(dir)
}

// Roots are the folders that decide which files the chat gets unasked.
func (c *Chat) Roots() files.Roots {
	return files.Roots{
		Project: c.Saved().Workspace, Runtime: c.store.dir, Attachments: filepath.Join(c.store.dir, c.hub.config.Load().AttachmentsDir),
		LincoHome: c.hub.deps.Home, UserHome: c.hub.deps.UserHome, Own: c.hub.deps.Own,
	}
}
