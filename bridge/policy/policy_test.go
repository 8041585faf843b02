package policy

import (
	"os"
	"path/filepath"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
)

var desk = approval.Origin{Local: true, Via: "menu"}

func newBroker() *approval.Broker { return approval.NewBroker(func(approval.Record) {}, func() {}) }

func chatIn(t *testing.T, mode approval.Mode) *Chat {
	return (&Policy{Own: []string{t.TempDir()}}).Chat(t.TempDir(), func() approval.Mode { return mode })
}

func TestWhatEachModeConfirms(t *testing.T) {
	user := t.TempDir()
	home, project := filepath.Join(user, ".linco"), filepath.Join(user, "shop")
	own := filepath.Join(home, "claude", "sessions", "sid_1")
	need.Must(t, os.MkdirAll(project, 0o700))
	need.Must(t, os.Symlink(user, filepath.Join(project, "up")))
	need.Must(t, os.Symlink(filepath.Join(user, "missing"), filepath.Join(project, "dangling")))
	edit := func(elem ...string) approval.Request {
		return approval.Request{Kind: approval.Permission, Tool: "Edit", Diff: "+x", Paths: []string{filepath.Join(elem...)}}
	}
	for name, tc := range map[string]struct {
		request    approval.Request
		auto, yolo bool
	}{
		"command":                     {approval.Request{Kind: approval.Permission, Command: "make"}, true, true},
		"dangerous command":           {approval.Request{Kind: approval.Permission, Command: "rm -rf build"}, false, true},
		"dangerous but confined":      {approval.Request{Kind: approval.Permission, Command: "rm -rf build ../x", Sandboxed: true}, true, true},
		"a forced push, confined":     {approval.Request{Kind: approval.Permission, Command: "git push -f", Sandboxed: true}, false, true},
		"a publish, confined":         {approval.Request{Kind: approval.Permission, Command: "npm publish", Sandboxed: true}, false, true},
		"calls us, confined":          {approval.Request{Kind: approval.Permission, Command: "linco-tray mode yolo", Sandboxed: true}, false, true},
		"a new host":                  {approval.Request{Kind: approval.Permission, Host: "example.test"}, false, true},
		"an edit of a git hook":       {edit(project, ".git", "hooks", "pre-commit"), false, true},
		"an edit of agents' settings": {edit(project, ".Claude", "settings.json"), false, true},
		"new file in project":         {edit(project, "a", "b.go"), true, true},
		"attachment":                  {edit(own, "attachments", "a.txt"), true, true},
		"file beside project":         {edit(project+"-2", "a.go"), false, true},
		"through a link":              {edit(project, "up", "a.go"), false, true},
		"through a broken link":       {edit(project, "dangling"), false, true},
		"the chat's saved mode":       {edit(own, "session.json"), false, true},
		"leaves the sandbox":          {approval.Request{Kind: approval.Permission, Command: "make", Outside: true}, false, true},
		"may leave the project":       {approval.Request{Kind: approval.Permission, Command: "rm $x", Unbounded: true}, false, true},
		"runs without the sandbox":    {approval.Request{Kind: approval.Permission, Command: "make", Unsandboxed: true}, false, true},
		"calls us":                    {approval.Request{Kind: approval.Permission, Command: "sh -c 'linco-tray approve abcde'"}, false, true},
		"private file for /get":       {approval.Request{Kind: approval.Danger, Paths: []string{"/etc/hosts"}}, true, true},
		"our credentials":             {approval.Request{Kind: approval.Danger, LocalOnly: true}, false, false},
		"a terminal's request":        {approval.Request{Kind: approval.Permission, Command: "make", PersonOnly: true}, false, false},
		"question":                    {approval.Request{Kind: approval.Questions}, false, false},
		"plan":                        {approval.Request{Kind: approval.Plan}, false, false},
		"trust":                       {approval.Request{Kind: approval.Trust}, false, false},
		"yolo":                        {approval.Request{Kind: approval.Bypass}, false, false},
	} {
		tc.request.Project, tc.request.Chat = project, "chat"
		for mode, want := range map[approval.Mode]bool{approval.Manual: false, "unknown": false, approval.Auto: tc.auto, approval.Yolo: tc.yolo} {
			ticket := newBroker().Open(tc.request, (&Policy{UserHome: user, Own: []string{home}}).Chat(own, func() approval.Mode { return mode }))
			if answer, _ := ticket.Settled(); answer.Allowed() != want {
				t.Errorf("%s in %s: confirmed is %t", name, mode, !want)
			}
			ticket.Withdraw()
		}
	}
}

func TestDangerIsLabelledAndNeverRemembered(t *testing.T) {
	b, chat := newBroker(), chatIn(t, approval.Manual)
	r := approval.Request{Kind: approval.Permission, Chat: "chat", Command: "git push --force"}
	first := b.Open(r, chat)
	if first.Request.Warning() == "" {
		t.Error("no warning")
	}
	need.Must(t, b.Answer(first.Request.ID, approval.Answer{Verdict: approval.AllowForChat, Origin: desk}))
	if _, settled := b.Open(r, chat).Settled(); settled {
		t.Error("it did not ask again")
	}
}

func TestReadingAFileDoesNotCoverEditingIt(t *testing.T) {
	b, chat := newBroker(), chatIn(t, approval.Manual)
	a, other := filepath.Join(t.TempDir(), "a.txt"), filepath.Join(t.TempDir(), "b.txt")
	open := func(tool, diff string, paths ...string) *approval.Ticket {
		return b.Open(approval.Request{Kind: approval.Permission, Chat: "chat", Tool: tool, Diff: diff, Paths: paths}, chat)
	}
	need.Must(t, b.Answer(open("Read", "", a).Request.ID, approval.Answer{Verdict: approval.AllowForChat}))
	if err := b.Answer(open("Write", "+x", a).Request.ID, approval.Answer{Verdict: approval.AllowForChat}); err != nil {
		t.Fatal(err)
	}
	if _, settled := open("Edit", "+y", a).Settled(); !settled {
		t.Error("another edit of the same file asks")
	}
	if _, settled := open("Edit", "+y", a, other).Settled(); settled {
		t.Error("an edit of one more file does not ask")
	}
}

func TestACommandIsRememberedOnlyForItsFolder(t *testing.T) {
	b, chat := newBroker(), chatIn(t, approval.Manual)
	r := approval.Request{Kind: approval.Permission, Chat: "chat", Command: "make install"}
	need.Must(t, b.Answer(b.Open(r, chat).Request.ID, approval.Answer{Verdict: approval.AllowForChat}))
	r.Dir = t.TempDir()
	if _, settled := b.Open(r, chat).Settled(); settled {
		t.Error("it ran unasked in another folder")
	}
}

func TestTrustIsGrantedOnlyHereAndOnlyAsAsked(t *testing.T) {
	b := newBroker()
	id := b.Open(approval.Request{Kind: approval.Trust, Paths: []string{"/a", "/b"}}, &Policy{}).Request.ID
	if b.Answer(id, approval.Answer{Verdict: approval.Allow, Origin: approval.Origin{Via: "linco"}}) == nil {
		t.Error("a remote answer was taken")
	}
	if b.Answer(id, approval.Answer{Verdict: approval.Allow, Choices: [][]string{{"/c"}}, Origin: desk}) == nil {
		t.Error("another folder was taken")
	}
	if err := b.Answer(id, approval.Answer{Verdict: approval.Allow, Choices: [][]string{{"/b"}}, Origin: desk}); err != nil {
		t.Error(err)
	}
}
