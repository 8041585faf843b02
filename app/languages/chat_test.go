//go:build linux

package languages_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/pinned"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/app/languages"
	"linco-tray/bridge/approval"
)

// withAgent puts a real agent on the user's PATH, and returns the scripted model that it talks to.
func (u *user) withAgent(name string) (m *model.Server) {
	var env []string
	var err error
	switch m = model.Start(u.t); name {
	case "claude":
		env = pinned.ClaudeEnv(pinned.Must(u.t, pinned.Claude), u.UserHome, m.URL)
	case "codex":
		env, err = pinned.CodexEnv(pinned.Must(u.t, pinned.Codex), u.UserHome, m.URL)
	case "pi":
		env, err = pinned.PiEnv(pinned.Must(u.t, pinned.Pi), pinned.Node(u.t), u.UserHome, m.URL)
	}
	need.Must(u.t, err)
	u.Env = append(u.Env, env...)
	u.onPath()
	return m
}

// chatter talks to a real agent through the running app. The chat named "chat" is in the trusted project.
type chatter struct {
	*user
	server *platform.Server
	model  *model.Server
}

func newChatter(t *testing.T, agent string) *chatter {
	c := &chatter{server: platform.New(t), user: newUser(t)}
	c.model = c.withAgent(agent)
	c.Run("init", "--token", platform.Token, "--agent", agent, "--channel", "linco-demo", "--ws-url", c.server.URL, "--allow-insecure-ws")
	c.Run("trust", c.project)
	c.Start()
	need.Has(t, c.say("chat", "/cd "+c.project), c.project)
	return c
}

func (c *chatter) say(chat, text string) string { return c.server.Say(chat, text).End().Str("text") }

