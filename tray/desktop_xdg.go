//go:build !windows && !darwin

package tray

import (
	"errors"
	"os"

	"github.com/godbus/dbus/v5"

	"linco-tray/tray/internal/bus"
)

const (
	panelName     = "org.kde.StatusNotifierWatcher"
	menuInterface = "com.canonical.dbusmenu"
)

// connect wants a display too, because systemd gives an SSH session a bus with no desktop behind it.
func connect() (*dbus.Conn, error) {
	if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil, errors.New("neither DISPLAY nor WAYLAND_DISPLAY is set")
	}
	return bus.Connect()
}

// Available reports whether there is a desktop to run on. It needs no panel, which may come later.
func Available() bool {
	conn, err := connect()
	if err == nil {
		conn.Close()
	}
	return err == nil && hasIcon
}

// prepare sets up the shared connection that systray will use. GTK panels ask for a menu's entries in batches,
// and leave a submenu blank for good if its entries arrive before their parent. Drawing through the function that
// prepare returns also keeps them from reading a menu that is half drawn.
func prepare() (style menuStyle, atomically func(draw func()), err error) {
	conn, err := dbus.SessionBus() // Available has found the address, so this launches nothing
	if err != nil {
		return style, nil, err
	}
	if style = xdgStyle; bus.Owner(conn, "org.gnome.Shell") != "" {
		style = gnomeStyle
	}
	atomically, err = bus.AnswerInOrder(conn, menuInterface, func(call, answer *dbus.Message) { announceSubmenus(conn, call, answer) })
	return style, atomically, err
}

// announceSubmenus follows an answer that gave a panel one level of the menu with news of each submenu in it, so that
// the panel reads those too. systray announces changes only for the top level. Plasma would keep what it first read
// in a submenu for good, and would place one that it has not read yet by its empty size, off the edge of the screen.
func announceSubmenus(conn *dbus.Conn, call, answer *dbus.Message) {
	type layout struct { // as the menu protocol defines it
		ID         int32
		Properties map[string]dbus.Variant
		Children   []dbus.Variant
	}
	if call.Headers[dbus.FieldMember].Value() != "GetLayout" || call.Body[1] != int32(1) { // the depth
		return
	}
	var revision uint32
	var level layout
	if bus.Read(answer, &revision, &level) != nil {
		return
	}
	path, _ := call.Headers[dbus.FieldPath].Value().(dbus.ObjectPath)
	for _, child := range level.Children {
		var entry layout
		if child.Store(&entry) == nil && entry.Properties["children-display"].Value() == "submenu" && entry.Properties["visible"].Value() != false {
			_ = conn.Emit(path, menuInterface+".LayoutUpdated", revision, entry.ID) // fails only when the bus is gone
		}
	}
}

func hasPanel() bool {
	conn, err := connect()
	if err != nil {
		return false
	}
	defer conn.Close()
	return bus.Owner(conn, panelName) != ""
}

// Diagnose checks what the icon and notifications need from the desktop.
func Diagnose() []Check {
	conn, err := connect()
	if err != nil {
		return []Check{{Name: "session bus", Detail: "No desktop session: " + err.Error() + ".", Fix: withoutDesktop}}
	}
	conn.Close()
	panel := Check{Name: "panel", OK: true, Detail: "A panel shows tray icons."}
	if !hasPanel() {
		panel = Check{Name: "panel", Detail: "No panel shows tray icons.", Fix: withoutPanel}
	}
	return []Check{{Name: "session bus", OK: true, Detail: "The session bus answers."}, panel, notificationsCheck()}
}
