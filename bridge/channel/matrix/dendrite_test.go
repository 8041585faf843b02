package matrix

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	mx "linco-tray/app/dev/testkit/matrix"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/channel/matrix/e2ee"
	"linco-tray/bridge/channel/matrix/homeserver"
	"linco-tray/bridge/channel/messenger"
	"linco-tray/bridge/render"
)

func TestPairingBindsTheIdentityAndNoOtherDeviceIsHeardOrReads(t *testing.T) {
	r := newRig(t)
	phone, id := r.server.Person(ann)
	code, claimed := r.channel.Invite(t.Context())
	room := phone.Create(mx.Bot)
	room.Say(code) // apps do not wait for the bot to join
	room.See("The code is right")
	need.Equal(t, (<-claimed).ID, id)
	need.Equal(t, Kind.ValidUser(id), true)
	r.paired.Store(&[]string{id})
	need.Equal(t, r.echoes(room, "hello").Encrypted, true)

	// The homeserver adds a device to her account.
	added := r.server.SignIn(ann).Join(room.ID)
	request, card := r.ask(room, "make")
	added.Say("!allow " + request.ID)
	room.See(unverified)
	added.SendAsIs(message, mx.Text("!allow "+request.ID))
	room.See(notEncrypted)
	added.Send(reaction, mx.Reaction(card, "👍"))
	room.See(bareReaction)
	r.stillOpen()
	need.Equal(t, added.Wait("the request", func(m mx.Message) bool { return m.ID == card.ID }).Unreadable, true)

	// Once she has verified it, it is hers.
	phone.Sign(added.Phone)
	added.Say("!allow " + request.ID)
	added.See("ran make")

	// The homeserver gives her account another identity, which signs its own device.
	forged := r.server.SignIn(ann).Join(room.ID)
	forgedID := forged.NewIdentity()
	second := forged.Create(mx.Bot).AwaitBot()
	second.Say("from the forged identity")
	second.See(unverified)
	need.Equal(t, forgedID != id, true)
	need.Equal(t, r.Agent.Prompts(), []string{"hello", "run make"})
}

func TestRequestsAreAnsweredByReplyReactionOrCommand(t *testing.T) {
	r := newRig(t)
	room := r.withAnn()
	_, card := r.ask(room, "make one")
	room.Reply(card, "👍")
	room.See("ran make one")

	request, other := r.ask(room, "make two")
	need.Has(t, other.Text, "!allow "+request.ID)
	// The homeserver can change the copy of a relation that lies outside the encryption.
	sealed := room.Seal(reaction, mx.Reaction(card, "👍"))
	sealed["m.relates_to"] = mx.Reaction(other, "👍")["m.relates_to"]
	room.SendAsIs(encrypted, sealed)
	room.Say("!status")
	room.See("Fake")
	r.stillOpen()
	room.SendAsIs(encrypted, room.Seal(reaction, mx.Reaction(other, "👍")))
	room.See("ran make two")

	request, _ = r.ask(room, "make three")
	room.Say("!deny " + request.ID)
	room.See("make three", "Denied")
}

func TestNothingIsLostOrRunTwiceAcrossRestartsAndOutages(t *testing.T) {
	r := newRig(t)
	room := r.withAnn()
	once := room.Seal(message, mx.Text("once"))
	room.SendAsIs(encrypted, once)
	room.See("echo: once")

	r.proxy.LoseNext("/send/")
	r.echoes(room, "unconfirmed")
	r.echoes(room, "confirmed")
	need.Equal(t, len(slices.DeleteFunc(room.Messages(), func(m mx.Message) bool { return m.Text != "echo: unconfirmed" })), 1, "answers")

	// More than one sync holds, in more than one room key.
	r.Hub.Close()
	room.Say("first while away")
	for i := range homeserver.PageSize + 10 {
		room.Send(message, mx.Object{"msgtype": "m.notice", "body": fmt.Sprint("chatter ", i)})
	}
	room.SendAsIs(encrypted, once)
	r.Restart()
	r.attach()
	room.See("echo: first while away")
	r.echoes(room, "after the restart")

	r.proxy.SetDown(true)
	room.Say("during the outage")
	need.Has(t, r.link(channel.Offline), "Cannot reach Matrix")
	r.proxy.SetDown(false)
	room.See("echo: during the outage")
	need.Equal(t, r.Agent.Prompts(), []string{"hello", "once", "unconfirmed", "confirmed", "first while away", "after the restart", "during the outage"})

	// Lost keys are named, and signing in again mends that with nobody paired anew.
	r.Hub.Close()
	files, _ := filepath.Glob(filepath.Join(r.Home, name, "*.keys.json"))
	need.Must(t, os.Remove(files[0]))
	r.Restart()
	r.attach()
	need.Has(t, r.link(channel.Rejected), "they were lost", "matrix add")
	old := maps.Clone(r.cfg.Login)
	old["password"] = mx.Password
	_, login, err := Kind.Check(t.Context(), old)
	need.Must(t, err)
	r.Restart()
	r.attach()
	need.Has(t, r.link(channel.Rejected), "signed the bot out")
	r.cfg.Login = login
	r.Restart()
	r.attach()
	r.link(channel.Connected)
	r.channel.Welcome(r.cfg.Paired()[0])
	room = room.Accept() // the file also said which room was hers
	room.See("Paired.")
	r.echoes(room, "on the new device")
	need.Equal(t, len(r.Agent.Prompts()), 8, "prompts")
}

