package discord

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	dc "linco-tray/app/dev/testkit/discord"
	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/event"
)

func TestAnAgentsTextPingsNobodyAndUnfurlsNothing(t *testing.T) {
	r := prepare(t)
	const text = "@everyone <@4202> <@&77> see https://example.invalid/a_b_c?key=1"
	r.Agent.Script = func(ctx context.Context, s *fake.Session, _ agent.Prompt) (bool, error) {
		s.Emit(event.Text{Delta: text})
		select {
		case <-r.Agent.Release:
		case <-ctx.Done():
		}
		s.Emit(event.Text{Delta: " and more"})
		<-ctx.Done()
		return true, ctx.Err()
	}
	shop := r.start().server.Channel(dc.Ann)
	asked := shop.Say("go")
	first := shop.SeeButton(text, "Stop")
	close(r.Agent.Release)
	edited := shop.SeeButton("and more", "Stop")
	need.Equal(t, edited.ID, first.ID)
	need.Equal(t, first.Silent, true)
	shop.Press(edited, "Stop")
	last := shop.See("Stopped.")
	need.Equal(t, last.ReplyTo, asked)
	for _, m := range []dc.Message{first, edited, last} {
		need.Has(t, m.Content, "<https://example.invalid/a_b_c?key=1>")
		need.Equal(t, m.Pings || m.Previews, false, m.Content)
	}
}

func TestALongAnswerComesWholeWithinTheRateLimit(t *testing.T) {
	var lines []string
	for i := range 330 {
		lines = append(lines, fmt.Sprintf("😀 __%d__ is 3~5 in logs/*.tmp", i))
	}
	r := prepare(t).answers(strings.Join(lines, "\n")).start()
	r.ann.Say("go")
	r.ann.See(lines[329])
	var shown []string
	for _, m := range r.ann.Messages() {
		if _, running := m.Button("Stop"); !running {
			shown = append(shown, m.Text)
		}
	}
	need.Equal(t, strings.Join(shown, "\n"), strings.Join(lines, "\n"))
	need.Equal(t, len(shown) > 5, true)
	need.Equal(t, r.server.Calls("limited"), 0)
}

func TestOnlyAPairedPersonsPressCounts(t *testing.T) {
	r := newRig(t)
	shop := r.server.Channel(dc.Ann, dc.Stranger)
	r.allowed.Store(&[]string{shop.ID()})
	thread := shop.Thread()
	thread.Say("run make")
	card := thread.SeeButton("make", "Approve")
	strangers := thread.As(dc.Stranger).Press(card, "Approve")
	thread.As(dc.Stranger).Say("!stop")
	r.server.Chat(dc.Stranger).Say("hello")
	echo(r.ann, "meanwhile")
	need.Equal(t, len(r.Hub.Snapshot().Requests), 1)

	anns := thread.Press(card, "Approve")
	thread.See("ran make")
	need.Until(t, "the press is acknowledged", func() bool { done, _ := r.server.Pressed(anns); return done })
	thread.Wait("the buttons to go", func(m dc.Message) bool { return m.ID == card.ID && len(m.Buttons) == 0 })
	late := thread.Press(card, "Deny")
	need.Until(t, "a late press is explained", func() bool { _, text := r.server.Pressed(late); return strings.Contains(text, "out of date") })
	answered, _ := r.server.Pressed(strangers)
	need.Equal(t, answered, false)
	need.Equal(t, len(r.server.Chat(dc.Stranger).Messages()), 0)
}

func TestManyChoicesFitFiveRows(t *testing.T) {
	r := prepare(t)
	var agents []messenger.Agent
	for i := range 40 {
		agents = append(agents, messenger.Agent{Name: fmt.Sprint("a", i), Label: fmt.Sprint(i, strings.Repeat(" long", 30))})
	}
	r.cfg.Agents = func() []messenger.Agent { return agents }
	r.start().ann.Say("!use")
	menu := r.ann.SeeButton("", "24 ")
	r.ann.Press(menu, "24 ")
	need.Has(t, r.ann.See("now talks to 24").Text, "!status")
}

func TestEachThreadIsAChat(t *testing.T) {
	r := newRig(t)
	shop := r.server.Channel(dc.Ann)
	one, two := shop.Thread(), shop.Thread()
	one.Say("hold")
	one.SeeButton("holding", "Stop")
	echo(two, "two")
	shop.Say("<@" + dc.Ben + "> not for the bot")
	shop.Send(dc.Message{Content: "a thread's name"}, object{"type": 18})
	shop.Send(dc.Message{Content: "a bot's"}, object{"author": object{"id": dc.Ann, "bot": true}})
	shop.Say("<@" + dc.BotID + "> top")
	shop.See("echo: top")
	need.Equal(t, r.Agent.Prompts(), []string{"hold", "two", "top"})
	need.Equal(t, len(r.Agent.Sessions()), 3)

	one.Archive()
	close(r.Agent.Release)
	one.See("holding")
}

