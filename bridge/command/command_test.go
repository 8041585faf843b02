package command_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/linco"
	"linco-tray/bridge/command"
	"linco-tray/bridge/event"
)

// library is an agent with everything optional: one project with one conversation, two models and two profiles.
type library struct {
	*fake.Agent
	project string
	edits   []string
}

func (l *library) saved() event.Saved {
	return event.Saved{ID: "s1", Dir: l.project, Title: "Fix it", FirstMessage: "fix it", Updated: time.UnixMilli(1767225600000)}
}

func (l *library) Projects(context.Context) ([]event.Project, error) {
	home := filepath.Dir(l.project)
	return []event.Project{{Path: home}, {Path: l.project, Source: "fake-session"}, {Path: l.project}, {Path: l.project + "-deleted"}}, nil
}

func (l *library) Conversations(_ context.Context, dir string, _ int) ([]event.Saved, error) {
	if dir != l.project {
		return nil, nil
	}
	return []event.Saved{l.saved()}, nil
}

func (l *library) LooseConversations(context.Context, int) ([]event.Saved, error) {
	return []event.Saved{l.saved()}, nil
}

func (l *library) Find(_ context.Context, _, id string) (event.Saved, error) {
	if id != "s1" && id != "copy" {
		return event.Saved{}, agent.ErrConversationGone
	}
	return l.saved(), nil
}

func (l *library) History(ctx context.Context, dir, id string, _ int, _ bool) (event.History, error) {
	_, err := l.Find(ctx, dir, id)
	return event.History{Dir: l.project, Rounds: []event.Round{
		{Ordinal: 7, User: event.Utterance{Text: "fix it", Time: time.UnixMilli(1767225600000)}, Assistant: event.Utterance{Text: "Fixed."}, Thinking: []event.Thought{{Text: "hm"}}},
		{Ordinal: 8, Offset: 99, User: event.Utterance{Text: "thanks"}},
	}}, err
}

func (l *library) ResumeArgs(id string) []string { return []string{"fake", "--resume", id} }

func (l *library) Models(context.Context, string) (agent.Models, error) {
	return agent.Models{
		Models: []agent.Choice{{ID: "small"}, {ID: "large"}}, Efforts: []agent.Choice{{ID: "low"}, {ID: "xhigh"}},
		DefaultModel: "small", DefaultEffort: "low", AnyModel: true,
	}, nil
}

func (l *library) ProfileWord() string { return "profile" }

func (l *library) Profiles(context.Context) ([]event.Profile, error) {
	return []event.Profile{{ID: "default", Default: true}, {ID: "work"}}, nil
}

func (l *library) IDs(channel string) ([]string, error) {
	if channel != "fake" {
		return nil, errors.New("No such channel.")
	}
	return []string{"account", "other"}, nil
}

func (l *library) Remove(channel, agent, account string) error {
	l.edits = append(l.edits, fmt.Sprint("remove ", channel, "/", agent, "/", account))
	return nil
}

func (l *library) SetProfile(_, _, account, profile string) error {
	l.edits = append(l.edits, account+" uses "+profile)
	return nil
}

func start(t *testing.T, options ...func(*fake.Bridge)) (*fake.Bridge, *library) {
	l := &library{}
	return fake.NewBridge(t, append(options, func(b *fake.Bridge) {
		l.Agent, l.project, b.Accounts = b.Agent, b.Project("my shop"), l
		b.Use(l)
	})...), l
}

func says(t *testing.T, b *fake.Bridge, key, text string, reason event.Reason, part string) *fake.Reply {
	t.Helper()
	r := b.Chat.Say(key, text)
	if end := r.End(); end.Reason != reason || !strings.Contains(end.Text, part) {
		t.Errorf("%s ended as %s with %q, want %s with %q", text, end.Reason, end.Text, reason, part)
	}
	return r
}

// result returns a reply's result as Linco sends it.
func result(t *testing.T, r *fake.Reply, command string) gjson.Result {
	t.Helper()
	r.End()
	results := fake.All[event.Result](r)
	if len(results) != 1 {
		t.Fatalf("results %+v, want one for %s", results, command)
	}
	name, shaped := linco.Result(r.Turn.Chat, results[0])
	data, err := json.Marshal(shaped)
	if err != nil || name != command {
		t.Fatalf("a result for %s, want one for %s: %v", name, command, err)
	}
	return gjson.ParseBytes(data)
}

