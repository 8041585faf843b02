// Package command holds the slash commands. One table drives dispatch, /help and the manual's page.
package command

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/event"
)

// Command is one row of the table.
type Command struct {
	Name    string // without the slash
	Aliases []string
	Args    string // how to call it, for people
	About   string
	// For says whether the command applies to an agent. Nil means to all.
	For func(agent.Agent) bool
	// Plan reads a call's arguments and says what to do, and when. It must not wait for anything.
	Plan func(Call) Plan
}

// Call is one use of a command.
type Call struct {
	Chat *chat.Chat
	Name string // as typed, in lower case
	Text string // what follows the name, trimmed
}

// Plan is what a call does.
type Plan struct {
	Lane   chat.Lane
	Before func(*chat.Chat) // as in chat.Job
	Run    Run
	Prompt *agent.Prompt // in place of Run: a turn of the agent
	// Empty, if it names a command, goes out with an error, for a platform that waits for a result and for nothing else.
	Empty event.Result
}

// Run does a command's work, and returns its reply in Markdown. An error is a sentence for the person.
type Run func(ctx context.Context, t *chat.Turn) (string, error)

// Accounts is the part of the settings that a chat may read and change.
type Accounts interface {
	IDs(channel string) ([]string, error)
	Remove(channel, agent, account string) error
	SetProfile(channel, agent, account, profile string) error
}

// Table is the set of commands.
type Table struct {
	commands []Command
	accounts Accounts
	version  string
}

// New returns the built-in commands, followed by the app's own.
func New(accounts Accounts, version string, extra ...Command) *Table {
	t := &Table{accounts: accounts, version: version}
	t.commands = append([]Command{
		{Name: "help", Args: "[all]", About: "List the commands, the agent's own too", Plan: t.planHelp},
		{Name: "status", About: "Show what this chat is doing, and its open requests", Plan: inline(t.status)},
		{Name: "stop", About: "Stop the agent, and drop the messages that wait", Plan: planStop},
		{Name: "steer", Args: "TEXT", About: "Add a message to the running turn", Plan: planPrompt(chat.Joining)},
		{Name: "queue", Args: "TEXT", About: "Send a message after the running turn", Plan: planPrompt(chat.Queued)},
		{Name: "last", About: "Repeat the latest answer", Plan: inBackground(last)},
		{Name: "approve", Args: "[manual|auto|yolo]", About: "Show or set this chat's approval mode", Plan: planApprove},
		{Name: "allow", Args: "CODE [chat|similar|edits|always]", About: "Approve a request, and perhaps more like it", Plan: planAllow},
		{Name: "allowed", Args: allowedArgs, About: "Show or change what is approved for this chat and project", Plan: planAllowed},
		{Name: "plan", Args: "TEXT", About: "Have the agent plan first, and wait for your approval", For: has[agent.Planner], Plan: planPlan},
		{Name: "deny", Args: "CODE [reason]", About: "Refuse a request", Plan: planDeny},
		{Name: "answer", Args: "CODE <number or text>", About: "Answer the agent's question", Plan: planAnswer},
		{Name: "show", Args: "CODE", About: "Show the whole of a request", Plan: planShow},
		{Name: "get", Args: "PATH", About: "Send a file from the computer", Plan: planGet},
		{Name: "new", Aliases: []string{"clear"}, About: "Start a new conversation in the same project", Plan: planNew},
		{Name: "pwd", About: "Show the project folder", Plan: inBackground(pwd)},
		{Name: "cd", Args: "[NAME|PATH|-]", About: "Choose a project, or go back to the last conversation", Plan: planCd},
		{Name: "project", Aliases: []string{"projects"}, Args: "[--select PATH]", About: "List the agent's projects, or choose one", For: has[agent.Library], Plan: planProject},
		{Name: "sessions", Args: "[--project PATH] [N]", About: "List a project's saved conversations", For: has[agent.Library], Plan: planSessions},
		{Name: "chats", Args: "[N]", About: "List the saved conversations that have no project", For: has[agent.LooseLister], Plan: planChats},
		{Name: "bind", Args: "[--project PATH] ID", About: "Continue a saved conversation in this chat", For: has[agent.Library], Plan: planBind},
		{Name: "history", Args: "[--project PATH --session ID] [--thinking] [N]", About: "Show a conversation's last rounds", For: has[agent.Library], Plan: planHistory},
		{Name: "history-reload", Aliases: []string{"sync-history"}, Args: "[--project PATH --session ID] [N]", About: "Pick up what was said elsewhere, and show the last rounds", For: has[agent.Library], Plan: planHistoryReload},
		{Name: "session", About: "Show the id of the agent's conversation", Plan: inBackground(session)},
		{Name: "pc", About: "Show the command that continues this conversation in a terminal", For: has[agent.Library], Plan: planPC},
		{Name: "model", Args: "[NAME|status|clear]", About: "List the models, or choose one", For: has[agent.ModelLister], Plan: planModelOrEffort},
		{Name: "reasoning", Args: "[EFFORT|status|clear]", About: "List the reasoning efforts, or choose one", For: has[agent.ModelLister], Plan: planModelOrEffort},
		{Name: "settings", Args: "[apply --model NAME --reasoning EFFORT]", About: "Show or set the model and the effort together", For: has[agent.ModelLister], Plan: planSettings},
		{Name: "agent", Aliases: []string{"agents"}, Args: "[--bind ID]", About: "List the gateway's agents, or choose one for new chats", For: profiled("agent"), Plan: t.planProfile("agent")},
		{Name: "profile", Aliases: []string{"profiles"}, Args: "[--bind NAME]", About: "List the profiles, or choose one for new chats", For: profiled("profile"), Plan: t.planProfile("profile")},
		{Name: "compact", Aliases: []string{"compress"}, About: "Have the agent shorten its context", Plan: planCompact},
		{Name: "reload", About: "Restart the agent on the same conversation", Plan: planReload},
		{Name: "usage", About: "Show cost, context and the plan's limits", Plan: planUsage},
		{Name: "base", About: "Show this chat's folders", Plan: inBackground(base)},
		{Name: "accounts", Args: "[--channel NAME]", About: "List a channel's accounts on this computer", Plan: t.planAccounts},
		{Name: "remove-account", Aliases: []string{"delete-account"}, About: "Remove this chat's account from the computer", Plan: t.planRemoveAccount},
	}, extra...)
	return t
}

