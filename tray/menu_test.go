package tray

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
	"linco-tray/icons"
)

// recorder is a Backend that notes its calls.
type recorder struct{ calls []string }

func (r *recorder) note(words ...any) error {
	r.calls = append(r.calls, strings.TrimSpace(fmt.Sprintln(words...)))
	return nil
}

func (r *recorder) Answer(id string, a approval.Answer) error {
	return r.note(id, a.Verdict, a.Choices, a.Origin)
}
func (r *recorder) SetMode(chat string, m approval.Mode, _ approval.Origin) error {
	return r.note("mode", chat+":"+string(m))
}
func (r *recorder) State() State                         { return State{} }
func (r *recorder) Changes() <-chan struct{}             { return nil }
func (r *recorder) Alerts() <-chan status.Alert          { return nil }
func (r *recorder) SetYoloFromChat(on bool) error        { return r.note("yolo from chat", on) }
func (r *recorder) StopChat(chat string) error           { return r.note("stop", chat) }
func (r *recorder) Plain(text string) string             { return strings.ReplaceAll(text, "*", "") }
func (r *recorder) OpenPage(id string) error             { return r.note("page", id) }
func (r *recorder) ServePage(on bool) error              { return r.note("serve", on) }
func (r *recorder) SetAutostart(on bool) error           { return r.note("autostart", on) }
func (r *recorder) OpenLogs() error                      { return r.note("logs") }
func (r *recorder) OpenChanges(chat string) error        { return r.note("changes", chat) }
func (r *recorder) OpenFolder(path string) error         { return r.note("folder", path) }
func (r *recorder) ContinueInTerminal(chat string) error { return r.note("terminal", chat) }
func (r *recorder) Quit()                                { _ = r.note("quit") }

// fake is a widget with systray's limits and Plasma's: it only appends, a hidden entry takes no submenu, and an entry
// is a submenu from the start or never.
type fake struct {
	*bench
	parent  *fake
	item    item
	submenu bool
	clicked func()
	entries []*fake
}

// bench is the menu without systray.
type bench struct {
	recorder
	t       testing.TB
	rows    *rows
	root    node
	top     *fake
	touched int
}

func newBench(t testing.TB) *bench {
	b := &bench{t: t, rows: newRows(xdgStyle)}
	b.top = &fake{bench: b, submenu: true}
	b.root.widget = b.top
	return b
}

func (b *bench) draw(s State) {
	requests, unlisted := b.rows.place(b, s.Requests)
	b.root.draw(menu(b, s, requests, unlisted), func(call func() error) { need.Must(b.t, call()) })
}

func (f *fake) add(it item, clicked func()) widget {
	if f.item.hidden || !f.submenu {
		f.t.Fatalf("%q was added to an entry that is hidden, or no submenu", it.label)
	}
	f.touched++
	child := &fake{bench: f.bench, parent: f, item: it, submenu: it.submenu || len(it.items) > 0, clicked: clicked}
	f.entries = append(f.entries, child)
	if it.separator {
		return nil
	}
	return child
}

func (f *fake) change(from, to item) {
	if from.checkbox != to.checkbox || from.label == "Approve" && to.label != from.label {
		f.t.Fatalf("%q turned into %q", from.label, to.label)
	}
	if from.label != to.label || from.hidden != to.hidden || from.checked != to.checked || from.enabled() != to.enabled() {
		f.touched++
	}
	f.item = to
}

func (f *fake) remove() {
	f.touched++
	f.parent.entries = slices.DeleteFunc(f.parent.entries, func(other *fake) bool { return other == f })
}

func (f *fake) labels() string {
	var labels []string
	for _, e := range f.entries {
		if !e.item.hidden && !e.item.separator {
			labels = append(labels, e.item.label)
		}
	}
	return strings.Join(labels, " | ")
}

func (f *fake) find(path ...string) *fake {
	f.t.Helper()
	for _, step := range path {
		i := slices.IndexFunc(f.entries, func(e *fake) bool { return !e.item.hidden && strings.Contains(e.item.label, step) })
		if i < 0 {
			f.t.Fatalf("no %q in: %s", step, f.labels())
		}
		f = f.entries[i]
	}
	return f
}