func TestAMessageWhoseAnswerWasLostKeepsItsID(t *testing.T) {
	r := newRig(t)
	room := r.withAnn()
	b, to := r.adapter()
	// The homeserver is given no transaction twice, as if it had forgotten them.
	r.proxy.ForgetTransactions()
	send := func(key string, again bool) (string, error) {
		return b.Send(t.Context(), to, messenger.Message{Text: render.Literal("message " + key), Attempt: messenger.Attempt{Key: key, Again: again}})
	}
	for _, key := range []string{"one", "two"} {
		r.proxy.LoseNext("/send/")
		_, err := send(key, false)
		need.Fails(t, err, "502")
	}
	for _, key := range []string{"one", "two"} {
		first := room.See("message " + key)
		id, err := send(key, true)
		need.Must(t, err)
		need.Equal(t, id, first.ID)
	}
	id, err := send("new", true)
	need.Must(t, err)
	need.Equal(t, room.See("message new").ID, id)
}

func TestAnAnswerThatArrivedJustBeforeAKillIsNotSentAgain(t *testing.T) {
	r := newRig(t)
	room := r.withAnn()
	r.proxy.ForgetTransactions()
	r.echoes(room, "once")
	r.RestartUnconfirmed()
	r.attach()
	r.echoes(room, "after the restart")
	need.Equal(t, len(slices.DeleteFunc(room.Messages(), func(m mx.Message) bool { return !strings.Contains(m.Text, "echo: once") })), 1, "answers")
}

func TestABrokenSessionIsReportedAndReplaced(t *testing.T) {
	r := newRig(t)
	room := r.withAnn()
	b, _ := r.adapter()
	need.Must(t, b.store.change(func(s *state) error {
		s.Keys.Sessions = nil
		return nil
	}))
	r.Restart()
	r.attach()
	second := room.Create(mx.Bot).AwaitBot()
	second.Say("lost")
	second.See(unreadable)
	second.DiscardSession()
	r.echoes(second, "again")
	need.Equal(t, r.Agent.Prompts(), []string{"hello", "again"})
}

func TestRoomsThreadsAndStrangers(t *testing.T) {
	r := newRig(t)
	private := r.withAnn()
	root := private.Say("root")
	private.See("echo: root")
	threaded := mx.Text("in a thread")
	threaded["m.relates_to"] = mx.Object{"rel_type": "m.thread", "event_id": root}
	private.Send(message, threaded)
	need.Equal(t, private.See("echo: in a thread").Thread, root)
	r.echoes(private.Create(mx.Bot).AwaitBot(), "in a second room")

	plain := private.CreateUnencrypted(mx.Bot).AwaitBot()
	plain.Say("in the clear")
	plain.See(notEncrypted)

	bob, _ := r.server.Person("@bob:localhost")
	group := private.Create(mx.Bot, bob.User).AwaitBot()
	bobs := bob.Join(group.ID)
	group.Say("overheard")
	private.See("Nothing was done for your message in a group", group.ID)
	need.Equal(t, len(group.Messages()), 0, "messages in the group")
	r.allowed.Store(&[]string{group.ID})
	bobs.Say("from a stranger")
	r.echoes(group, "allowed")
	bobs.See("echo: allowed")
	need.Equal(t, r.Agent.Prompts(), []string{"hello", "root", "in a thread", "in a second room", "allowed"})

	// She has left her private chat, so the bot opens another.
	private.Leave()
	r.channel.Welcome(r.cfg.Paired()[0])
	r.echoes(private.Accept(), "in the new private chat")
}