func TestResultShapes(t *testing.T) {
	b, l := start(t)
	project := `"` + l.project + `"`
	for _, tc := range []struct {
		text, command, keys string
		values              map[string]string
	}{
		{"/help", "help", "agentType items notes returnedCount", map[string]string{"items.0.command": "/help", `items.#(command=="/agent")`: ""}},
		{"/session", "session", "agentSessionId agentType established sessionKey", map[string]string{"established": "false", "sessionKey": "a"}},
		{"/projects", "project", "agentType currentWorkspace items version", map[string]string{
			"items.#": "1", "items.0.index": "1", "items.0.name": "my shop", "items.0.path": l.project, "items.0.source": "fake-session",
		}},
		{"/sessions --project " + project + " 10", "sessions", "agentType items requestedLimit returnedCount version workspace", map[string]string{
			"requestedLimit": "10", "items.0.id": "s1", "items.0.title": "Fix it", "items.0.updatedAt": "1767225600000", "items.0.resumeCommand.language": "text",
		}},
		{"/chats", "chats", "agentType items requestedLimit returnedCount version", map[string]string{"items.0.bindCommand": "/bind --chat s1", "items.0.workspace": l.project}},
		{"/history --project=" + project + " --session s1 --thinking 50", "history",
			"agentSessionId agentType replaceConversation requestedLimit returnedRounds rounds switchedSession syncMeta version workspace", map[string]string{
				"version": "2", "replaceConversation": "false", "rounds.0.ordinal": "7", "rounds.0.timestamp": "2026-01-01T00:00:00.000Z",
				"rounds.0.assistant.text": "Fixed.", "rounds.0.thinking.items.0.mode": "summary", "rounds.1.index": "2", "rounds.1.assistant.missing": "true",
			}},
		{"/model status", "model", "agentType current defaultModel items previous status", map[string]string{"status": "status", "current": "small"}},
		{"/MODEL switch 2", "model", "agentType current defaultModel items previous status", map[string]string{"status": "set", "current": "large", "previous": "small"}},
		{"/reasoning", "reasoning", "agentType current defaultEffort options previous status", map[string]string{"status": "list", "options.0.isCurrent": "true"}},
		{"/settings apply --reasoning extra-high", "getModelsAndReasons", "agentType model reasoning status", map[string]string{
			"reasoning.current": "xhigh", "reasoning.previous": "(default)", "model.current": "large",
		}},
		{"/model --clear", "model", "agentType current defaultModel items previous status", map[string]string{"status": "cleared", "current": "small"}},
		{"getModelsAndReasons", "getModelsAndReasons", "agentType model reasoning", map[string]string{
			"reasoning.current": "xhigh", "reasoning.defaultEffort": "low", "model.items.1.command": "/model large",
		}},
		{"/profile", "profile", "account actions current defaultProfile items listError version", map[string]string{
			"current": "default", "items.1.name": "work", "items.1.bindCommand": "/profile --bind work", "actions.2.action": "cancel",
		}},
		{"/accounts --channel fake", "accounts", "accountIds channel", map[string]string{"accountIds.1": "other"}},
	} {
		data := result(t, says(t, b, "a", tc.text, event.Completed, ""), tc.command)
		var keys []string
		for _, key := range data.Get("@keys").Array() {
			keys = append(keys, key.Str)
		}
		if got := strings.Join(keys, " "); got != tc.keys {
			t.Errorf("%s has the keys %q", tc.text, got)
		}
		for path, want := range tc.values {
			if got := data.Get(path).String(); got != want {
				t.Errorf("%s: %s is %q, want %q", tc.text, path, got, want)
			}
		}
	}
	if len(b.Agent.Sessions()) != 0 {
		t.Error("a command started the agent")
	}
}

func TestErrorsAreResultsToo(t *testing.T) {
	b, _ := start(t)
	for text, command := range map[string]string{
		"/project --what": "project", "/sessions 51": "sessions", "/sessions --project /no/such": "sessions", "/chats x": "chats",
		"/history": "history", "/history --session gone": "history", `/history --project "open`: "history",
		"/model a;b": "model", "/model 模型": "model", "/model --select": "model", "/reasoning loud": "reasoning", "/accounts --channel x": "accounts",
		"/settings apply": "getModelsAndReasons", "/settings apply --model large --effort loud": "getModelsAndReasons",
	} {
		r := says(t, b, "a", text, event.Failed, "")
		if got := result(t, r, command).Get("error").Str; got == "" || got != r.End().Error {
			t.Errorf("%s: the result's error is %q", text, got)
		}
	}
	if result(t, says(t, b, "a", "/agent", event.Failed, "does not apply"), "agent").Get("listError").Str == "" {
		t.Error("/agent has no listError")
	}
	says(t, b, "a", "/model status", event.Completed, "`small`")
	says(t, b, "a", "/list", event.Failed, "/sessions")
	says(t, b, "a", "/new", event.Failed, "new chat")
	says(t, b, "a", "/compact", event.Failed, "nothing to compact")
	says(t, b, "a", "/review this", event.Completed, "echo: /review this")
}

