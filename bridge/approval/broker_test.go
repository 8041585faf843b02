package approval

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

var desk = Origin{Local: true, Via: "menu"}

func newBroker(home string) *Broker { return NewBroker([]string{home}, func(Record) {}, func() {}) }

func TestWhatEachModeConfirms(t *testing.T) {
	user := t.TempDir()
	home, project := filepath.Join(user, ".linco"), filepath.Join(user, "shop")
	own := filepath.Join(home, "claude", "sessions", "sid_1")
	need.Must(t, os.MkdirAll(project, 0o700))
	need.Must(t, os.Symlink(user, filepath.Join(project, "up")))
	need.Must(t, os.Symlink(filepath.Join(user, "missing"), filepath.Join(project, "dangling")))
	edit := func(elem ...string) Request {
		return Request{Kind: Permission, Tool: "Edit", Paths: []string{filepath.Join(elem...)}}
	}
	for name, tc := range map[string]struct {
		request    Request
		auto, yolo bool
	}{
		"command":                  {Request{Kind: Permission, Command: "make"}, true, true},
		"dangerous command":        {Request{Kind: Permission, Command: "rm -rf build"}, true, true},
		"new file in project":      {edit(project, "a", "b.go"), true, true},
		"attachment":               {edit(own, "attachments", "a.txt"), true, true},
		"file beside project":      {edit(project+"-2", "a.go"), false, true},
		"through a link":           {edit(project, "up", "a.go"), false, true},
		"through a broken link":    {edit(project, "dangling"), false, true},
		"the chat's saved mode":    {edit(own, "session.json"), false, true},
		"leaves the sandbox":       {Request{Kind: Permission, Command: "make", Outside: true}, false, true},
		"may leave the project":    {Request{Kind: Permission, Command: "rm $x", Unbounded: true}, false, true},
		"runs without the sandbox": {Request{Kind: Permission, Command: "make", Unsandboxed: true}, false, true},
		"calls us":                 {Request{Kind: Permission, Command: "sh -c 'linco-tray approve abcde'"}, false, true},
		"private file for /get":    {Request{Kind: Danger, Paths: []string{"/etc/hosts"}}, true, true},
		"our credentials":          {Request{Kind: Danger, LocalOnly: true}, false, false},
		"a terminal's request":     {Request{Kind: Permission, Command: "make", PersonOnly: true}, false, false},
		"question":                 {Request{Kind: Questions}, false, false},
		"plan":                     {Request{Kind: Plan}, false, false},
		"trust":                    {Request{Kind: Trust}, false, false},
		"yolo":                     {Request{Kind: Bypass}, false, false},
	} {
		tc.request.Project, tc.request.Chat = project, "chat"
		for mode, want := range map[Mode]bool{Manual: false, "unknown": false, Auto: tc.auto, Yolo: tc.yolo} {
			ticket := newBroker(home).Open(tc.request, &Scope{Mode: func() Mode { return mode }, Dir: own})
			if answer, _ := ticket.Settled(); answer.Allowed() != want {
				t.Errorf("%s in %s: confirmed is %t", name, mode, !want)
			}
			ticket.Withdraw()
		}
	}
}

func TestDangerIsLabelledAndNeverRemembered(t *testing.T) {
	b, scope := newBroker(t.TempDir()), &Scope{Mode: func() Mode { return Manual }}
	r := Request{Kind: Permission, Chat: "chat", Command: "git push --force"}
	first := b.Open(r, scope)
	if first.Request.Warning() == "" {
		t.Error("no warning")
	}
	need.Must(t, b.Answer(first.Request.ID, Answer{Verdict: AllowForChat, Origin: desk}))
	if _, settled := b.Open(r, scope).Settled(); settled {
		t.Error("it did not ask again")
	}
}