func TestSectionsAppearWithTheirFeatures(t *testing.T) {
	b := newBench(t)
	b.draw(State{})
	need.Equal(t, b.top.labels(), "No account | Chats | Approval mode | Settings | Open test page | Quit")

	s := State{Problem: "config.json is broken at line 3. Mend it.", Autostart: true,
		Connect:     func() error { return b.note("connect") },
		TurnNotices: &Switch{true, func(on bool) error { return b.note("turns", on) }},
		KeepAwake:   &KeepAwake{AwakeWorking, func(when Awake) error { return b.note("awake", when) }},
		Updates: &Updates{Current: "1.0.0", Available: "1.2.3", Check: func() error { return b.note("check") },
			Install: func(v string) error { return b.note("install", v) }, Automatic: &Switch{Set: func(on bool) error { return b.note("automatic", on) }}},
		Languages: &Languages{Servers: []Server{{ID: "gopls", Project: "/src/shop"}}, Installs: []Install{{"pyright", "40%"}}, Trusted: []string{"/src/shop"},
			Stop: func(s Server) error { return b.note("stop", s.ID) }, Revoke: func(dir string) error { return b.note("revoke", dir) }},
	}
	s.Chats = []status.Chat{chat("one", status.Working)}
	b.draw(s)
	need.Equal(t, b.top.labels(), "No account · 1 chat working | ⚠ The settings were not applied | Connect a chat… | Chats | Approval mode | Language servers | "+
		"Settings | Updates · 1.2.3 is available | Open test page | Quit")
	need.Equal(t, b.top.find("Language").labels(), "gopls in shop | Installing pyright · 40% | Trusted projects")
	for path, want := range map[string]string{
		"Connect a chat": "connect", "Chats>one>Stop": "stop one", "Chats>one>Yolo": "mode one:yolo", "Approval mode>Auto": "mode :auto",
		"Approval mode>Allow yolo": "yolo from chat true", "Language>gopls>Stop": "stop gopls", "Language>Trusted>shop>Revoke": "revoke /src/shop",
		"Open test page": "page", "Settings>Serve": "serve true", "Settings>Notify": "turns false", "Settings>Keep awake>Never": "awake never", "Updates>Check now": "check",
		"Updates>automatically": "automatic true", "Updates>Install 1.2.3": "install 1.2.3", "Settings>Start at login": "autostart false", "Settings>Open logs": "logs", "Quit": "quit",
	} {
		b.calls = nil
		b.top.find(strings.Split(path, ">")...).clicked()
		need.Equal(t, strings.Join(b.calls, ","), want)
	}

	connect, install := b.top.find("Connect a chat"), b.top.find("Updates", "Install")
	s.Links, s.Updates.Busy, b.calls = connected().Links, true, nil
	b.draw(s)
	connect.clicked()
	install.clicked()
	if len(b.calls) > 0 {
		t.Errorf("hidden and greyed entries made calls: %q", b.calls)
	}
}

func TestIconAndFirstLineSayWhatIsTrue(t *testing.T) {
	link := func(state channel.LinkState) status.Link { return status.Link{State: state} }
	up, working := []status.Link{link(channel.Connected)}, []status.Chat{chat("a", status.Working), chat("b", status.Working), chat("c", status.Idle)}
	for _, c := range []struct {
		s    status.Snapshot
		icon icons.Status
		line string
	}{
		{status.Snapshot{Links: up}, icons.Idle, "Connected"},
		{status.Snapshot{Links: up, Chats: working}, icons.Working, "Connected · 2 chats working"},
		{status.Snapshot{Links: up, Chats: []status.Chat{{Mode: approval.Yolo, State: status.Idle}}}, icons.Yolo, "Connected · yolo is on"},
		{status.Snapshot{Links: up, Mode: approval.Yolo, Requests: []approval.Request{{}}}, icons.Waiting, "Connected · 1 waiting for you · yolo is on"},
		{status.Snapshot{Links: up, Mode: approval.Yolo, Requests: []approval.Request{{Kind: approval.Trust}}}, icons.Yolo, "Connected · 1 waiting for you · yolo is on"},
		{status.Snapshot{Links: up, Requests: []approval.Request{{Kind: approval.Trust}}}, icons.Waiting, "Connected · 1 waiting for you"},
		{status.Snapshot{Links: append(up, link(channel.Rejected))}, icons.Offline, "1 of 2 accounts connected"},
		{status.Snapshot{Links: []status.Link{link(channel.Connecting)}}, icons.Offline, "Connecting…"},
		{status.Snapshot{Links: []status.Link{link(channel.Offline), {Local: true, State: channel.Connected}}}, icons.Offline, "Offline"},
	} {
		s := State{Snapshot: c.s}
		need.Equal(t, string(icon(s))+" "+summary(s), string(c.icon)+" "+c.line)
	}
}

func TestActivityTouchesOnlyWhatChanged(t *testing.T) {
	b, s := newBench(t), crowded(50, 1000)
	s.Chats[999].State = status.Working
	b.draw(s)
	b.top.find("Chats", "Fix test 999")
	b.top.find("Chats", "980 more")
	b.touched = 0
	s.Chats[0], s.Chats[5] = s.Chats[5], s.Chats[0]
	s.Chats[0].State = status.Working
	b.draw(s)
	if b.touched != 3 { // the first line, the chat and its Stop
		t.Errorf("touched %d entries", b.touched)
	}
}

