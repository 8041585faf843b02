//go:build !windows && !darwin

package tray

import (
	"errors"
	"os"

	"github.com/godbus/dbus/v5"

	"linco-tray/tray/internal/bus"
)

const panelName = "org.kde.StatusNotifierWatcher"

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
func prepare() (atomically func(draw func()), err error) {
	conn, err := dbus.SessionBus() // Available has found the address, so this launches nothing
	if err != nil {
		return nil, err
	}
	return bus.AnswerInOrder(conn, "com.canonical.dbusmenu")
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