func TestCommandsWhileBusy(t *testing.T) {
	b, l := start(t)
	says(t, b, "a", "/bind s1", event.Completed, "now continues")
	running := b.Chat.Say("a", "hold")
	fake.Await[event.Text](running, 1)
	before, model, compact, after := b.Chat.Say("a", "before"), b.Chat.Say("a", "/model large"), b.Chat.Say("a", "/compact"), b.Chat.Say("a", "after")

	says(t, b, "a", "/status", event.Completed, "working, with 4 waiting")
	says(t, b, "a", "/settings", event.Completed, "`small`")
	says(t, b, "a", "/history", event.Completed, "Fixed.")
	says(t, b, "a", "/pc", event.Completed, "still working")
	says(t, b, "a", "/cd "+l.project, event.Failed, "/stop")
	// Any result would make the platform erase its messages.
	if results := fake.All[event.Result](says(t, b, "a", "/history-reload", event.Failed, "/stop")); len(results) > 0 || model.Ended() {
		t.Errorf("results %+v, /model has ended: %t", results, model.Ended())
	}

	b.Agent.Release <- struct{}{}
	before.End()
	result(t, model, "model")
	fake.Await[event.Compaction](compact, 2)
	after.End()
	if got := b.Agent.Sessions()[0].Settings().Model; got != "large" {
		t.Errorf("the model is %q", got)
	}
	b.Restart()
	says(t, b, "a", "/last", event.Completed, "echo: after")
	b.Chat.Say("a", "again").End()
	if got := b.Agent.Sessions()[1].Options.Model; got != "large" {
		t.Errorf("after a restart the model is %q", got)
	}
}

func TestPickersCommandsWork(t *testing.T) {
	b, l := start(t)
	says(t, b, "a", result(t, b.Chat.Say("a", "/project"), "project").Get("items.0.command").Str, event.Completed, l.project)
	bind := result(t, b.Chat.Say("a", "/sessions"), "sessions").Get("items.0.bindCommand").Str
	b.Chat.Say("a", bind)
	b.Chat.Say("a", "go on").End()
	if o := b.Agent.Sessions()[0].Options; o.Conversation != "s1" || o.Dir != l.project {
		t.Errorf("started with %+v", o)
	}
	// The platform repeats both on every visit.
	says(t, b, "a", `/project --select "`+l.project+`"`, event.Completed, l.project)
	says(t, b, "a", bind, event.Completed, "already")
	says(t, b, "a", "/bind s2", event.Failed, "has begun")
	says(t, b, "a", "/cd "+b.Project("other"), event.Failed, "has begun")
	says(t, b, "b", "/bind s2", event.Failed, "no conversation")
	says(t, b, "a", "/pc", event.Completed, "my shop'")
	if b.Agent.Alive() != 0 {
		t.Error("the agent still holds the conversation that was handed to a terminal")
	}
}

func TestHistoryReloadRebindsALockedChat(t *testing.T) {
	b, _ := start(t)
	b.Chat.Say("a", "hi").End()
	if results := fake.All[event.Result](says(t, b, "a", "/history-reload --session gone", event.Failed, "no conversation")); len(results) > 0 {
		t.Errorf("a failed reload gave %+v", results)
	}
	data := result(t, b.Chat.Say("a", "/sync-history --session s1 5"), "history")
	if !data.Get("replaceConversation").Bool() || !data.Get("switchedSession").Bool() || b.Chat.Say("a", "go on").End().Conversation != "s1" {
		t.Errorf("the result is %s", data.Raw)
	}
}

