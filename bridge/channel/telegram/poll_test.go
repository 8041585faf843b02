package telegram

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/fake"
	"linco-tray/app/dev/testkit/need"
	tg "linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/event"
)

func TestAnUpdateThatComesAgainRunsOnce(t *testing.T) {
	r := newRig(t)
	r.server.HoldUpdates(true)
	r.ann.Say("first")
	r.ann.See("echo: first")
	r.restart()
	r.server.HoldUpdates(false)
	r.ann.Say("second")
	r.ann.See("echo: second")
	same(t, "prompts", r.Agent.Prompts(), []string{"first", "second"})
	same(t, "messages", len(r.ann.Messages()), 2)
}

func TestAnOutcomeThatCouldNotBeSentFollowsARestart(t *testing.T) {
	r := newRig(t)
	file := r.Write("shop/a.txt", "a")
	r.ann.Say("/cd " + r.Project("shop"))
	r.ann.See("shop")
	r.server.Before(func(c tg.Call) *tg.Fault {
		if strings.HasPrefix(c.Method, "send") {
			return &tg.Fault{Code: http.StatusBadGateway, Description: "Bad Gateway"}
		}
		return nil
	})
	r.ann.Say("/get " + file)
	need.Until(t, "the upload has failed", func() bool { return len(r.server.Calls("sendDocument")) > 0 })
	r.ann.Say("hello")
	need.Until(t, "the turn is over", func() bool { return len(r.Agent.Prompts()) == 1 && r.Hub.Snapshot().Chats[0].State == "idle" })
	r.Restart()
	r.server.Before(nil)
	r.attach()
	r.ann.See("echo: hello")
	r.ann.See("before the file was known to have arrived")

	r.restart()
	r.ann.Say("again")
	r.ann.See("echo: again")
	same(t, "messages", len(r.ann.Messages()), 4)
}

func TestALowerIDAfterAQuietWeekIsNotSkipped(t *testing.T) {
	r := newRig(t)
	r.ann.Say("before")
	r.ann.See("echo: before")
	need.Until(t, "a poll has come back empty", func() bool {
		polls := r.server.Calls("getUpdates")
		return len(polls) > 2 && polls[len(polls)-1].Params["offset"] == "0"
	})
	r.server.RestartIDs()
	r.ann.Say("after")
	r.ann.See("echo: after")
}

func TestTheLinkSaysWhatIsTrue(t *testing.T) {
	r := newRig(t)
	r.link(channel.Connected)
	for _, c := range []struct {
		fault tg.Fault
		state channel.LinkState
		says  string
	}{
		{tg.Fault{Code: 502, Description: "Bad Gateway"}, channel.Offline, "Bad Gateway"},
		{tg.Fault{Code: 409, Description: "Conflict: can't use getUpdates method while webhook is active"}, channel.Rejected, "webhook"},
		{tg.Fault{Code: 401, Description: "Unauthorized"}, channel.Rejected, "@BotFather"},
	} {
		r.server.Before(func(tg.Call) *tg.Fault { return &c.fault })
		r.server.Chat(tg.Stranger).Say("ends the open poll")
		need.Has(t, r.link(c.state).Detail, c.says)
		r.server.Before(nil)
		if c.fault.Code == 401 {
			r.channel.Retry()
		}
		r.link(channel.Connected)
	}
}

func TestALinkThatBreaksOnlyWhenHeldOpenIsRetriedPromptly(t *testing.T) {
	r := prepare(t)
	r.server.Before(func(c tg.Call) *tg.Fault {
		if c.Method == "getUpdates" && c.Params["timeout"] != "0" {
			return &tg.Fault{Code: http.StatusGatewayTimeout, Description: "Gateway Timeout"}
		}
		return nil
	})
	r.attach()
	need.Until(t, "it has broken often", func() bool { return len(r.server.Calls("getUpdates")) >= 24 })
	// The shortest of the later waits, which a busy machine does not change. Doubling would have made each 32 seconds.
	polls, shortest := r.server.Calls("getUpdates"), need.Patience
	for i := 14; i < 24; i += 2 {
		shortest = min(shortest, polls[i].At.Sub(polls[i-1].At))
	}
	same(t, "the wait has grown", shortest >= 32*second, false)
	same(t, "warnings", strings.Count(r.log.String(), "cannot get updates"), 1)
}

