package command_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
)

func chatApp(b *fake.Bridge) {
	b.Chat.Traits.Buttons, b.Chat.Traits.Push, b.Chat.Traits.FreshStart = true, true, true
}

// talented is an agent with commands of its own, which tells what it has used.
type talented struct{ *fake.Agent }

type talentedSession struct{ agent.Session }

func (a talented) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	s, err := a.Agent.Start(ctx, opts, host)
	return talentedSession{s}, err
}

func (talentedSession) Commands(context.Context) ([]agent.Command, error) {
	return []agent.Command{{Name: "review", Hint: "[PR]", Description: "Review [it](http://x)"}, {Name: "status"}}, nil
}

func (talentedSession) Usage(context.Context) (agent.Usage, error) {
	return agent.Usage{CostUSD: 1.234, ContextTokens: 50_000, ContextWindow: 200_000, Limits: []agent.Limit{
		{Label: "5 hours", Percent: 81.6, Resets: time.Date(2099, 3, 4, 17, 0, 0, 0, time.Local)},
	}}, nil
}

func withTalents(b *fake.Bridge) {
	b.Use(talented{b.Agent})
	b.Agent.Script = func(_ context.Context, s *fake.Session, p agent.Prompt) (bool, error) {
		if p.Command != "" {
			s.Emit(event.Text{Delta: fmt.Sprintf("command %s(%s)", p.Command, p.Text)})
		}
		return p.Command != "", nil
	}
}

func TestTheAgentsOwnCommandsRunAndOursWinAClash(t *testing.T) {
	b := fake.NewBridge(t, withTalents, chatApp)
	if r := says(t, b, "a", "/Review 12\nand 13", event.Completed, "command review(12\nand 13)"); r.Turn.Command {
		t.Error("the channel was not told that this is a turn of the agent")
	}
	says(t, b, "a", "/status", event.Completed, "Approval mode")
	says(t, b, "a", "//status", event.Completed, "command status()")
	says(t, b, "a", "//absent", event.Failed, "has no command `/absent`")
	says(t, b, "a", "/absent now", event.Completed, "echo: /absent now\n\nFake has no command")
	for _, text := range []string{"/etc/hosts is wrong", "// a comment"} {
		need.Equal(t, b.Chat.Say("a", text).End().Text, "echo: "+text, "the answer")
	}
	b.Restart()
	says(t, b, "a", "/help", event.Completed, "Fake's own:\n`/review`, `//status`")
	says(t, b, "a", "/help all", event.Completed, "- `/review [PR]`: `Review [it](http://x)`")
	says(t, b, "a", "/clear", event.Completed, "new conversation")
	need.Equal(t, b.Chat.Say("a", "hi").End().Conversation, "conversation-2", "the conversation after /clear")
}

func TestUsageAsksAnAgentThatHasStopped(t *testing.T) {
	b := fake.NewBridge(t, withTalents)
	says(t, b, "a", "/usage", event.Completed, "Turns: 0")
	need.Equal(t, len(b.Agent.Sessions()), 0, "agents started for a chat with no conversation")
	b.Chat.Say("a", "hi").End()
	b.Restart()
	need.Has(t, b.Chat.Say("a", "/usage").End().Text, "$1.23", "25% full, 50,000 of 200,000 tokens", "Limit for 5 hours: 82% used, resets on Wed 4 Mar 2099 at 17:00", "Input tokens: 10")
	fake.Await[event.Text](b.Chat.Say("a", "hold"), 1)
	says(t, b, "a", "/usage", event.Completed, "25% full")
}

func TestCdFindsAProjectByName(t *testing.T) {
	b, l := start(t)
	repository := func(name string) string { return filepath.Dir(filepath.Dir(b.Write(name+"/.git/HEAD", ""))) }
	trusted, beside, below := repository("code/api"), repository("code/go-humanize"), repository("clients/acme")
	twin := repository("clients/api")
	b.Project("code/no-repository")
	b.SetTrusted(trusted, filepath.Dir(below))
	for name, want := range map[string]string{"MY SHOP": l.project, "humanize": beside, "acme": below} {
		says(t, b, name, "/cd "+name, event.Completed, "is `"+want+"`")
	}
	says(t, b, "a", "/cd no-repository", event.Failed, "No known project")
	choices := fake.All[event.Choices](says(t, b, "a", "/cd api", event.Completed, "Several"))[0].Items
	need.Equal(t, choices[0].Label+" "+choices[1].Label, filepath.FromSlash("code/api clients/api"), "the labels")
	says(t, b, "a", choices[1].Command, event.Completed, twin)
	need.Equal(t, len(fake.All[event.Choices](says(t, b, "a", "/cd", event.Completed, twin))[0].Items), 3, "recent projects")
}

func TestAStrayHelloDoesNotLockAChatApp(t *testing.T) {
	b, l := start(t, chatApp, func(b *fake.Bridge) { b.Hooks = []chat.Hook{command.OfferProjects} })
	hello := b.Chat.Say("a", "hi").End()
	if again := b.Chat.Say("a", "hi").End(); len(hello.Actions) != 1 || len(again.Actions) > 0 {
		t.Fatalf("offered %+v, and then %+v", hello.Actions, again.Actions)
	}
	for _, text := range []string{"/status", "/pwd", "/sessions", "/cd", "/help"} {
		if said := b.Chat.Say("a", text).End().Text; strings.Contains(said, "sid_") {
			t.Errorf("%s says %q", text, said)
		}
	}
	back := says(t, b, "a", hello.Actions[0].Command, event.Completed, "starts a new conversation").End().Actions[0].Command
	inShop := b.Chat.Say("a", "work").End().Conversation
	if o := b.Agent.Sessions()[1].Options; o.Dir != l.project || o.Conversation != "" {
		t.Errorf("started with %+v", o)
	}
	b.Restart()
	says(t, b, "a", back, event.Completed, "continues `hi`, in a scratch folder")
	need.Equal(t, b.Chat.Say("a", "hi").End().Conversation, hello.Conversation, "the conversation after going back")
	says(t, b, "a", back, event.Completed, l.project)
	need.Equal(t, b.Chat.Say("a", "hi").End().Conversation, inShop, "the conversation after going back again")
	says(t, b, "a", "/bind s1", event.Completed, "`/cd -` goes back")
	says(t, b, "b", back, event.Failed, "no other conversation")
}

func TestTheMenuHoldsWhatMattersToTheAgent(t *testing.T) {
	var names []string
	for _, c := range command.New(nil, "").Menu(fake.NewAgent()) {
		names = append(names, c.Name)
	}
	if !slices.Contains(names, "cd") || slices.Contains(names, "model") || slices.Contains(names, "remove-account") || len(names) > 13 {
		t.Errorf("the menu is %q", names)
	}
}
