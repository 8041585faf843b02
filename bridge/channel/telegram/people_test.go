package telegram

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	tg "linco-tray/app/dev/testkit/telegram"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/status"
)

func TestAStrangerGetsNothingDoneAndLearnsNothing(t *testing.T) {
	r := newRig(t)
	r.ann.Say("run make")
	card := r.ann.SeeButton("make", "Approve")
	r.channel.Invite(t.Context())

	stranger, group := r.server.Chat(tg.Stranger), r.server.Group(tg.Stranger, tg.Ann)
	for _, in := range []tg.Chat{stranger, group} {
		for _, text := range []string{"hello", "/start", "/start AAAAAAAAAA", "/help", "/use", "/allow " + r.request().ID} {
			in.Say(text)
		}
		in.Attach("look", tg.File{Name: "a.txt", Data: []byte("a")})
		in.Press(card, "Approve")
	}
	r.ann.As(tg.Stranger).Press(card, "Approve")
	group.As(tg.Ann).Send(map[string]any{"text": "in a channel's name", "sender_chat": map[string]any{"id": -5, "type": "channel"}})
	r.server.Sync()
	r.ann.Say("/deny " + r.request().ID)
	r.ann.See("refused make")

	same(t, "prompts", r.Agent.Prompts(), []string{"run make"})
	same(t, "calls about strangers", r.server.Calls("answerCallbackQuery", "getFile", "getChat"), []tg.Call{})
	for _, in := range []tg.Chat{stranger, group} {
		same(t, "what a stranger sees", len(in.Messages())+len(in.Commands()), 0)
	}
}

func TestACodeWorksOnceAndPairsNobodyByItself(t *testing.T) {
	r := newRig(t)
	ben := r.server.Chat(tg.Ben)
	over, cancel := context.WithCancel(t.Context())
	expired, _ := r.channel.Invite(over)
	cancel()
	ben.Say(expired)
	r.server.Sync()

	code, claimed := r.channel.Invite(t.Context())
	r.server.Group(tg.Stranger).Say("/start " + code)
	ben.Say(" " + strings.ToLower(strings.ReplaceAll(code, "O", "0")) + "\n")
	r.server.Chat(tg.Stranger).Say("/start " + code)
	ben.Say("too early")
	r.server.Sync()
	same(t, "who claimed", <-claimed, messenger.Person{ID: decimal(tg.Ben), Name: "Ben", Username: "ben"})
	ben.See("confirm at the computer")

	r.pair(tg.Ann, tg.Ben)
	r.channel.Welcome(decimal(tg.Ben))
	ben.See("Paired.")
	ben.Say("now")
	ben.See("echo: now")
	same(t, "prompts", r.Agent.Prompts(), []string{"now"})
	same(t, "messages to Ben", len(ben.Messages()), 3)
	same(t, "messages to the latecomer", len(r.server.Chat(tg.Stranger).Messages()), 0)
}

func TestUnpairingSilencesARunningTurn(t *testing.T) {
	r := newRig(t)
	r.ann.Say("run make")
	card := r.ann.SeeButton("make", "Approve")
	r.pair()
	r.ann.Press(card, "Approve")
	r.server.Sync()
	if err := r.Answer(r.request().ID, "deny"); err != nil {
		t.Fatal(err)
	}
	need.Until(t, "the reply is dropped", func() bool { return strings.Contains(r.log.String(), "cannot send a reply") })
	for _, m := range r.ann.Messages() {
		if strings.Contains(m.Text, "refused") || strings.Contains(m.Text, "Denied") {
			t.Errorf("%q was sent after unpairing", m.Text)
		}
	}
	same(t, "ran", r.Agent.Ran(), []string{})
}

func TestUnpairingStopsThatPersonsTurnsAlone(t *testing.T) {
	r := newRig(t)
	r.pair(tg.Ann, tg.Ben)
	ben := r.server.Chat(tg.Ben)
	ben.Say("run make")
	card := ben.SeeButton("make", "Approve")
	r.ann.Say("hold")
	r.ann.SeeButton("holding", "Stop")
	r.ann.Say("next")
	r.server.Sync()

	r.pair(tg.Ben)
	r.channel.StopUnpaired()
	ben.Press(card, "Approve")
	ben.See("ran make")
	need.Until(t, "every chat is idle", func() bool {
		return !slices.ContainsFunc(r.Hub.Snapshot().Chats, func(c status.Chat) bool { return c.State != status.Idle })
	})
	same(t, "prompts", r.Agent.Prompts(), []string{"run make", "hold"})
}