func TestALateStopLeavesTheAnswerItsButtons(t *testing.T) {
	r := prepare(t).withoutDrafts().attach()
	r.ann.Say("hold")
	running := r.ann.SeeButton("holding", "Stop")
	r.Agent.Release <- struct{}{}
	r.ann.See("holding")
	need.Has(t, r.server.Toast(r.ann.Press(running, "Stop")), "nothing was done")
	r.Hub.Close() // which waits for all that is to be sent
	same(t, "edits of buttons", len(r.server.Calls("editMessageReplyMarkup")), 0)
}

func TestASecondReaderIsNamed(t *testing.T) {
	r := newRig(t)
	r.link(channel.Connected)
	rival := newAPI(r.server.URL, tg.Token, second)
	need.Until(t, "the conflict shows", func() bool {
		_, _ = rival.updates(t.Context(), 0, 0)
		return strings.Contains(r.Hub.Snapshot().Links[1].Detail, "Another program")
	})
}

func TestAnAlbumIsOneMessageEvenAcrossPolls(t *testing.T) {
	png := func(tail string) []byte { return []byte("\x89PNG\r\n\x1a\n" + tail) }
	r := prepare(t).play(func(_ context.Context, s *fake.Session, p agent.Prompt) {
		text := p.Text
		for _, image := range p.Images {
			data, _ := os.ReadFile(image.Path)
			text += " " + string(bytes.TrimPrefix(data, png("")))
		}
		s.Emit(event.Text{Delta: text})
	})
	r.ann.Attach("compare", tg.File{Data: png("one"), Album: "7"})
	var polls atomic.Int32
	r.server.Before(func(c tg.Call) *tg.Fault {
		if c.Method == "getUpdates" && polls.Add(1) == 2 {
			r.ann.Attach("", tg.File{Data: png("two"), Album: "7"})
		}
		return nil
	})
	r.attach().ann.See("compare one two")
	same(t, "prompts", r.Agent.Prompts(), []string{"compare"})
}

func TestWhatPeopleSendReachesTheAgentAsTheyMeantIt(t *testing.T) {
	r := prepare(t)
	long, now := strings.Repeat("a", maxText), time.Now().Unix()
	r.ann.Send(map[string]any{"text": long, "date": now})
	r.ann.Send(map[string]any{"text": "the rest", "date": now})
	r.ann.Send(map[string]any{"text": "😀 see docs and x<y", "entities": []map[string]any{
		{"type": "text_link", "offset": 7, "length": 4, "url": "https://a.example"}, {"type": "code", "offset": 16, "length": 3}, {"type": "code", "offset": 90, "length": 3},
	}})
	r.ann.Send(map[string]any{"text": "/approve auto", "forward_origin": map[string]any{"type": "hidden_user", "date": 1, "sender_user_name": "X"}})
	r.ann.Send(map[string]any{"forum_topic_created": map[string]any{"name": "shop"}})
	r.ann.Send(map[string]any{"text": "odd", "photo": "of an unexpected shape"})
	r.ann.Say("/stop@another_bot")
	r.ann.Say("@Shop_Bot hello")
	r.ann.Say("/Review@shop_bot the code")
	r.ann.Say("/srv/me@host is down")
	r.attach().ann.See("echo: /srv")
	same(t, "prompts", r.Agent.Prompts(), []string{
		long + "\nthe rest", "😀 see [docs](https://a.example) and `x<y`", "Forwarded message:\n/approve auto", "odd", "hello", "/review the code", "/srv/me@host is down",
	})
}

