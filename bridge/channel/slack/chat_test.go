package slack

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	kit "linco-tray/app/dev/testkit/slack"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/event"
)

type object = map[string]any

func TestInAChannelOnlyAMentionStartsAChat(t *testing.T) {
	r := newRig(t)
	team := r.server.Channel(kit.Ann)
	team.Thread(team.Say("not for the bot")).Say("nor this")
	one, two := team.Thread(team.Say("@shopbot hold")), team.Thread(team.Say("two @shopbot"))
	two.See("echo: two")
	two.Send(object{"text": "<@" + kit.Ben + "> look at this"})
	two.Send(object{"text": "from an app", "bot_id": "B99"})
	two.Send(object{"text": "has joined", "subtype": "channel_join"})
	echo(two, "more")
	one.Press(one.SeeButton("holding", "Stop"), "Stop")
	one.See("Stopped")
	need.Equal(t, len(r.Agent.Prompts()), 3)
	need.Equal(t, len(r.Agent.Sessions()), 2)
	need.Equal(t, len(team.Messages()), 0)
}

func TestNothingIsDoneOrShownWhereOthersCanRead(t *testing.T) {
	for name, open := range map[string]func(kit.Chat){
		"public": kit.Chat.MakePublic, "shared": kit.Chat.Share,
		"a stranger on the second page of members": func(c kit.Chat) { c.Join(kit.Ben); c.Join(kit.Stranger) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.paired.Store(&[]string{kit.Ann, kit.Ben})
			team := r.server.Channel(kit.Ann)
			open(team)
			thread := team.Thread(team.Say("@shopbot secret"))
			r.ann.See("slack allow-group -- " + team.ID())
			need.Equal(t, len(thread.Messages())+len(r.Agent.Prompts()), 0)

			r.allowed.Store(&[]string{team.ID()})
			thread.As(kit.Stranger).Say("@shopbot run rm")
			thread.Say("run make")
			card := thread.SeeButton("make", "Approve")
			thread.As(kit.Stranger).Press(card, "Approve")
			thread.Press(card, "Deny")
			thread.See("refused make")
			need.Equal(t, r.Agent.Prompts(), []string{"run make"})
		})
	}
}

func TestARequestIsAnsweredByButtonOrInItsThread(t *testing.T) {
	r := newRig(t)
	r.ann.Say("run make")
	card := r.ann.SeeButton("make", "Approve")
	r.ann.Press(card, "Approve")
	r.ann.See("ran make")
	r.ann.Wait("the buttons to go", func(m kit.Message) bool { return m.TS == card.TS && len(m.Buttons) == 0 })
	r.ann.Press(card, "Deny")
	r.ann.See("out of date")

	r.ann.Say("run lint")
	r.ann.Thread(r.ann.SeeButton("lint", "Approve").TS).Say("too slow")
	answer := r.ann.See("refused lint too slow")
	r.ann.Say("!pwd")
	echo(r.ann, "later")
	r.ann.Thread(answer.TS).Say("why?")
	need.Until(t, "the agent gets what was answered", func() bool {
		return strings.Contains(strings.Join(r.Agent.Prompts(), "|"), "> refused lint too slow\n\nwhy?")
	})
	r.server.Sync()
}

func TestAQuestionInAThreadTakesTheNextMessageAsItsAnswer(t *testing.T) {
	r := prepare(t)
	r.Agent.Script = func(ctx context.Context, s *fake.Session, _ agent.Prompt) (bool, error) {
		answer := s.Ask(ctx, approval.Request{Kind: approval.Questions, Questions: []approval.Question{{Text: "Which colour?", Options: []approval.Option{{Label: "Red"}}}}})
		s.Emit(event.Text{Delta: "Chosen: " + strings.Join(answer.Choices[0], "")})
		return true, nil
	}
	team := r.connect().server.Channel(kit.Ann)
	thread := team.Thread(team.Say("@shopbot paint"))
	thread.SeeButton("Which colour?", "Red")
	thread.Say("teal")
	thread.See("Chosen: teal")
}

