package hooks_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/approval"
)

// withPhone starts the app with a bot for an agent, in auto mode, and installs the hooks for its one chat.
func (u *user) withPhone(agent string) telegram.Chat {
	bot := telegram.New(u.t)
	config, err := json.Marshal(map[string]any{"channels": bot.Account(agent, telegram.Ann), "voice": map[string]any{"command": []string{"cat"}}})
	need.Must(u.t, err)
	u.Write(filepath.Join(filepath.Base(u.Home), "config.json"), string(config))
	u.Run("mode", "auto")
	u.Run("trust", u.project)
	u.Start()
	u.install("--chat", "telegram")
	phone := bot.Chat(telegram.Ann)
	u.t.Cleanup(func() {
		for _, m := range phone.Messages() {
			u.t.Logf("the phone shows: %.600s %v", m.Text, m.Buttons)
		}
	})
	return phone
}

// reply answers a message from the phone, and returns the agent's answer to that.
func (u *user) reply(phone telegram.Chat, to telegram.Message) (marker string, answer telegram.Message) {
	u.t.Helper()
	marker = u.model.Script()
	end := "End of " + marker + "."
	u.model.On(marker, model.Say(end))
	phone.Reply(to, marker)
	return marker, phone.Wait(end, func(m telegram.Message) bool {
		_, running := m.Button("Stop")
		return strings.Contains(m.Text, end) && !running
	})
}

// twoConversations has the chat say something of its own, and the terminal end a long answer with a question.
func twoConversations(u *user, phone telegram.Chat) (own, typed string, question telegram.Message) {
	own = u.model.Script(model.Say("The chat's own answer"))
	phone.Say(own)
	phone.See("The chat's own answer")
	u.idle()
	const secret = "kQ7vXw29LmPz84RtYb"
	u.Write("shop/.env", "API_TOKEN="+secret+"\n")
	typed = u.model.Script(model.Say(strings.Repeat("One of many findings. ", 200) + "The token is " + secret + ". Shall I push it?"))
	u.send(typed)
	question = phone.See("Shall I push it?")
	if start := phone.See("finished in a terminal, in shop"); start.ID == question.ID || !strings.Contains(start.Text, "One of many") {
		u.t.Errorf("the answer should take two messages, and begins: %.200s", start.Text)
	}
	need.Equal(u.t, strings.Contains(question.Text, secret), false, "whether the project's secret shows")
	return own, typed, question
}

func (u *user) idle() {
	need.Until(u.t, "the chat is idle", func() bool { return !u.Status().Busy() })
}

// goesOnInTheChat checks that a reply continues a conversation in the chat, in manual mode, and returns as reply does.
func goesOnInTheChat(u *user, phone telegram.Chat, to telegram.Message, earlier string) (string, telegram.Message) {
	u.t.Helper()
	marker, answer := u.reply(phone, to)
	u.idle()
	chat := u.Status().Chats[0]
	if !u.told(marker, earlier) || u.Shows(marker) || chat.Mode != approval.Manual || chat.Project != u.project {
		u.t.Errorf("the chat is %+v, and answered: %s", chat, answer.Text)
	}
	need.Has(u.t, answer.Text, "This chat now continues")
	return marker, answer
}

func TestRepliesToClaudeInATerminal(t *testing.T) {
	u := claudeUser(t)
	phone := u.withPhone("claude")
	u.openClaude("default")
	own, typed, question := twoConversations(u, phone)

	u.Stop()
	u.Start()
	marker, answer := goesOnInTheChat(u, phone, question, typed)
	need.Has(t, answer.Text, "in a copy", "now in manual mode")
	need.Equal(t, u.told(marker, own), false, "whether the model saw the chat's own conversation")

	// A second reply to the same answer stays in the copy, and the terminal goes on without either.
	again, _ := u.reply(phone, question)
	later, end := u.turn()
	if question = phone.See(end); !u.told(again, marker) || u.told(later, marker) {
		t.Errorf("the copy has the first reply: %t; the terminal has it: %t", u.told(again, marker), u.told(later, marker))
	}

	// A message that is no reply could be meant for either.
	unmarked := u.model.Script(model.Say("From the terminal's latest"))
	phone.Say(unmarked)
	asked := phone.SeeButton("Nothing has run yet", "The terminal")
	need.Equal(t, len(u.model.Requests(unmarked)), 0, "the model's requests")
	phone.Press(asked, "The terminal")
	phone.See("From the terminal's latest")
	need.Equal(t, u.told(unmarked, later), true, "whether the model saw the terminal's latest turn")
	u.idle()

	// Where it is not known what a message was, a reply to it does nothing.
	u.Stop()
	saved, _ := filepath.Glob(filepath.Join(u.Home, "telegram", "*.relayed.json"))
	need.Must(t, os.Remove(saved[0]))
	u.Start()
	lost := u.model.Script(model.Say("This ran"))
	phone.Reply(question, lost)
	phone.See("no longer known which terminal")
	need.Equal(t, len(u.model.Requests(lost)), 0, "the model's requests")
}