// seen is what the model was sent after its last step in a script.
func seen(t *testing.T, m *model.Server, marker string) string {
	t.Helper()
	requests := m.Requests(marker)
	if len(requests) < 2 {
		t.Fatalf("the model had %d requests", len(requests))
	}
	body := requests[len(requests)-1].Body
	return strings.ReplaceAll(body[strings.LastIndex(body, marker):], `\`, "")
}

func tool(name string, arguments object) model.Step {
	return model.Tool("mcp__linco__"+name, arguments)
}

// preview has the agent preview the rename, and returns the script that applies it.
func (c *chatter) preview(chat string) (marker string) {
	c.t.Helper()
	marker = c.model.Script(tool("lsp_rename", renaming("")))
	c.say(chat, marker)
	id := regexp.MustCompile(`"previewId":"(\w+)"`).FindStringSubmatch(seen(c.t, c.model, marker))
	if id == nil {
		c.t.Fatalf("no preview in %.2000s", seen(c.t, c.model, marker))
	}
	return c.model.Script(tool("lsp_rename", renaming(id[1])))
}

func (c *chatter) decisions() int {
	audit, _ := os.ReadFile(filepath.Join(c.Home, "audit.jsonl"))
	return strings.Count(string(audit), `"permission"`)
}

func TestAgentsInAChat(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex", "pi"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			c := newChatter(t, agent)
			if agent == "pi" {
				c.Run("pi", "install")
			}
			// In manual mode, so a question would keep the turn from ending.
			read := c.model.Script(tool("lsp_references", priceInCart()), model.Say("Two."))
			if answer := c.say("chat", read); answer != "Two." {
				t.Errorf("a turn with no edit ends in %q", answer)
			}
			need.Has(t, seen(t, c.model, read), `"total":2`)
			if slices.Contains(c.model.Requests(read)[0].Tools, "lsp_references") {
				t.Error("the terminal's extension has added the tools again")
			}
			need.Has(t, c.say("chat", "/lsp"), "Running: gopls")

			for i, verdict := range []string{"deny", "allow"} {
				apply := c.preview("chat")
				turn := c.server.Say("chat", apply)
				r := c.Requests(approval.Permission, 1)[0]
				need.Has(t, r.Diff, "price.go", "+func Cost() int", "cart.go", "+func Total() int { return Cost() + Cost() }")
				turn.WaitProgress("/allow " + r.ID)
				if len(r.Paths) != 2 || r.Outside || c.renamed() {
					t.Fatalf("the request is %+v, and the files have changed: %t", r, c.renamed())
				}
				c.say("chat", "/"+verdict+" "+r.ID)
				turn.End()
				need.Has(t, seen(t, c.model, apply), map[string]string{"deny": "denied: ", "allow": `"applied"`}[verdict])
				if c.renamed() != (verdict == "allow") || c.decisions() != i+1 {
					t.Errorf("after /%s, renamed = %t, with %d requests so far", verdict, c.renamed(), c.decisions())
				}
			}

			c.say("chat", "/approve auto")
			write := c.model.Script(model.Write(filepath.Join(c.project, "wrong.go"), broken), model.Say("Written."))
			need.Has(t, c.say("chat", write), "Written.", "1 error remains", "in wrong.go")
			sent := seen(t, c.model, write)
			if need.Has(t, sent, "wrong.go:3:17", complaint); strings.Count(sent, complaint) != 1 {
				t.Errorf("the model was told %d times", strings.Count(sent, complaint))
			}
			if answer := c.say("chat", c.model.Script(model.Say("Idle."))); answer != "Idle." {
				t.Errorf("the next turn ends in %q", answer)
			}
		})
	}
}

func TestOnlyAChatsOwnWorkspaceNeedsNoTrust(t *testing.T) {
	t.Parallel()
	c := newChatter(t, "claude")
	need.Has(t, c.say("own", "/lsp status"), "This project is trusted.")
	need.Has(t, c.say("own", "/lsp dance"), "The commands are")

	other := c.newProject("other")
	c.say("stranger", "/cd "+other)
	c.say("stranger", "/approve auto")
	script := c.model.Script(model.Write(filepath.Join(other, "wrong.go"), broken), tool("lsp_definition", priceInCart()))
	c.say("stranger", script)
	need.Has(t, seen(t, c.model, script), "untrusted_project")
	need.Has(t, c.say("stranger", "/lsp warmup gopls"), "untrusted_project")
	need.Until(t, "the question is raised", func() bool {
		return slices.ContainsFunc(c.Status().Requests, func(r approval.Request) bool { return r.Kind == approval.Trust && slices.Contains(r.Paths, other) })
	})
	if running := c.servers(other); len(running) > 0 {
		t.Error("a server runs in an untrusted project")
	}
}

// ticket returns the variable that the app gave to the tool server which runs in a folder.
func ticket(t *testing.T, dir string) string {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range all {
		if cwd, _ := os.Readlink(process + "/cwd"); cwd == dir {
			env, _ := os.ReadFile(process + "/environ")
			if found := regexp.MustCompile(languages.TicketVariable + `=\w+`).Find(env); found != nil {
				return string(found)
			}
		}
	}
	t.Fatalf("no tool server runs in %s", dir)
	return ""
}

func TestAnAgentsOwnClientGetsItsChatsMode(t *testing.T) {
	t.Parallel()
	c := newChatter(t, "claude")
	const untidy = "package shop\n\nimport \"errors\"\n"
	lax := c.newProject("lax")
	laxFile := c.Write("lax/untidy.go", untidy)
	c.put("untidy.go", untidy)
	c.Run("trust", lax)
	c.say("lax", "/cd "+lax)
	c.say("lax", "/approve auto")
	c.say("lax", c.model.Script(model.Say("Ready.")))

	c.put("calls", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"lsp_fix","arguments":{"filePath":"untidy.go","kind":"source.organizeImports","write":true}}}
`)
	c.put("fix.sh", `: > out; { cat calls; until grep -q '"id":2' out; do sleep 0.05; done; } | env -i HOME="$HOME" $1 "`+harness.Binary(t)+`" mcp > out; cat out`)
	run := func(variable string) (*platform.Turn, string) {
		script := c.model.Script(model.Shell("sh fix.sh " + variable))
		turn := c.server.Say("chat", script)
		c.Run("approve", c.Requests(approval.Permission, 1)[0].ID)
		return turn, script
	}

	turn, script := run("")
	r := c.Requests(approval.Permission, 1)[0]
	need.Has(t, r.Diff, `-import "errors"`)
	turn.WaitProgress("/allow " + r.ID)
	c.Run("deny", r.ID, "Keep it.")
	turn.End()
	need.Has(t, seen(t, c.model, script), "denied: ", "Keep it.")

	turn, script = run(ticket(t, lax))
	turn.End()
	need.Has(t, seen(t, c.model, script), "denied: These tools belong to another chat")
	if other, _ := os.ReadFile(laxFile); c.read("untidy.go") != untidy || string(other) != untidy {
		t.Fatal("a file was changed without approval")
	}

	// The other chat's own mode does apply to its own agent.
	c.say("lax", c.model.Script(tool("lsp_fix", object{"filePath": "untidy.go", "kind": "source.organizeImports", "write": true})))
	if other, _ := os.ReadFile(laxFile); strings.Contains(string(other), "errors") {
		t.Error("auto mode did not apply the fix")
	}
}

func TestTheBridgesServerTakesThePlaceOfTheUsersOwn(t *testing.T) {
	t.Parallel()
	for agent, add := range map[string]string{"claude": "mcp add --scope user linco --", "codex": "mcp add linco --"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			c := newChatter(t, agent)
			// As the manual has it.
			cmd := exec.Command("/usr/bin/env", slices.Concat([]string{agent}, strings.Fields(add), []string{harness.Binary(t), "mcp"})...)
			cmd.Env, cmd.Dir = c.Env, c.project
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			turn := c.server.Say("chat", c.preview("chat"))
			r := c.Requests(approval.Permission, 1)[0]
			if need.Has(t, r.Diff, "+func Cost()"); r.Chat == "" {
				t.Fatal("the request is not the chat's")
			}
			c.Run("approve", r.ID)
			if turn.End(); !c.renamed() || c.decisions() != 1 {
				t.Errorf("renamed = %t, after %d requests", c.renamed(), c.decisions())
			}
		})
	}
}
