package discord

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	dc "linco-tray/app/dev/testkit/discord"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
)

// outage fails the calls that hold a text, until what it returns is called.
func (r *rig) outage(text string) (end func()) {
	var over atomic.Bool
	r.server.Before(func(call string) *dc.Fault {
		if over.Load() || !strings.Contains(call, text) {
			return nil
		}
		return &dc.Fault{Status: http.StatusBadGateway}
	})
	return func() { over.Store(true) }
}

func TestNoMessageIsLostOrRunTwiceAcrossABreak(t *testing.T) {
	for what, c := range map[string]struct {
		strike func(*dc.Server)
		logins int
	}{
		"a broken connection":   {func(s *dc.Server) { s.Drop(0) }, 1},
		"an order to reconnect": {func(s *dc.Server) { s.Order(7) }, 1},
		"a session that ended":  {func(s *dc.Server) { s.Drop(closeTimedOut) }, 2},
		"a forgotten session":   {(*dc.Server).Expire, 2},
	} {
		t.Run(what, func(t *testing.T) {
			r := newRig(t)
			thread := r.server.Channel(dc.Ann).Thread()
			r.ann.Say("!use fake") // which no journal remembers
			echo(r.ann, "before")
			end := r.outage("gateway")
			c.strike(r.server)
			r.link(channel.Offline)
			missed := r.ann.Say("missed")
			thread.Say("in a thread")
			end()
			r.ann.See("echo: missed")
			thread.See("echo: in a thread")
			r.ann.Repeat(missed)
			echo(r.ann, "after")
			need.Equal(t, slices.Sorted(slices.Values(r.Agent.Prompts())), []string{"after", "before", "in a thread", "missed"})
			need.Equal(t, count(r.ann, "now talks to"), 1)
			need.Equal(t, r.server.Calls("identify"), c.logins)
		})
	}
}

func TestAPressWhileTheLinkIsBrokenComesWithTheResume(t *testing.T) {
	r := newRig(t)
	r.ann.Say("run make")
	card := r.ann.SeeButton("make", "Approve")
	end := r.outage("gateway")
	r.server.Drop(4000)
	r.ann.Press(card, "Approve")
	end()
	r.ann.See("ran make")
	need.Equal(t, count(r.ann, "press it again"), 0)
}

func TestNoMessageIsLostOrRunTwiceAcrossARestart(t *testing.T) {
	r := newRig(t)
	shop, hidden := r.server.Channel(dc.Ann), r.server.Channel(dc.Ann)
	r.ann.Say("!use fake")
	echo(r.ann, "before")
	r.stop()
	for range 2*pageSize + 5 {
		shop.As(dc.Stranger).Say("chatter")
	}
	shop.Say("behind two pages")
	hidden.Say("out of reach")
	hidden.Close()
	r.ann.Say("missed")
	end := r.outage("/guilds/")
	r.attach()
	r.ann.See("echo: missed")
	r.ann.Say("while the history fails")
	end()
	shop.See("echo: behind two pages")
	r.ann.See("echo: while the history fails")
	r.stop()
	echo(r.start().ann, "after")
	need.Equal(t, slices.Sorted(slices.Values(r.Agent.Prompts())), []string{"after", "before", "behind two pages", "missed", "while the history fails"})
	need.Equal(t, count(r.ann, "now talks to"), 1)
}

func TestAMessageThatWasNotYetOnDiskComesAgain(t *testing.T) {
	r := newRig(t)
	shop := r.server.Channel(dc.Ann)
	end := r.outage("/members")
	shop.Say("held up")
	need.Until(t, "its readers are asked for", func() bool { return r.server.Calls("/members") > 0 })
	r.stop()
	end()
	r.start()
	shop.See("echo: held up")
}

func TestOldMessagesWaitAlsoInAnArchivedThread(t *testing.T) {
	r := prepare(t)
	r.awaySince(48 * time.Hour)
	thread := r.server.Channel(dc.Ann).Thread()
	thread.Ago(30*time.Hour).Send(dc.Message{Content: "old", File: &dc.File{Name: "a.txt", Data: []byte("a")}}, nil)
	thread.Archive()
	for i := range 250 {
		r.ann.Ago(23 * time.Hour).Say(fmt.Sprint("task ", i))
	}
	r.start().ann.See("250 messages waited")
	question := thread.SeeButton("old", "Run it")
	need.Equal(t, len(r.Agent.Prompts()), 0)
	thread.Press(question, "Run it")
	need.Has(t, thread.See("echo: old").Text, "a.txt")
}

func TestWhatWasWrittenBeforeTheBotOrThePairingNeverRuns(t *testing.T) {
	r := prepare(t)
	r.ann.Ago(time.Minute).Say("before the bot was added")
	ben := r.start().server.Chat(dc.Ben)
	r.stop()
	ben.Say("while the app was off")
	shop := r.server.Channel(dc.Ann)
	shop.Ago(5 * time.Millisecond).Say("before the invitation")
	shop.InviteAnew()
	code, claimed := r.start().channel.Invite(t.Context())
	ben.Say(code)
	need.Equal(t, (<-claimed).Name, "Ben")
	ben.See("confirm at the computer")
	r.paired.Store(&[]string{dc.Ann, dc.Ben})
	r.stop()
	r.start()
	echo(ben, "paired")
	need.Equal(t, r.Agent.Prompts(), []string{"paired"})
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	for says, spoil := range map[string]func(*dc.Settings){
		"does not accept the bot's token": func(s *dc.Settings) { s.Revoked = true },
		"Message Content Intent":          func(s *dc.Settings) { s.Flags = 0 },
		"the day's logins":                func(s *dc.Settings) { s.Logins = spareLogins },
	} {
		t.Run(says, func(t *testing.T) {
			r := newRig(t)
			r.server.Set(spoil)
			r.server.Expire()
			need.Has(t, r.link(channel.Rejected), says)
			r.server.Set(func(s *dc.Settings) { *s = dc.Settings{Flags: dc.MembersIntent | dc.ContentIntent, Logins: 1000} })
			r.channel.Retry()
			echo(r.ann, "mended")
		})
	}
}

func TestASilentlyDeadLinkIsNoticed(t *testing.T) {
	need.Slow(t)
	r := newRig(t)
	need.Until(t, "the heart beats", func() bool { return r.server.Calls("heartbeat") >= 2 })
	r.server.Mute()
	echo(r.ann, "into the void")
	need.Equal(t, r.server.Calls("resumed"), 1)
}

func TestAnAnswerThatArrivedJustBeforeAKillIsNotSentAgain(t *testing.T) {
	r := newRig(t)
	echo(r.ann, "once")
	r.RestartUnconfirmed()
	echo(r.start().ann, "after the restart")
	need.Equal(t, count(r.ann, "echo: once"), 1)
}

func TestAPressThatWasLostWithTheSessionIsAskedForAgain(t *testing.T) {
	r := newRig(t)
	r.ann.Say("run make")
	card := r.ann.SeeButton("make", "Approve")
	end := r.outage("gateway")
	r.server.Expire()
	r.ann.Press(card, "Approve")
	end()
	need.Equal(t, r.ann.See("press it again").ReplyTo, card.ID)
	r.ann.Press(card, "Approve")
	r.ann.See("ran make")
	need.Until(t, "the reminder is gone", func() bool { return count(r.ann, "press it again") == 0 })
}
