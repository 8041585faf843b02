package slack

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	kit "linco-tray/app/dev/testkit/slack"
	"linco-tray/bridge/channel"
)

func TestNoMessageIsLostOrRunTwiceWhateverHappensToTheLink(t *testing.T) {
	r := newRig(t)
	r.server.Tolerate() // a new run does not know the old one's pace
	team := r.server.Channel(kit.Ann)
	chats := []kit.Chat{r.ann, r.ann.Thread(r.ann.Say("!pwd")), team.Thread(team.Say("@shopbot !pwd"))}
	dice, want := rand.New(rand.NewPCG(1, 2)), make([][]string, len(chats))
	say := func() {
		i := dice.IntN(len(chats))
		want[i] = append(want[i], fmt.Sprint("chat", i, " message", len(want[i])))
		if ts := chats[i].Say("!queue " + want[i][len(want[i])-1]); dice.IntN(3) == 0 {
			chats[i].Repeat(ts)
		}
	}
	settle := func() {
		for i, texts := range want {
			if len(texts) > 0 {
				chats[i].See("echo: " + texts[len(texts)-1])
			}
		}
	}
	for range 4 {
		for _, trouble := range []func(){r.server.Cut, func() { r.server.Disconnect("refresh_requested") }, func() { settle(); r.away(say) }} {
			say()
			trouble()
			say()
			r.server.AwaitLink()
		}
	}
	settle()
	for i, texts := range want {
		got := slices.DeleteFunc(r.Agent.Prompts(), func(p string) bool { return !strings.HasPrefix(p, fmt.Sprint("chat", i)) })
		need.Equal(t, got, texts)
	}
}

func TestRepliesInAThreadFarBackInTheHistoryAreFound(t *testing.T) {
	r := prepare(t)
	team := r.server.Channel(kit.Ann)
	thread := team.Thread(team.Ago(48 * time.Hour).Say("Shall we?"))
	for range 8 {
		team.Ago(time.Hour).Say("Small talk")
	}
	r.connect()
	thread.Say("@shopbot first")
	thread.See("echo: first")
	r.away(func() { thread.Say("second") })
	thread.See("echo: second")
	need.Equal(t, r.Agent.Prompts(), []string{"first", "second"})
}

func TestANewInstallRunsNoHistoryAndALongAbsenceAsksOnce(t *testing.T) {
	r := prepare(t)
	r.ann.Ago(5 * time.Minute).Say("run by another computer")
	r.connect()
	echo(r.ann, "fresh")
	need.Equal(t, r.Agent.Prompts(), []string{"fresh"})

	other := r.server.Chat(kit.Ben)
	r.away(func() {
		r.paired.Store(&[]string{kit.Ben})
		saved := fmt.Sprintf(`{"since":%d}`, time.Now().Add(-24*time.Hour).UnixMicro())
		need.Must(t, os.WriteFile(filepath.Join(r.Home, "slack", kit.AppID+".cursor.json"), []byte(saved), 0o600))
		for i := range 10 {
			other.Ago(23 * time.Hour).Say(fmt.Sprint("old ", i))
		}
	})
	other.Press(other.SeeButton("10 messages waited", "Run only"), "Run only")
	other.See("echo: old 9")
	r.away(func() {})
	echo(other, "new")
	other.Say("!backlog")
	other.See("No old message is waiting")
	need.Equal(t, r.Agent.Prompts(), []string{"fresh", "old 9", "new"})
}

func TestACommandOfTheChannelsOwnIsNotRepeatedEither(t *testing.T) {
	r := newRig(t)
	r.ann.Repeat(r.ann.Say("!use fake"))
	r.ann.See("now talks to")
	r.server.Sync()
	r.away(func() {})
	echo(r.ann, "done")
	need.Equal(t, len(r.ann.Messages()), 2)
}

func TestCatchingUpOutlastsLimitsAndFailures(t *testing.T) {
	r := newRig(t)
	var tries atomic.Int32
	r.away(func() {
		r.ann.Say("missed")
		r.server.Before(func(c kit.Call) *kit.Fault {
			if c.Method != "conversations.history" {
				return nil
			}
			return map[int32]*kit.Fault{1: {RetryAfter: 3}, 2: {Status: http.StatusBadGateway}, 3: {Code: "internal_error"}}[tries.Add(1)]
		})
	})
	r.ann.See("echo: missed")
}

func TestASilentLinkIsReplaced(t *testing.T) {
	r := prepare(t)
	r.silence = time.Second
	r.connect().server.Mute()
	echo(r.ann, "into the void")
}

func TestAPauseOrderedBySlackShowsAndIsKept(t *testing.T) {
	r := newRig(t)
	r.server.Before(func(c kit.Call) *kit.Fault {
		return map[string]*kit.Fault{"chat.postMessage": {RetryAfter: 3600}}[c.Method]
	})
	r.ann.Say("!pwd")
	need.Has(t, r.link(channel.Offline).Detail, "send nothing")
	need.Equal(t, len(r.server.Calls("chat.postMessage")), 1)
}

func TestAnAnswerThatArrivedJustBeforeAKillIsNotSentAgain(t *testing.T) {
	r := newRig(t)
	r.server.Tolerate() // a new run does not know the old one's pace
	for _, chat := range []kit.Chat{r.ann, r.ann.Thread(r.ann.Say("!pwd"))} {
		echo(chat, "once")
		r.RestartUnconfirmed()
		r.server.Cut()
		r.connect()
		echo(chat, "after the restart")
		need.Equal(t, len(slices.DeleteFunc(chat.Messages(), func(m kit.Message) bool { return !strings.Contains(m.Text, "echo: once") })), 1)
	}
}

func TestAPressWhileTheLinkIsDownIsAskedForAgain(t *testing.T) {
	r := newRig(t)
	r.ann.Say("run make")
	card := r.ann.SeeButton("make", "Approve")
	r.server.Before(func(kit.Call) *kit.Fault { return &kit.Fault{Status: http.StatusBadGateway} })
	r.server.Cut()
	r.link(channel.Offline)
	r.ann.Press(card, "Approve")
	r.server.Before(nil)
	r.ann.See("press it again")
	need.Equal(t, len(r.Hub.Snapshot().Requests), 1, "open requests")
	r.ann.Press(card, "Approve")
	r.ann.See("ran make")
}