func TestFilesAndTheLargestMessagesPassEncrypted(t *testing.T) {
	r := newRig(t)
	room := r.withAnn()
	room.Send(message, mx.Object{"msgtype": "m.audio", "body": "Voice message", "file": room.Upload([]byte("good morning")), "org.matrix.msc3245.voice": mx.Object{}})
	room.See("Heard: good morning")
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	file, swapped := room.Upload(data), room.Upload(data)

	b, to := r.adapter()
	var got bytes.Buffer
	_, err := b.Download(t.Context(), messenger.File{ID: jsonText(file)}, &got, 2<<20)
	need.Must(t, err)
	need.Equal(t, bytes.Equal(got.Bytes(), data), true, "the file came whole")
	swapped["url"] = file["url"]
	_, err = b.Download(t.Context(), messenger.File{ID: jsonText(swapped)}, &got, 2<<20)
	need.Fails(t, err, "not the file that was sent")

	for name, data := range map[string][]byte{"full.bin": data, "empty.bin": {}} {
		need.Must(t, b.Upload(t.Context(), to, messenger.Upload{Name: name, Size: int64(len(data)), Content: bytes.NewReader(data)}))
		need.Equal(t, bytes.Equal(room.SeeFile(name), data), true, name+" went whole")
	}
	err = b.Upload(t.Context(), to, messenger.Upload{Name: "huge", Size: mx.MaxFile + 1, Content: bytes.NewReader(make([]byte, mx.MaxFile+1))})
	need.Equal(t, refused(err), true, fmt.Sprint(err))

	widest, _ := b.Traits().Text.Start(render.Literal(strings.Repeat("<", maxText)))
	widest = render.Join(2, widest, render.Literal(strings.Repeat("<", 11*66))) // and a legend
	id, err := b.Send(t.Context(), to, messenger.Message{Text: render.Literal("soon")})
	need.Must(t, err)
	need.Must(t, b.Edit(t.Context(), to, id, messenger.Message{Text: widest}))
	room.See(widest.Plain)
	need.Must(t, b.Delete(t.Context(), to, id))
	need.Until(t, "the message is gone", func() bool {
		return !slices.ContainsFunc(room.Messages(), func(m mx.Message) bool { return m.ID == id })
	})
	need.Equal(t, messenger.CauseOf(b.Edit(t.Context(), to, id, messenger.Message{Text: widest})), messenger.Gone)
}

func TestSigningInNeverTakesOverAPersonsAccount(t *testing.T) {
	server := mx.New(t)
	t.Parallel()
	phone, _ := server.Person(ann)
	phone.Create(mx.Bot)
	login := messenger.Login{"homeserver": server.URL, "userId": ann, "password": mx.Password}
	_, _, err := Kind.Check(t.Context(), login)
	need.Fails(t, err, "Register one for the bot alone")
	login["userId"], login["password"] = mx.Bot, "wrong"
	_, _, err = Kind.Check(t.Context(), login)
	need.Fails(t, err, "Check the account and its password")

	// An account that was registered in an app has an identity already.
	server.SignIn(mx.Bot).NewIdentity()
	login["password"] = mx.Password
	name, saved, err := Kind.Check(t.Context(), login)
	need.Must(t, err)
	need.Equal(t, Kind.Mention(name), mx.Bot)
	need.Equal(t, saved["password"], "")
	b := open(messenger.Config{Login: saved, DataDir: t.TempDir()})
	defer b.Close()
	need.Must(t, b.start(t.Context()))
	dir, err := b.device.Directory(t.Context(), mx.Bot)
	need.Must(t, err)
	signed := b.store.state.Keys.Own()
	signed.Master = e2ee.Identity{User: mx.Bot, Secret: saved["identitySecret"]}.Master()
	need.Equal(t, slices.Contains(dir.Devices(mx.Bot), signed), true, "the bot's identity has signed its device")
}
