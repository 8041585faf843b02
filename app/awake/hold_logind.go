//go:build !darwin && !windows

package awake

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/godbus/dbus/v5"
)

const (
	upower     = "org.freedesktop.UPower"
	upowerPath = "/org/freedesktop/UPower"
	properties = "org.freedesktop.DBus.Properties"
)

// hold takes one of logind's inhibitor locks, and calls taken each time that it has.
func hold(ctx context.Context, why string, mainsOnly bool, taken func()) error {
	conn, err := dbus.ConnectSystemBus(dbus.WithContext(ctx))
	if err != nil {
		return fmt.Errorf("the system bus does not answer (%w)", err)
	}
	defer conn.Close()
	var changes chan *dbus.Signal
	if mainsOnly {
		changes = make(chan *dbus.Signal, 8)
		conn.Signal(changes)
		if err := conn.AddMatchSignalContext(ctx, dbus.WithMatchObjectPath(upowerPath), dbus.WithMatchInterface(properties)); err != nil {
			return err
		}
	}
	return whileWanted(ctx, changes, func() bool { return !mainsOnly || onMains(ctx, conn) }, func() (release func(), err error) {
		logind := conn.Object("org.freedesktop.login1", "/org/freedesktop/login1")
		// Desktops heed "sleep", and some take "idle" as a reason not to lock the screen. But a login over SSH may only have "idle".
		for _, what := range []string{"sleep", "idle"} {
			var lock dbus.UnixFD
			if err = logind.CallWithContext(ctx, "org.freedesktop.login1.Manager.Inhibit", 0, what, "linco-tray", why, "block").Store(&lock); err == nil {
				syscall.CloseOnExec(int(lock)) // or an agent would keep it
				taken()
				return func() { _ = syscall.Close(int(lock)) }, nil
			}
		}
		return nil, fmt.Errorf("logind gave no lock (%w)", err)
	})
}

func onMains(ctx context.Context, conn *dbus.Conn) bool {
	var onBattery bool
	if conn.Object(upower, upowerPath).CallWithContext(ctx, properties+".Get", 0, upower, "OnBattery").Store(&onBattery) != nil {
		// Without UPower nothing would tell us when the plug is pulled.
		return !hasBattery("/sys/class/power_supply")
	}
	return !onBattery
}

// hasBattery leaves out those of devices, such as a mouse.
func hasBattery(supplies string) bool {
	entries, _ := os.ReadDir(supplies)
	return slices.ContainsFunc(entries, func(supply os.DirEntry) bool {
		read := func(name string) string {
			data, _ := os.ReadFile(filepath.Join(supplies, supply.Name(), name))
			return strings.TrimSpace(string(data))
		}
		return read("type") == "Battery" && read("scope") != "Device"
	})
}
