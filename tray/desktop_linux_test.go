package tray

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
	"linco-tray/icons"
)

func TestMenuOnARealPanel(t *testing.T) {
	t.Parallel()
	p := onDesktop(t, desktop.Options{})
	p.ask()
	p.waitIcon(icons.Idle)
	need.Must(t, p.OpenMenu())
	p.shoot("menu-idle")
	need.Must(t, p.CloseMenu())

	risky := bash("B", "cd my_dir && rm -rf build\ngit push --force")
	risky.Dangers = []string{"deletes a folder and everything in it", "overwrites the remote's history"}
	p.ask(bash("A", "go test ./..."), risky, edit("C", 40))
	p.waitIcon(icons.Waiting)
	p.item("my_dir && rm")
	need.Must(t, p.OpenMenu("my_dir"))
	p.shoot("menu-requests")
	need.Must(t, p.CloseMenu())
	need.Must(t, p.Choose("go test", "Approve for this chat"))
	p.hear("answer A allow-for-chat menu true")

	// The panel may be behind: a click on an entry that has gone answers nothing, and nor does its removal.
	stale := p.item("my_dir", "Approve")
	p.ask(bash("D", "make"))
	p.item("make", "Approve")
	need.Must(t, p.ClickID(stale.ID))
	need.Must(t, p.Click("make", "Deny"))
	p.hear("answer D deny menu true")
	if got := p.said("answer"); len(got) != 2 {
		t.Fatalf("answers: %q", got)
	}

	s := connected()
	s.Chats = []status.Chat{chat("one", status.Working), chat("two", status.Idle)}
	p.send("State", s.Snapshot)
	p.send("Everything", true)
	p.waitIcon(icons.Working)
	need.Must(t, p.OpenMenu("Language servers", "Trusted projects", "shop"))
	p.shoot("menu-everything")
	need.Must(t, p.CloseMenu())
	need.Must(t, p.OpenMenu("Chats", "one"))
	p.shoot("menu-chats")
	need.Must(t, p.CloseMenu())
	need.Must(t, p.Choose("Chats", "one", "Stop"))
	p.hear("stop one")

	need.Must(t, p.Click("Settings", "Serve test page"))
	need.Until(t, "the box is checked", func() bool { return p.item("Settings", "Serve test page").Checked })
	need.Must(t, p.Click("Settings", "Open logs"))
	p.notification("No program opens folders.")

	s.Links[0].State, s.Links[0].Detail = channel.Rejected, "The service refused the token. Copy a new one from the Linco app, and run linco-tray init with it."
	p.send("State", s.Snapshot)
	p.waitIcon(icons.Offline)
	need.Must(t, p.OpenMenu("refused"))
	p.shoot("menu-offline")
	need.Must(t, p.CloseMenu())
	if log := string(p.Log()); strings.Contains(log, "Children but no menu") {
		t.Errorf("the panel has dropped entries:\n%s", log)
	}
	need.Must(t, p.Click("Quit"))
	p.hear("returned")
}

func TestNotificationButtonsOnARealDaemon(t *testing.T) {
	t.Parallel()
	p := onDesktop(t, desktop.Options{})
	p.ask(bash("A", "sort <in.txt >out.txt && echo '<b>hi</b>'"), edit("B", 40), question("C", "Postgres", "SQLite"))
	p.notification("sort &lt;in.txt &gt;out.txt &amp;&amp; echo '&lt;b&gt;hi&lt;/b&gt;'")
	p.waitOpen(3)
	p.shoot("notifications")
	need.Must(t, p.Press("Edit in shop", "Deny"))
	p.hear("answer B deny notification true")
	need.Must(t, p.Press("sort", "Approve"))
	p.hear("answer A allow notification true")

	need.Must(t, p.Click("Question", "SQLite"))
	p.waitOpen(0)

	p.ask(approval.Request{ID: "T", Kind: approval.Trust, Paths: []string{"/src/shop"}})
	p.alert(status.Alert{Title: "Yolo mode is on", Text: "The chat in shop no longer asks.", BackToManual: true, Chat: "one"})
	p.waitOpen(2)
	p.shoot("notifications-alert")
	need.Must(t, p.Press("Yolo mode", "Back to manual"))
	p.hear("mode one manual notification")

	p.end()
	p.waitOpen(0)
	if got := p.said("answer"); len(got) != 3 {
		t.Fatalf("answers: %q", got)
	}
}