func TestAListedChatKeepsItsEntry(t *testing.T) {
	b, s := newBench(t), crowded(0, 30)
	b.draw(s)
	before := slices.Clone(b.top.find("Chats").entries)
	s.Chats[29].State, s.Chats[29].Project = status.Working, "/a/first/by/name"
	b.draw(s)
	after := b.top.find("Chats").entries
	left := slices.DeleteFunc(before[:maxListed], func(f *fake) bool { return !slices.Contains(after, f) })
	if len(left) != maxListed-1 || !slices.Equal(left, after[:len(left)]) || after[len(left)] != b.top.find("Chats", "Fix test 29") {
		t.Errorf("%d entries stayed, or the new one is not after them", len(left))
	}
}

// Requests come and go at random, and reuse codes. Every Approve that was ever drawn is clicked after each step.
func TestApproveOnlyEverAnswersItsOwnOpenRequest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	b, s := newBench(t), connected()
	drawn, rowOf := map[*fake]string{}, map[*fake]string{}
	for step := range 300 {
		closing := random.Float64()
		s.Requests = slices.DeleteFunc(s.Requests, func(approval.Request) bool { return random.Float64() < closing*closing })
		for n := range random.IntN(6) {
			r := bash(fmt.Sprint("R", random.IntN(20)), fmt.Sprintf("job %d.%d;", step, n))
			r.Created = r.Created.AddDate(2020, 0, step*10+n)
			s.Requests = append(s.Requests, r)
		}
		b.draw(s)

		listed, rowsNow := map[string]string{}, map[*fake]string{}
		for _, r := range s.Requests[:min(len(s.Requests), maxRequests)] {
			row := b.top.find(r.Command)
			if was, used := rowOf[row]; used && was != r.Command {
				t.Fatalf("the row of %q went straight to %q", was, r.Command)
			}
			drawn[row.find("Approve")], rowsNow[row], listed[r.Command] = r.Command, r.Command, r.ID+" allow [] {true menu}"
		}
		rowOf = rowsNow
		for approve, command := range drawn {
			b.calls = nil
			approve.clicked()
			if got := strings.Join(b.calls, ","); got != listed[command] {
				t.Fatalf("Approve for %q gave %q, want %q", command, got, listed[command])
			}
		}
	}
}

func BenchmarkRedrawCrowded(b *testing.B) {
	menu, s := newBench(b), crowded(50, 1000)
	for b.Loop() {
		menu.draw(s)
	}
}

func TestAChatWhoseAgentDoesNotAlwaysAskSaysSo(t *testing.T) {
	b, s := newBench(t), crowded(0, 2)
	s.Chats[1].Unasked = "edits files"
	for mode, want := range map[approval.Mode]string{approval.Manual: "partly manual", approval.Auto: "partly auto", approval.Yolo: "yolo"} {
		s.Chats[1].Mode = mode
		b.draw(s)
		need.Equal(t, b.top.find("Chats").labels(), "Fix test 0 · shop · claude · manual | Fix test 1 · shop · claude · "+want)
		need.Has(t, b.top.find("Chats", "test 1").labels(), "its agent edits files without asking")
		need.Equal(t, strings.Contains(b.top.find("Chats", "test 0").labels(), "without asking"), false)
	}
}

func TestAChatOffersOnlyWhatItCanDo(t *testing.T) {
	b, s := newBench(t), crowded(0, 1)
	s.Chats[0].Project = ""
	b.draw(s)
	need.Has(t, b.top.find("Chats", "test 0").labels(), "Stop | Manual")

	s.Chats[0].Project, s.Chats[0].Resumable = "/src/shop", true
	for _, s.Chats[0].State = range []status.ChatState{status.Working, status.Idle} {
		b.draw(s)
		b.top.find("Chats", "test 0", "Continue in terminal").clicked()
		b.top.find("Chats", "test 0", "Open folder").clicked()
	}
	need.Equal(t, b.calls, []string{"folder /src/shop", "terminal 0", "folder /src/shop"})
}

func TestAProblemHasAShortHeadlineAndItsWholeText(t *testing.T) {
	b, s := newBench(t), connected()
	s.Links[0].State, s.Links[0].Detail = channel.Offline, "No connection (the server answered HTTP 503). Try later."
	b.draw(s)
	need.Equal(t, b.top.find("⚠").item.label, "⚠ No connection")
	need.Has(t, b.top.find("⚠").labels(), "HTTP 503", "later.")
}

func TestARejectedAccountIsAnnouncedOnceUntilItHasConnected(t *testing.T) {
	told, s := refusals{}, connected()
	var counts []int
	for _, state := range []channel.LinkState{channel.Offline, channel.Rejected, channel.Connecting, channel.Rejected, channel.Connected, channel.Rejected} {
		s.Links[0].State = state
		counts = append(counts, len(told.news(s)))
	}
	need.Equal(t, counts, []int{0, 1, 0, 0, 0, 1})
}
