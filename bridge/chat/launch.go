package chat

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
	"linco-tray/bridge/render"
)

const instructions = "The person is talking to you from a chat app, probably on a phone, and sees only your replies. " +
	"To hand over a file, name it in your reply as a Markdown link to its absolute path."

// launch is all that the chat cannot change in a session once it has started.
type launch struct {
	agent        agent.Agent
	dir, profile string
	instructions string
	trusted      bool
}

// planLaunch works out how the chat's agent must be started now.
func planLaunch(c *Chat) (launch, error) {
	setup, ok := c.hub.config.Load().Agents[c.addr.Agent]
	if !ok {
		return launch{}, fmt.Errorf("The agent %q is no longer in the computer's settings. Add it again, or start another chat.", c.addr.Agent)
	}
	if err := os.MkdirAll(c.store.ownWorkspace(), 0o700); err != nil {
		return launch{}, fmt.Errorf("Cannot create the chat's folder: %w. Check the computer's disk space and permissions.", err)
	}
	rec := c.store.get()
	if rec.Damaged {
		return launch{}, fmt.Errorf("Nothing ran, because this chat's saved state was damaged and its project is not known. It is in manual mode now. "+
			"Choose a project with `/cd`, or a conversation with `/bind`, and send the message again. The old file is %s.",
			render.InlineCode(filepath.Join(c.store.dir, recordFile+".damaged")))
	}
	if info, err := os.Stat(rec.workspace); err != nil || !info.IsDir() {
		return launch{}, fmt.Errorf("The project folder %s is missing, so nothing ran. Bring it back and send the message again, or choose another project.", render.InlineCode(rec.workspace))
	}
	return launch{
		agent: setup.Agent, dir: rec.workspace, profile: rec.Profile, trusted: c.Trusted(rec.workspace),
		instructions: paragraphs(setup.Instructions, instructions),
	}, nil
}

func (l launch) options(c *Chat) agent.Options {
	opts := agent.Options{
		Settings: settingsOf(c), Dir: l.dir, RuntimeDir: c.store.dir,
		Conversation: c.Saved().Conversation, Profile: l.profile, Instructions: l.instructions, Trusted: l.trusted,
		Granted: func() approval.Grants { return c.Rules().Policy().Grants(c.Saved().Workspace) },
	}
	if c.hub.deps.Tooling != nil {
		opts.Tools, opts.Edits = c.hub.deps.Tooling.For(c.id, l.dir)
	}
	return opts
}

func settingsOf(c *Chat) agent.Settings {
	setup, saved := c.Setup(), c.Saved()
	return agent.Settings{Mode: c.Mode(), Model: cmp.Or(saved.Model, setup.Model), Effort: cmp.Or(saved.Effort, setup.Effort)}
}

// explain tells a chat, once each, what is off in an untrusted project and what its agent does unasked.
func (l launch) explain(t *Turn) {
	c, rec := t.chat, t.chat.store.get()
	if !l.trusted && c.hub.deps.Trust != nil {
		if c.hub.deps.Trust.Need(l.dir); rec.ToldUntrusted != l.dir {
			c.store.set(func(r *record) { r.ToldUntrusted = l.dir })
			t.Note("This project was not trusted when this turn began. Its own hooks, MCP servers and settings are off, and so are " +
				"language servers, until it is trusted at the computer: in the tray, or with `linco-tray trust` and the folder.")
		}
	}
	if why := c.NoSandbox(); why != rec.ToldNoSandbox {
		if c.store.set(func(r *record) { r.ToldNoSandbox = why }); why != "" {
			t.Note("This chat is in auto, no sandbox: a script or a build can change anything that you can. " + why)
		}
	}
	// At this computer the caveat stands above the chat all the time.
	if caveat := c.Caveat(); caveat != "" && !rec.ToldUnasked && !t.port.info.Local && c.Mode() != approval.Yolo {
		c.store.set(func(r *record) { r.ToldUnasked = true })
		t.Send(event.Notice{Text: caveat}) // before anything runs, and again where it stays
		t.Note(caveat)
	}
}