func TestRevisitKeepsAChatInTheCopyThatItWentOnIn(t *testing.T) {
	b, _ := start(t)
	b.Agent.Script = func(_ context.Context, s *fake.Session, _ agent.Prompt) (bool, error) {
		s.Emit(event.Conversation{ID: "copy"})
		return true, nil
	}
	b.Chat.Say("a", "/bind s1").End()
	b.Chat.Say("a", "go on").End()
	b.Restart()
	says(t, b, "a", "/bind s1", event.Completed, "already continues `copy`")
	data := result(t, b.Chat.Say("a", "/history-reload --session s1 5"), "history")
	if data.Get("switchedSession").Bool() || data.Get("agentSessionId").Str != "copy" {
		t.Errorf("the result is %s", data.Raw)
	}
	says(t, b, "a", "/session", event.Completed, "`copy`")
}

func TestAChatTakesTheProfileUnderItsAgentsWord(t *testing.T) {
	b, _ := start(t)
	turn := channel.Turn{Chat: b.Chat.Address("a"), ID: "first"}
	b.Chat.Deliver(channel.Message{Turn: turn, Text: "hi", Profiles: map[string]string{"agent": "other", "profile": "work"}}).End()
	if got := b.Agent.Sessions()[0].Options.Profile; got != "work" {
		t.Errorf("the profile is %q", got)
	}
}

func TestNewStartsAfreshWhereTheChannelHasNoChatsOfItsOwn(t *testing.T) {
	b, _ := start(t, func(b *fake.Bridge) { b.Chat.Traits.FreshStart = true })
	first := b.Chat.Say("a", "hi").End()
	says(t, b, "a", "/new", event.Completed, "new conversation")
	if second := b.Chat.Say("a", "hi").End(); second.Conversation == first.Conversation {
		t.Errorf("still in %s", second.Conversation)
	}
}

func TestCdAsksAboutFoldersThatAreNoProjects(t *testing.T) {
	b, _ := start(t, func(b *fake.Bridge) { b.Chat.Traits.Buttons = true })
	says(t, b, "a", "/cd ~/my shop", event.Completed, "my shop")
	says(t, b, "a", "/cd "+b.Home, event.Failed, "own folder")
	says(t, b, "a", "/cd absent", event.Failed, "No known project")
	says(t, b, "a", "/cd ~/absent", event.Failed, "no folder")
	for _, dir := range []string{"~", b.Project(".ssh"), b.Project(".config/tool")} {
		r := b.Chat.Say("a", "/cd "+dir)
		need.Must(t, b.Answer(fake.Await[event.Asked](r, 1)[0].Request.ID, approval.Deny))
		r.End()
	}
	says(t, b, "a", "/pwd", event.Completed, "my shop")
}

func TestAConversationIsNoWayIntoAFolder(t *testing.T) {
	b, l := start(t, func(b *fake.Bridge) { b.Chat.Traits.Buttons = true })
	for _, dir := range []string{b.UserHome, filepath.Dir(b.UserHome), b.Project(".ssh")} {
		l.project = dir
		for _, command := range []string{"/bind s1", "/history-reload --session s1"} {
			r := b.Chat.Say("a", command)
			asked := fake.Await[event.Asked](r, 1)[0].Request
			if holdsOurs := !strings.HasSuffix(dir, ".ssh"); asked.LocalOnly != holdsOurs {
				t.Errorf("%s in %s asks %+v", command, dir, asked)
			}
			need.Must(t, b.Answer(asked.ID, approval.Deny))
			r.End()
		}
	}
	l.project = b.Home
	says(t, b, "a", "/bind s1", event.Failed, "own folder")
	says(t, b, "a", "/session", event.Completed, "no conversation")
	l.project = b.Project(".linco/fake/sessions/sid_1/workspace")
	says(t, b, "a", "/bind s1", event.Completed, "now continues")
}

func TestAChatChangesOnlyItsOwnAccount(t *testing.T) {
	b, l := start(t)
	says(t, b, "a", "/remove-account other", event.Failed, "only its own")
	says(t, b, "a", "/profile --bind nope", event.Failed, "no profile")
	says(t, b, "a", "/profile work", event.Failed, "--bind")
	says(t, b, "a", "/profile --bind work", event.Completed, "work")
	says(t, b, "a", "/remove-account --agent fake --account account", event.Completed, "removed")
	if want := []string{"account uses work", "remove fake/fake/account"}; !slices.Equal(l.edits, want) {
		t.Errorf("edits: %q", l.edits)
	}
}