func TestReadingAFileDoesNotCoverEditingIt(t *testing.T) {
	b, scope := newBroker(t.TempDir()), &Scope{Mode: func() Mode { return Manual }}
	a, other := filepath.Join(t.TempDir(), "a.txt"), filepath.Join(t.TempDir(), "b.txt")
	open := func(tool, diff string, paths ...string) *Ticket {
		return b.Open(Request{Kind: Permission, Chat: "chat", Tool: tool, Diff: diff, Paths: paths}, scope)
	}
	need.Must(t, b.Answer(open("Read", "", a).Request.ID, Answer{Verdict: AllowForChat}))
	if err := b.Answer(open("Write", "+x", a).Request.ID, Answer{Verdict: AllowForChat}); err != nil {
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
	b, scope := newBroker(t.TempDir()), &Scope{Mode: func() Mode { return Manual }}
	r := Request{Kind: Permission, Chat: "chat", Command: "make install"}
	need.Must(t, b.Answer(b.Open(r, scope).Request.ID, Answer{Verdict: AllowForChat}))
	r.Dir = t.TempDir()
	if _, settled := b.Open(r, scope).Settled(); settled {
		t.Error("it ran unasked in another folder")
	}
}

func TestFirstAnswerWins(t *testing.T) {
	var records atomic.Int32
	b := NewBroker(nil, func(Record) { records.Add(1) }, func() {})
	for round := range int32(100) {
		ticket := b.Open(Request{Kind: Plan}, nil)
		winners := make(chan Verdict, 4)
		var wg sync.WaitGroup
		for _, v := range []Verdict{Allow, Deny, Deny, Allow} {
			wg.Go(func() {
				if b.Answer(ticket.Request.ID, Answer{Verdict: v}) == nil {
					winners <- v
				}
			})
		}
		wg.Wait()
		if len(winners) != 1 || ticket.Wait(context.Background()).Verdict != <-winners || records.Load() != round+1 {
			t.Fatalf("round %d was not settled exactly once", round)
		}
	}
}

func TestQuestionsOfTrustComeLast(t *testing.T) {
	b := newBroker(t.TempDir())
	for _, r := range []Request{{Kind: Trust, Tool: "c"}, {Kind: Permission, Tool: "a"}, {Kind: Trust, Tool: "d"}, {Kind: Plan, Tool: "b"}} {
		defer b.Open(r, nil).Withdraw()
	}
	order := ""
	for _, r := range b.Requests() {
		order += r.Tool
	}
	if order != "abcd" {
		t.Errorf("the order is %s", order)
	}
}

func TestTrustIsGrantedOnlyHereAndOnlyAsAsked(t *testing.T) {
	b := newBroker(t.TempDir())
	id := b.Open(Request{Kind: Trust, Paths: []string{"/a", "/b"}}, nil).Request.ID
	if b.Answer(id, Answer{Verdict: Allow, Origin: Origin{Via: "linco"}}) == nil {
		t.Error("a remote answer was taken")
	}
	if b.Answer(id, Answer{Verdict: Allow, Choices: [][]string{{"/c"}}, Origin: desk}) == nil {
		t.Error("another folder was taken")
	}
	if err := b.Answer(id, Answer{Verdict: Allow, Choices: [][]string{{"/b"}}, Origin: desk}); err != nil {
		t.Error(err)
	}
}

var questions = Request{Kind: Questions, Questions: []Question{
	{Text: "Which?", Multi: true, Options: []Option{{Label: "pg"}, {Label: "lite"}}},
	{Text: "How many?", Options: []Option{{Label: "2"}, {Label: "4"}}},
}}

func TestParseChoices(t *testing.T) {
	for text, want := range map[string][][]string{
		"2 | 1":        {{"lite"}, {"2"}},
		"1, 2|2":       {{"pg", "lite"}, {"2"}},
		"PG | 16":      {{"pg"}, {"16"}},
		"都不要 | a || b": {{"都不要"}, {"a || b"}},
		"1":            nil,
		"1 | ":         nil,
		"1 | 1,2":      nil,
	} {
		if got, err := ParseChoices(questions, text); !reflect.DeepEqual(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func FuzzParseChoices(f *testing.F) {
	f.Add("1,2 | many")
	f.Fuzz(func(t *testing.T, text string) {
		if choices, err := ParseChoices(questions, text); err == nil {
			if err := questions.accepts(Answer{Verdict: Allow, Choices: choices}); err != nil {
				t.Errorf("%q parses to %q, which the broker refuses: %v", text, choices, err)
			}
		}
	})
}

func TestVisible(t *testing.T) {
	got := Visible("a\u202eb\x1b\u200b\U000e0041\xff\n\t世 👩\u200d💻")
	if want := "a<U+202E>b<U+001B><U+200B><U+E0041>\uFFFD\n\t世 👩\u200d💻"; got != want {
		t.Errorf("got %q", got)
	}
}