// This is why a reply goes on in a copy. If a newer Claude Code fails here, its terminal may be able to take replies.
func TestClaudeTakesNoAnswerFromAHook(t *testing.T) {
	need.Slow(t)
	const once = `test -e spoken && exit 0; touch spoken; `
	for disclaimer, hook := range map[string]map[string]any{
		"no message, answer or approval from the user": {"command": once + `echo '{"decision":"block","reason":"Yes, push it"}'`},
		"NOT a message from the user":                  {"command": once + `echo 'Yes, push it' >&2; exit 2`, "asyncRewake": true},
	} {
		u := claudeUser(t)
		hook["type"] = "command"
		settings, _ := json.Marshal(map[string]any{"hooks": map[string]any{"Stop": []any{map[string]any{"hooks": []any{hook}}}}})
		u.Write("claude config/settings.json", string(settings))
		u.openClaude("default")
		marker := u.model.Script(model.Say("Shall I push it?"), model.Say("Waiting."))
		u.send(marker)
		need.Until(t, "the model has the hook's words", func() bool { return u.told(marker, "Yes, push it") })
		need.Equal(t, u.told(marker, disclaimer), true, "whether the model reads: "+disclaimer)
	}
}

func TestRepliesToCodexInATerminal(t *testing.T) {
	need.Slow(t)
	u := codexUser(t)
	phone := u.withPhone("codex")
	u.openCodex()
	own, typed, question := twoConversations(u, phone)

	// The answer to a reply comes even without notices.
	u.Stop()
	u.Start()
	u.Run("notify", "off")
	marker, answer := u.reply(phone, question)
	u.See("End of " + marker)
	phone.See("Passed to Codex")
	if !u.told(marker, typed) || u.told(marker, own) {
		t.Errorf("the reply reached another conversation: %s", u.model.Requests(marker)[0].Body)
	}

	spoken := u.model.Script(model.Say("Heard in the terminal"))
	phone.Speak([]byte(spoken), answer)
	u.See("Heard in the terminal")
	phone.See("Heard: " + spoken)
	phone.See("Heard in the terminal")

	// The chat's own conversation and mode are as they were.
	again := u.model.Script(model.Say("Still the chat's own"))
	phone.Say(again)
	phone.Press(phone.SeeButton("Nothing has run yet", "This chat"), "This chat")
	phone.See("Still the chat's own")
	u.idle()
	if !u.told(again, own) || u.told(again, typed) || u.Status().Chats[0].Mode != approval.Auto {
		t.Errorf("the chat has changed: %+v", u.Status().Chats)
	}

	u.Quit()
	if _, answer = goesOnInTheChat(u, phone, answer, marker); strings.Contains(answer.Text, "copy") {
		t.Errorf("the terminal is closed, yet: %s", answer.Text)
	}
}

func TestABusyCodexNeverGetsWhatWentToACopy(t *testing.T) {
	need.Slow(t)
	u := codexUser(t)
	phone := u.withPhone("codex")
	u.openCodex()
	first, end := u.turn()
	question, gate := phone.See(end), model.NewGate()
	_, end = u.turn(model.Together(model.Hold(gate), model.Shell("true")))
	marker, answer := goesOnInTheChat(u, phone, question, first)
	need.Has(t, answer.Text, "in a copy")
	gate.Release()
	u.See(end)
	last, _ := u.turn()
	need.Equal(t, u.told(last, marker), false, "whether the terminal has the reply too")
}

func TestATerminalThatNeverAsksIsCopied(t *testing.T) {
	need.Slow(t)
	u := codexUser(t)
	phone := u.withPhone("codex")
	u.openCodexWith("never")
	first, end := u.turn()
	question := phone.See(end)
	_, answer := goesOnInTheChat(u, phone, question, first)
	need.Has(t, answer.Text, "in a copy", "Allow yolo from chat")
}

func TestAChatOfAnotherAgentRefusesAReply(t *testing.T) {
	need.Slow(t)
	u := claudeUser(t)
	phone := u.withPhone("demo")
	u.openClaude("default")
	first, end := u.turn()
	question := phone.See(end)
	u.Quit()
	phone.Reply(question, "go on")
	phone.Press(phone.SeeButton("Nothing ran", "Use Claude Code"), "Use Claude Code")
	if marker, answer := u.reply(phone, question); !u.told(marker, first) || strings.Contains(answer.Text, "copy") {
		t.Errorf("the conversation did not go on in the chat: %s", answer.Text)
	}
}