func TestNothingIsPostedWhereOthersCanRead(t *testing.T) {
	for what, open := range map[string]func(dc.Chat){
		"someone joins":         func(shop dc.Chat) { shop.Join(dc.Stranger) },
		"it can be looked into": dc.Chat.MakeDiscoverable,
		"an administrator":      func(shop dc.Chat) { shop.MakePrivate(); shop.Join(dc.Stranger); shop.Promote(dc.Stranger) },
		"too many to list": func(shop dc.Chat) {
			shop.MakePrivate()
			shop.Join(slices.Repeat([]string{dc.Ben}, maxMembers)...)
		},
	} {
		t.Run(what, func(t *testing.T) {
			r := newRig(t)
			shop := r.server.Channel(dc.Ann)
			thread := shop.Thread()
			thread.Say("hold")
			thread.SeeButton("holding", "Stop")
			open(shop)
			echo(r.ann, "the event has come")
			close(r.Agent.Release)
			r.ann.See("A reply was kept from a group")
			shop.Say("second")
			need.Has(t, r.ann.See("Nothing was done").Text, "discord allow-group -- "+shop.ID())
			need.Equal(t, len(shop.Messages()), 0)
			need.Equal(t, slices.Contains(r.Agent.Prompts(), "second"), false)
		})
	}
}

func TestAPrivateChannelOfASharedServerWorks(t *testing.T) {
	r := newRig(t)
	shop := r.server.Channel(dc.Ann, dc.Stranger)
	shop.MakePrivate()
	echo(shop, "one")
	shop.Permit(dc.View)
	shop.Say("two")
	need.Equal(t, strings.Contains(r.ann.See("needs the permissions").Text, "allow-group"), false, "which would not help")
	need.Equal(t, r.Agent.Prompts(), []string{"one"})
}

func TestRepliesAndForwardsKeepTheirWords(t *testing.T) {
	r := newRig(t)
	first := echo(r.ann, "first")
	echo(r.ann, "second")
	r.ann.Send(dc.Message{Content: "this one", ReplyTo: first.ID}, nil)
	r.ann.See("this one")
	r.ann.Send(dc.Message{}, object{"message_snapshots": []object{{"message": object{"content": "!stop", "components": []object{{"type": 17}}}}}})
	r.ann.See("Forwarded")
	need.Equal(t, r.Agent.Prompts()[2:], []string{"> echo: first\n\nthis one", "Forwarded message:\n!stop"})
}

func TestFilesGoBothWays(t *testing.T) {
	r := newRig(t)
	data := bytes.Repeat([]byte{0, 1, 2, 255}, 1000)
	r.ann.Send(dc.Message{Content: "read", File: &dc.File{Name: "in.bin", Data: data}}, nil)
	r.ann.See("echo: read")
	var stored []byte
	need.Must(t, filepath.WalkDir(r.Home, func(path string, _ os.DirEntry, _ error) (err error) {
		if strings.HasSuffix(path, "in.bin") {
			stored, err = os.ReadFile(path)
		}
		return err
	}))
	need.Equal(t, stored, data)

	r.ann.Say("!cd " + r.Project("shop"))
	r.ann.See("The project folder is")
	r.ann.Say("!get " + r.Write("shop/out \"ü\".bin", string(data)))
	need.Equal(t, r.ann.SeeFile("out \"ü\".bin"), data)
	r.ann.Say("!get " + r.Write("shop/large.bin", strings.Repeat("x", maxUpload+1)))
	need.Has(t, r.ann.See("large.bin").Text, "10")
	need.Equal(t, slices.ContainsFunc(r.ann.Messages(), func(m dc.Message) bool { return m.File != nil && m.File.Name == "large.bin" }), false)
}

func TestAnAnswerOutlastsDeletionsAndFailures(t *testing.T) {
	r := newRig(t)
	asked := r.ann.Say("hold")
	r.ann.Delete(r.ann.SeeButton("holding", "Stop").ID)
	r.ann.Delete(asked)
	var fault atomic.Pointer[dc.Fault]
	fault.Store(&dc.Fault{Status: http.StatusForbidden, Code: 40333, Message: "internal network error"})
	r.server.Before(func(string) *dc.Fault { return fault.Load() })
	close(r.Agent.Release)
	need.Has(t, r.link(channel.Offline), "does not take the bot's messages")
	fault.Store(nil)
	r.ann.See("holding")
	r.link(channel.Connected)

	fault.Store(&dc.Fault{Status: http.StatusTooManyRequests, RetryAfter: 3600.5})
	r.ann.Say("more")
	need.Has(t, r.link(channel.Offline), "send nothing")
}

func TestAVoiceMessageIsAVoiceNote(t *testing.T) {
	r := newRig(t)
	r.ann.Send(dc.Message{File: &dc.File{Name: "voice-message.ogg", Data: []byte("good morning")}}, map[string]any{"flags": 8192})
	r.ann.See("Heard: good morning")
	r.ann.Send(dc.Message{Content: "listen", File: &dc.File{Name: "song.ogg", Data: []byte("la la")}}, nil)
	r.ann.See("echo: listen", "song.ogg")
}
