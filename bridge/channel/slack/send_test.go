package slack

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
	kit "linco-tray/app/dev/testkit/slack"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

// direct is the adapter alone, on a server with no pace to keep.
func direct(t *testing.T) (*bot, kit.Chat) {
	server := kit.New(t)
	server.Second = time.Nanosecond
	b := open(messenger.Config{Login: login(server), Second: second})
	t.Cleanup(b.Close)
	return b, server.Chat(kit.Ann)
}

func TestFormattingArrivesAndNobodyIsPinged(t *testing.T) {
	b, ann := direct(t)
	m := messenger.Message{Text: render.Markdown("**Done**, <!channel> <@U1> @here: `a_b` in logs/*.tmp, see [the docs](https://a.test/?k=1)\n\n> quoted\n\n```go\nx := `<&>`\n```")}
	id, err := b.Send(t.Context(), messenger.Private(kit.Ann), m)
	need.Must(t, err)
	sent := ann.See("Done, <!channel> <@U1> @here: a_b in logs/*.tmp")
	need.Equal(t, [][]string{sent.Marked["bold"], sent.Marked["code"], sent.Marked["quote"], sent.Marked["preformatted"], sent.Links},
		[][]string{{"Done"}, {"a_b"}, {"quoted"}, {"x := `<&>`"}, {"https://a.test/?k=1"}})
	need.Must(t, b.Edit(t.Context(), messenger.Private(kit.Ann), id, m))
	edited := ann.See("the docs (https://a.test/?k=1)")
	need.Equal(t, sent.Pings || sent.Preview || edited.Pings || edited.Preview, false)

	ann.Delete(id)
	need.Equal(t, messenger.CauseOf(b.Edit(t.Context(), messenger.Private(kit.Ann), id, m)), messenger.Gone)
}

func TestAnyAnswerFitsSlacksLimitsWithEveryCharacter(t *testing.T) {
	b, ann := direct(t)
	pieces := []string{"word ", "**b** ", "*i* ", "~~s~~ ", "`c` ", "\n", "\n\n", "\n> q **b**\n", "\n```\ncode\n```\n", "[l](https://a.test) ", "<!here>", "😀你", strings.Repeat("&", 700)}
	dice := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		var markdown strings.Builder
		for range dice.IntN(150) {
			markdown.WriteString(pieces[dice.IntN(len(pieces))])
		}
		for _, page := range b.Traits().Text.Split(render.Markdown(markdown.String())) {
			id, err := b.Send(t.Context(), messenger.Private(kit.Ann), messenger.Message{Text: page})
			need.Must(t, err)
			need.Equal(t, strings.Fields(ann.Messages()[0].Text), strings.Fields(page.Plain))
			need.Must(t, b.Edit(t.Context(), messenger.Private(kit.Ann), id, messenger.Message{Text: page}))
			ann.Delete(id)
		}
	}
}

func TestALongAnswerComesInPagesAtSlacksPace(t *testing.T) {
	r := prepare(t).answer(strings.Repeat("All work and no play. ", 1200) + "The end.").connect()
	r.ann.Say("write")
	r.ann.See("The end.")
	var all strings.Builder
	for _, m := range r.ann.Messages() {
		if len(m.Buttons) == 0 {
			all.WriteString(m.Text + " ")
		}
	}
	need.Equal(t, strings.Count(all.String(), "play."), 1200)
}

func TestTheTokenGoesOnlyToSlacksOwnHosts(t *testing.T) {
	b := open(messenger.Config{Login: messenger.Login{"botToken": kit.BotToken, "appToken": kit.AppToken}})
	for address, ours := range map[string]bool{
		"https://files.slack.com/f": true, "http://files.slack.com/f": false, "https://notslack.com/f": false, "https://slack.com.a.test/f": false, "": false,
	} {
		need.Equal(t, b.hosts(address), ours, address)
	}
}