func TestPressFromAnotherProgramIsIgnored(t *testing.T) {
	t.Parallel()
	p := onDesktop(t, desktop.Options{NoPanel: true})
	p.ask(bash("A", "make"))
	n := p.notification("make")
	conn, err := dbus.Connect(p.BusAddress())
	need.Must(t, err)
	defer conn.Close()
	var names []string
	need.Must(t, conn.BusObject().Call("org.freedesktop.DBus.ListNames", 0).Store(&names))
	time.Sleep(time.Until(n.Shown.Add(time.Second))) // past the time in which any press is ignored
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name[0] != ':' }) {
		conn.Send(&dbus.Message{Type: dbus.TypeSignal, Body: []any{n.ID, n.Keys[0]}, Headers: map[dbus.HeaderField]dbus.Variant{
			dbus.FieldDestination: dbus.MakeVariant(name),
			dbus.FieldPath:        dbus.MakeVariant(dbus.ObjectPath("/org/freedesktop/Notifications")),
			dbus.FieldInterface:   dbus.MakeVariant("org.freedesktop.Notifications"),
			dbus.FieldMember:      dbus.MakeVariant("ActionInvoked"),
			dbus.FieldSignature:   dbus.MakeVariant(dbus.SignatureOf(n.ID, "")),
		}}, nil)
	}
	need.Must(t, conn.BusObject().Call("org.freedesktop.DBus.GetId", 0).Err)
	need.Must(t, p.Press("make", "Deny"))
	p.hear("answer A deny notification true")
	if got := p.said("answer"); len(got) != 1 {
		t.Fatalf("answers: %q", got)
	}
}

func TestDesktopComesAndGoes(t *testing.T) {
	t.Parallel()
	p := onDesktop(t, desktop.Options{Daemon: desktop.None, NoPanel: true})
	p.hear("check session bus true false")
	p.hear("check panel false true")
	p.hear("check notifications false true")
	p.ask(bash("A", "make one"), bash("B", "make two"), bash("C", "make three"))
	need.Must(t, p.Click("make one", "Approve"))
	p.hear("answer A allow menu true")

	need.Program(t, "dunst", "dunst")
	need.Must(t, p.SetDaemon(desktop.Dunst))
	if n := p.notification("make two"); !strings.Contains(n.Body, "tray menu") {
		t.Errorf("dunst draws no buttons, yet the body is %q", n.Body)
	}
	p.shoot("notifications-dunst")
	need.Must(t, p.StartPanel())
	need.Must(t, p.WaitIcon())

	need.Must(t, p.SetDaemon(desktop.Xfce))
	p.notification("make two")
	need.Must(t, p.Press("make three", "Approve"))
	p.hear("answer C allow notification true")
	need.Must(t, p.RestartPanel())
	need.Must(t, p.Choose("make two", "Deny"))
	p.hear("answer B deny menu true")

	p.waitIcon(icons.Idle) // systray fails at the next change of the icon
	p.StopBus()
	p.ask(bash("D", "make four"))
	need.Until(t, "the tray finds the bus gone", func() bool { return len(p.said("WARN the tray icon is gone")) > 0 })
	if len(p.said("returned")) > 0 {
		t.Fatal("Run returned because the bus died")
	}
}

func TestFiftyRequestsAndAThousandChats(t *testing.T) {
	t.Parallel()
	p := onDesktop(t, desktop.Options{})
	s := crowded(50, 1000)
	p.send("State", s.Snapshot)
	p.item("42 more waiting")
	p.notification("More requests are waiting")
	for range 3 { // a new panel gets every level of the menu at once
		need.Must(t, p.RestartPanel())
		need.Must(t, p.OpenMenu("Chats", "Fix test 0", "Auto"))
		p.shoot("crowded")
		need.Must(t, p.CloseMenu())
	}
	if log := string(p.Log()); strings.Contains(log, "Children but no menu") {
		t.Fatalf("the panel has dropped entries:\n%s", log)
	}
	for _, r := range slices.Concat(s.Requests[7:], s.Requests[:7]) {
		need.Must(t, p.Click(r.Command, "Approve"))
		p.hear("answer " + r.ID + " allow menu true")
	}
	p.waitOpen(0)
	if shown := slices.DeleteFunc(p.Notifications(), func(n desktop.Notification) bool { return len(n.Buttons) == 0 }); len(shown) != 4 {
		t.Errorf("%d notifications were shown", len(shown))
	}
	// Every row has been used before.
	p.ask(bash("Z", "make last"))
	need.Must(t, p.Choose("make last", "Approve"))
	p.hear("answer Z allow menu true")
}

func TestMissingPanelIsReported(t *testing.T) {
	t.Parallel()
	p := onDesktop(t, desktop.Options{NoPanel: true})
	p.notification("without an icon")
	p.notification("Requests still come as notifications.")
}

func TestWithoutABusRunWaitsForItsContext(t *testing.T) {
	t.Parallel()
	p := startPuppet(t, []string{"DISPLAY=:none", "DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(t.TempDir(), "none")})
	p.hear("available false")
	p.hear("check session bus false true")
	p.hear("INFO there is no desktop, so there is no tray")
	if len(p.said("returned")) > 0 {
		t.Fatal("Run returned early")
	}
}