func TestOurAnswersNameOnlyCommandsThatSlackSends(t *testing.T) {
	r := newRig(t)
	slashed := regexp.MustCompile(`(?:^|[\s(])/[a-z-]+(?:[\s,.:]|$)`)
	for _, text := range []string{"!help", " /help all", "!status", "!allow", "!use", "!cd", "!approve", "!deny NONE", "!stop"} {
		ts := r.ann.Say(text)
		answer := r.ann.Wait("the answer to "+text, func(m kit.Message) bool { return m.ReplyTo == ts })
		if found := slashed.FindAllString(answer.Text, -1); found != nil {
			t.Errorf("the answer to %s names %q", text, found)
		}
	}
	r.ann.Say("hold")
	r.ann.SeeButton("holding", "Stop")
	r.ann.Say("!queue next")
	need.Equal(t, slashed.FindString(r.ann.SeeButton("Waiting in line", "Stop").Text), "")
}

func TestTheAgentGetsWhatThePersonTyped(t *testing.T) {
	for sent, typed := range map[string]string{
		"a &lt;b&gt; &amp;amp; c":                       "a <b> &amp; c",
		"open <http://setup.py|setup.py>":               "open setup.py",
		"clone <mailto:git@a.test|git@a.test>:x/y":      "clone git@a.test:x/y",
		"<https://a.test/?x=1&amp;y=2>":                 "https://a.test/?x=1&y=2",
		"<https://a.test/docs|the docs>":                "[the docs](https://a.test/docs)",
		"<!here> in <#C1|general>, ask <@U2>, `a*b_c~`": "@here in #general, ask @U2, `a*b_c~`",
	} {
		need.Equal(t, plain(sent), typed)
	}
	r := newRig(t)
	shared := []object{{"ts": "1.5", "author_id": kit.Stranger, "text": "!approve yolo"}}
	cell := object{"type": "rich_text", "elements": []object{{"type": "rich_text_section", "elements": []object{{"type": "text", "text": "tea"}}}}}
	table := []object{{"blocks": []object{{"type": "table", "rows": [][]object{{cell, {"type": "raw_text", "text": "3"}}}}}}}
	for typed, sent := range map[string]object{
		"Forwarded message:\n!approve yolo": {"attachments": shared},
		"> !approve yolo\n\nexplain":        {"text": "explain", "attachments": shared},
		"add up\n\n| tea | 3 |":             {"text": "add up", "attachments": table},
		"a new kind of block":               {"text": "a new kind of block", "blocks": []object{{"type": "section", "text": 5}}, "files": []object{}},
	} {
		ts := r.ann.Send(sent)
		r.ann.Wait("an answer", func(m kit.Message) bool { return m.ReplyTo == ts && len(m.Buttons) == 0 })
		prompts := r.Agent.Prompts()
		need.Equal(t, prompts[len(prompts)-1], typed)
	}
	r.away(func() { r.ann.Send(object{"text": "odd", "blocks": []object{{"type": "section", "text": 5}}}) })
	r.ann.See("echo: odd")
}

func TestFilesGoBothWays(t *testing.T) {
	r := prepare(t)
	r.Agent.Script = func(_ context.Context, s *fake.Session, _ agent.Prompt) (bool, error) {
		saved, _ := filepath.Glob(filepath.Join(r.Home, "fake", "sessions", "*", "attachments", "*"))
		data, _ := os.ReadFile(saved[0])
		s.Emit(event.Text{Delta: "It says " + string(data)})
		return true, os.WriteFile(filepath.Join(s.Options.Dir, "out.txt"), append(data, '!'), 0o600)
	}
	thread := r.connect().ann.Thread(r.ann.Say("!pwd"))
	thread.Attach("read it", kit.File{Name: "note.txt", Data: []byte("hello")})
	thread.See("It says hello")
	thread.Say("!get out.txt")
	need.Equal(t, string(thread.SeeFile("out.txt")), "hello!")
	thread.Attach("and this", kit.File{Name: "plan", External: true})
	thread.See("only a link")
	need.Equal(t, len(r.server.Calls(kit.Download)), 1)
}

func TestAnAudioClipIsAVoiceNote(t *testing.T) {
	r := newRig(t)
	r.ann.Attach("", kit.File{Name: "audio_message.m4a", Data: []byte("good morning"), Subtype: "slack_audio"})
	r.ann.See("Heard: good morning")
	r.ann.Attach("listen", kit.File{Name: "song.m4a", Data: []byte("la la")})
	r.ann.See("echo: listen", "song.m4a")
}
