package main

import (
	"os"
	"regexp"
	"strings"

	"linco-tray/app/dev/bench/script"
	"linco-tray/app/dev/testkit/matrix"
	"linco-tray/app/dev/testkit/matrix/bot"
)

// openMatrix gives one person several rooms, since each person is a Node.js process.
func openMatrix(s *stage) *chatApp {
	const rooms = 6
	server := matrix.Start(s)
	proxy := server.Proxy()
	phone, id := server.Person("@ann:localhost")
	name, channels := bot.Account(s, proxy.URL, "claude", id)
	app := &chatApp{
		account: channels["matrix"],
		bot:     name, addressKey: "homeserver", prefix: "!", cut: proxy.CloseClientConnections, setDown: proxy.SetDown,
	}
	for range rooms {
		app.groups = append(app.groups, matrixRoom{phone.Create(matrix.Bot), map[string][]byte{}})
	}
	return app
}

type matrixRoom struct {
	matrix.Room
	files map[string][]byte // by their message's id
}

func (r matrixRoom) say(text, file string) string {
	if r.AwaitBot(); file != "" {
		return r.Attach(text, script.Attachment, r.Upload([]byte(file)))
	}
	return r.Say(text)
}

func (r matrixRoom) repeat(id, _ string) { r.Replay(id) }

var requestCode = regexp.MustCompile(`!allow (\w+)`)

func (r matrixRoom) shown() (list []shown) {
	for _, m := range r.Messages() {
		text, legend, _ := strings.Cut(m.Text, "Reply to this with:\n")
		one := shown{replyTo: m.ReplyTo, text: strings.TrimSpace(text), fileName: m.FileName()}
		if one.fileName != "" && r.files[m.ID] == nil {
			r.files[m.ID] = r.Download(m)
		}
		one.file = r.files[m.ID]
		data := ""
		if code := requestCode.FindStringSubmatch(text); code != nil {
			data = "v:" + code[1] + ":"
		}
		for line := range strings.Lines(legend) {
			emoji, label, _ := strings.Cut(strings.TrimSpace(line), " ")
			one.buttons = append(one.buttons, button{label, data, func() { r.Reply(m, emoji) }})
		}
		list = append(list, one)
	}
	return list
}

// The rest of testing.TB that the kit of a real homeserver calls.

func (s *stage) Fatal(args ...any)                 { s.Fatalf("%v", args) }
func (s *stage) Errorf(format string, args ...any) { s.Fatalf(format, args...) }
func (s *stage) Skipf(format string, args ...any)  { s.Fatalf(format, args...) }
func (s *stage) Failed() bool                      { return false }

func (s *stage) TempDir() string {
	dir, err := os.MkdirTemp("", "soak")
	s.check(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
