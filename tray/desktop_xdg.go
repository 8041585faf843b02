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
	return err == nil
}

// Diagnose checks what the icon and notifications need from the desktop.
func Diagnose() []Check {
	conn, err := connect()
	if err != nil {
		return []Check{{Name: "session bus", Detail: "No desktop session: " + err.Error() + ".",
			Fix: "Start linco-tray from a desktop session. Without one, answer requests from the chat or with `linco-tray approvals`."}}
	}
	defer conn.Close()

	panel := Check{Name: "panel", OK: true, Detail: "A panel shows tray icons."}
	if bus.Owner(conn, panelName) == "" {
		panel = Check{Name: "panel", Detail: "No panel shows tray icons.",
			Fix: "On GNOME, enable the AppIndicator extension. Elsewhere, add the status tray to your panel. The icon then appears by itself."}
	}
	notices := Check{Name: "notifications", Detail: "No notification daemon answers.",
		Fix: "Install and start one, such as xfce4-notifyd. Until then, answer requests in the menu."}
	const daemon = "org.freedesktop.Notifications"
	call := bus.Call(conn.Object(daemon, "/org/freedesktop/Notifications"), daemon+".GetServerInformation")
	var name, vendor, version, spec string
	if call.Store(&name, &vendor, &version, &spec) == nil {
		notices = Check{Name: "notifications", OK: true, Detail: name + " " + version + " shows notifications."}
	}
	return []Check{{Name: "session bus", OK: true, Detail: "The session bus answers."}, panel, notices}
}