// retired are linco-connect's former commands, with what to use instead. They must not reach the agent as prompts.
func retired(name string) (instead string, ok bool) {
	instead, ok = map[string]string{
		"list": "Use `/sessions`.", "switch": "Use `/bind` in a new chat.", "delete": "Delete the chat in the chat app.",
		"commands": "Use `/help`.", "refresh": "Use `/reload`.",
	}[name]
	return instead, ok
}

// Commands lists the commands that apply to an agent, or with nil all of them.
func (tb *Table) Commands(a agent.Agent) []Command {
	return slices.DeleteFunc(slices.Clone(tb.commands), func(c Command) bool { return a != nil && c.For != nil && !c.For(a) })
}

// common are the commands that a person needs every day, in the order of a menu.
var common = []string{"cd", "new", "sessions", "status", "stop", "diff", "undo", "approve", "plan", "model", "usage", "schedule", "help"}

// Menu lists the everyday commands that apply to an agent, or with nil all of them.
func (tb *Table) Menu(a agent.Agent) []Command {
	menu := slices.DeleteFunc(tb.Commands(a), func(c Command) bool { return !slices.Contains(common, c.Name) })
	slices.SortFunc(menu, func(x, y Command) int { return slices.Index(common, x.Name) - slices.Index(common, y.Name) })
	return menu
}

// Job returns the job for a message, if it is one of our commands. Any other text is a prompt.
func (tb *Table) Job(c *chat.Chat, text string) (chat.Job, bool) {
	if strings.EqualFold(text, "getModelsAndReasons") { // linco-connect takes this bare word
		text = "/settings"
	}
	text, ok := strings.CutPrefix(text, "/")
	if !ok {
		return chat.Job{}, false
	}
	name, rest := cutWord(text)
	call := Call{Chat: c, Name: strings.ToLower(name), Text: rest}
	if instead, ok := retired(call.Name); ok {
		return Fail(fmt.Errorf("There is no `/%s` any more. %s", call.Name, instead)).job(), true
	}
	i := tb.find(call.Name)
	if i < 0 {
		return chat.Job{}, false
	}
	command, a := tb.commands[i], c.Setup().Agent
	plan := command.Plan(call)
	if command.For != nil && !command.For(a) {
		plan = plan.failing(fmt.Errorf("`/%s` does not apply to %s. `/help` lists what does.", command.Name, a.Info().Label))
	}
	return plan.job(), true
}

// find returns the index of the command with this name or alias, or -1.
func (tb *Table) find(name string) int {
	return slices.IndexFunc(tb.commands, func(c Command) bool { return c.Name == name || slices.Contains(c.Aliases, name) })
}

func (p Plan) job() chat.Job {
	report := func(t *chat.Turn, err error) {
		if err != nil && p.Empty.Command != "" {
			t.Send(event.Result{Command: p.Empty.Command, Data: p.Empty.Data, Error: err.Error()})
		}
	}
	return chat.Job{Lane: p.Lane, Before: p.Before, Prompt: p.Prompt, Refused: report, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		text, err := p.Run(ctx, t)
		report(t, err)
		return text, err
	}}
}

// Prompt is the plan for a call that is a turn of the agent.
func Prompt(p agent.Prompt) Plan { return Plan{Prompt: &p} }

// Fail is the plan for a call that is wrong.
func Fail(err error) Plan { return Plan{}.failing(err) }

func (p Plan) failing(err error) Plan {
	p.Lane, p.Prompt, p.Run = chat.Inline, nil, func(context.Context, *chat.Turn) (string, error) { return "", err }
	return p
}

func inline(run Run) func(Call) Plan {
	return func(Call) Plan { return Plan{Lane: chat.Inline, Run: run} }
}

func inBackground(run Run) func(Call) Plan {
	return func(Call) Plan { return Plan{Lane: chat.Background, Run: run} }
}

func has[T any](a agent.Agent) bool {
	_, ok := a.(T)
	return ok
}

// as returns the chat's agent as the interface that the command's For has vouched for.
func as[T any](t *chat.Turn) T { return t.Chat().Setup().Agent.(T) }

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}