func content(t *testing.T, r *fake.Reply) string {
	t.Helper()
	file := fake.Await[event.File](r, 1)[0]
	defer file.Content.Close()
	data, err := io.ReadAll(io.NewSectionReader(file.Content, 0, file.Size))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestCommandsSentTogetherSeeTheFolderThatCdChose(t *testing.T) {
	b, l := start(t)
	for _, chat := range strings.Fields("a b c d e") {
		b.Chat.Say(chat, "/cd "+l.project)
		get, pwd := b.Chat.Say(chat, "/get README.md"), b.Chat.Say(chat, "/pwd")
		need.Equal(t, content(t, get), "hello")
		need.Has(t, pwd.End().Text, l.project)
	}
}

func TestGetAsksByWhereTheFileIs(t *testing.T) {
	b, l := start(t, func(b *fake.Bridge) { b.Chat.Traits.Buttons, b.Chat.Traits.MaxFile = true, 10 })
	b.Chat.Say("a", "/cd "+l.project).End()
	if got := content(t, b.Chat.Say("a", "/get README.md")); got != "hello" {
		t.Errorf("got %q", got)
	}
	says(t, b, "a", "/get "+b.Write("my shop/big", "eleven byte"), event.Failed, "transport")
	says(t, b, "a", "/get absent", event.Failed, "")

	env := b.Write("my shop/.env", "KEY=1")
	r := b.Chat.Say("a", "/get .env")
	fake.Await[event.Asked](r, 1)
	need.Must(t, os.Rename(b.Write("swap", "OTHER"), env))
	if err := b.Chat.Answer(b.Chat.Address("a"), "", approval.Danger, approval.Answer{Verdict: approval.Allow}); err != nil {
		t.Fatal(err)
	}
	if got := content(t, r); got != "KEY=1" {
		t.Errorf("sent %q, which is not the file that was judged", got)
	}

	need.Must(t, b.Hub.SetMode(approval.Yolo, fake.Desk))
	content(t, b.Chat.Say("a", "/get .env"))
	r = b.Chat.Say("a", "/get "+b.Write(".linco/config.json", "{}"))
	says(t, b, "a", "/allow "+fake.Await[event.Asked](r, 1)[0].Request.ID, event.Failed, "Only the computer")
}

func TestLaterApprovalLetsTheSameGetThroughOnce(t *testing.T) {
	b, _ := start(t)
	get := "/get " + b.Write("notes.txt", "private")
	says(t, b, "a", get, event.Failed, "send the same command again")
	code := fake.All[event.Asked](says(t, b, "a", get, event.Failed, "/allow"))[0].Request.ID
	if n := len(b.Hub.Snapshot().Requests); n != 1 {
		t.Errorf("%d requests", n)
	}
	says(t, b, "a", "/allow "+code, event.Completed, "approved")
	says(t, b, "b", get, event.Failed, "approval")
	if got := content(t, b.Chat.Say("a", get)); got != "private" {
		t.Errorf("got %q", got)
	}
	says(t, b, "a", get, event.Failed, "approval")
}

func TestTwoChatsOnOneConversationTakeTurns(t *testing.T) {
	b, _ := start(t)
	for _, key := range []string{"a", "b", "a"} {
		b.Chat.Say(key, "/bind s1")
		b.Chat.Say(key, "go on").End()
		if n := b.Agent.Alive(); n != 1 {
			t.Errorf("%d agents hold the conversation", n)
		}
	}
}

func TestManualHasEachRowOfTheTable(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(need.Root(), "docs", "commands.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range command.New(nil, "").Commands(nil) {
		row := "| `" + strings.ReplaceAll(c.Usage(), "|", `\|`) + "`"
		for _, alias := range c.Aliases {
			row += ", `/" + alias + "`"
		}
		if row += " | " + c.About + " |"; !strings.Contains(string(manual), row) {
			t.Errorf("docs/commands.md lacks:\n%s", row)
		}
	}
}

func TestHandingOverToATerminalEndsOnlyAnIdleAgent(t *testing.T) {
	b, l := start(t)
	b.Chat.Say("a", "/bind s1")
	running, id := b.Chat.Say("a", "hold"), b.Chat.Address("a").ID()
	fake.Await[event.Text](running, 1)
	if _, _, err := b.Hub.HandOver(id); err == nil {
		t.Error("a working agent was handed over")
	}
	b.Agent.Release <- struct{}{}
	running.End()
	dir, argv, err := b.Hub.HandOver(id)
	if err != nil || dir != l.project || strings.Join(argv, " ") != "fake --resume s1" || b.Agent.Alive() != 0 {
		t.Errorf("got %s, %q, %v, with %d agents alive", dir, argv, err, b.Agent.Alive())
	}
}