func TestAGroupWorksOnlyWhileAllWhoCanReadItArePaired(t *testing.T) {
	r := newRig(t)
	r.pair(tg.Ann, tg.Ben)
	mixed, public, ours := r.server.Group(tg.Ann, tg.Stranger), r.server.Group(tg.Ann), r.server.Group(tg.Ann, tg.Ben)
	public.MakePublic()
	mixed.Say("one")
	public.Say("two")
	r.ann.See("Nothing was done for your message in a group")

	ours.Say("run make")
	ours.As(tg.Ben).Press(ours.SeeButton("make", "Approve"), "Approve")
	ours.See("ran make")

	ours.Say("hold")
	ours.SeeButton("holding", "Stop")
	before := len(ours.Messages())
	ours.Join(tg.Stranger)
	r.Agent.Release <- struct{}{}
	r.ann.See("A reply was kept from a group")
	same(t, "prompts", r.Agent.Prompts(), []string{"run make", "hold"})
	same(t, "messages where strangers read", []int{len(mixed.Messages()), len(public.Messages()), len(ours.Messages())}, []int{0, 0, before})
}

func TestAButtonAnswersOnlyInItsOwnChat(t *testing.T) {
	r := newRig(t)
	r.pair(tg.Ann, tg.Ben)
	r.ann.Say("run make")
	card := r.ann.SeeButton("make", "Approve")
	need.Has(t, r.server.Toast(r.server.Chat(tg.Ben).Press(card, "Approve")), "nothing was done")
	same(t, "the request", r.request().Command, "make")
}

func TestTheTokenIsInNoError(t *testing.T) {
	r := prepare(t)
	var elsewhere bool
	// As proxies do, it repeats the address that it was asked for.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case req.URL.Path == "/elsewhere":
			elsewhere = true
		case strings.HasPrefix(req.URL.Path, "/moved"):
			http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
		case strings.HasPrefix(req.URL.Path, "/cut"):
			panic(http.ErrAbortHandler)
		default:
			http.Error(w, `{"description": `+strconv.Quote("no route to "+req.URL.Path)+`}`, http.StatusBadGateway)
		}
	}))
	t.Cleanup(proxy.Close)
	for _, path := range []string{"", "/moved", "/cut"} {
		if _, err := Check(t.Context(), proxy.URL+path, tg.Token); err == nil || strings.Contains(err.Error(), tg.Secret) {
			t.Errorf("checking at %q gave %v", path, err)
		}
	}
	same(t, "a redirect was followed", elsewhere, false)

	r.cfg.Login["apiUrl"] = proxy.URL
	detail := r.attach().link(channel.Offline).Detail
	need.Has(t, detail, "[token]")
	need.Has(t, r.log.String(), "cannot get updates")
	same(t, "the status holds the token", strings.Contains(detail, tg.Secret), false)
}

func TestTokensAndAddresses(t *testing.T) {
	for text, want := range map[string]string{
		tg.Token: tg.Token, "\uFEFF '" + tg.Token + "'\r\n": tg.Token, "bot" + tg.Token: tg.Token,
		"Use this token to access the HTTP API:\n" + tg.Token + "\nKeep your token secure": tg.Token,
		"app:secret": "", "123456:short": "",
	} {
		same(t, text, FindToken(text), want)
	}
	for address, ok := range map[string]bool{
		"https://bots.example": true, "http://127.0.0.1:8081/": true, "http://[::1]:1": true, "http://localhost:1": true,
		"http://bots.example": false, "http://127.0.0.1.example": false, "http://127.0.0.1@bots.example": false,
		"bots.example": false, "ftp://127.0.0.1": false, "https://bots.example/?x=": false, "": false,
	} {
		same(t, address, messenger.CheckURL(address) == nil, ok)
	}
}

func TestAnAgentsTextPingsNobodyInAGroup(t *testing.T) {
	r := newRig(t)
	group := r.server.Group(tg.Ann)
	group.Say("ask @ben_b and **tell @carla** of `@types/node`, *or* mail ann@example.org")
	answer := group.See("echo: ask @ben_b and tell @carla")
	same(t, "code", answer.Marked("code"), []string{"@ben_b", "@carla", "@types/node"})
	same(t, "italics", answer.Marked("italic"), []string{"or"})

	group.Say(strings.Repeat("@ben_b ", maxEntities+1) + "all")
	answer = group.See("@ben_b all")
	same(t, "the block", answer.Marked("pre"), []string{answer.Text})
}