func TestFilesComeInAndGoOut(t *testing.T) {
	r := newRig(t)
	r.ann.Attach("", tg.File{Name: "huge.bin", Data: make([]byte, maxDownload+1)})
	r.ann.See("at most 20 MB")
	r.ann.Attach("", tg.File{Name: "../notes.txt", Data: []byte("notes")})
	r.ann.See("Attached files")
	_, saved, _ := strings.Cut(r.Agent.Prompts()[0], "\n- ")
	data, _ := os.ReadFile(saved)
	same(t, "the saved file", string(data), "notes")

	content := strings.Repeat("line\r\n--\x00", 200_000)
	r.Write("shop/résumé \"1\".bin", content)
	r.Write("shop/empty", "")
	if err := os.Truncate(r.Write("shop/big", ""), maxUpload+1); err != nil {
		t.Fatal(err)
	}
	topic := r.ann.Topic(5)
	topic.Say("/cd " + r.Project("shop"))
	topic.See("The project folder is")
	topic.Say("/get résumé \"1\".bin")
	same(t, "the file", string(topic.SeeFile("résumé \"1\".bin")) == content, true)
	topic.Say("/get empty")
	topic.See("no empty files")
	topic.Say("/get big")
	topic.See("carries at most")
	topic.Say("see [the readme](README.md)")
	topic.Press(topic.SeeButton("see the readme", "📎 README.md"), "📎")
	same(t, "the linked file", string(topic.SeeFile("README.md")), "hello")
}

func TestAFileThatShrinksIsNotRetriedForEver(t *testing.T) {
	r := newRig(t)
	shrunk := messenger.Upload{Name: "a", Size: 100, Content: strings.NewReader("short")}
	if err := Kind.Open(r.cfg).Upload(t.Context(), messenger.Private(decimal(tg.Ann)), shrunk); messenger.CauseOf(err) != messenger.Refused {
		t.Errorf("got %v", err)
	}
}

func TestTopicsAreChatsAndEachKeepsItsAgent(t *testing.T) {
	r := newRig(t)
	forum := r.server.Group(tg.Ann)
	one, two := forum.Topic(11), forum.Topic(12)
	one.Say("/use@shop_bot")
	picker := one.SeeButton("Choose this chat's agent", "✓ Fake")
	one.Press(picker, "Other")
	one.See("now talks to Other")
	bare(one, picker)

	r.restart()
	one.Say("for other")
	one.See("echo: for other")
	two.Say("hold")
	two.Say("/use other")
	two.See("The agent is working")
	two.SeeButton("holding", "Stop")
	same(t, "prompts", [][]string{r.other.Prompts(), r.Agent.Prompts()}, [][]string{{"for other"}, {"hold"}})
	same(t, "chats", len(r.Hub.Snapshot().Chats), 2)
}

func TestCommandsAreInTheMenuAndNewStartsAfresh(t *testing.T) {
	r := newRig(t)
	need.Until(t, "the menu is filled", func() bool { return len(r.ann.Commands()) > 0 })
	for name, listed := range map[string]bool{"new": true, "use": true, "history_reload": false, "remove_account": false} {
		same(t, name+" is listed", slices.Contains(r.ann.Commands(), name), listed)
	}
	same(t, "about a dozen", len(r.ann.Commands()) <= 14, true)
	r.ann.Say("/history_reload")
	r.ann.See("/history-reload does not apply")
	r.ann.Say("/help")
	r.ann.See("/use [AGENT]")
	for i := range 2 {
		r.ann.Say(fmt.Sprint("turn ", i))
		r.ann.See(fmt.Sprint("echo: turn ", i))
		r.ann.Say("/new")
	}
	same(t, "the second conversation resumes", r.Agent.Sessions()[1].Options.Conversation, "")
}
