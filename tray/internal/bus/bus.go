// Package bus opens private connections to the D-Bus session bus.
package bus

import (
	"bytes"
	"context"
	"encoding/binary"
	"time"

	"github.com/godbus/dbus/v5"
)

// Timeout bounds every call. It leaves time for the bus to start a notification daemon on a busy machine.
const Timeout = 10 * time.Second

// Connect never launches a bus. The connection is private because systray stops watching for a panel
// at the first foreign signal on the shared one.
func Connect(options ...dbus.ConnOption) (*dbus.Conn, error) {
	conn, err := dbus.SessionBusPrivateNoAutoStartup(options...)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(Timeout, func() { conn.Close() }).Stop()
	if err = conn.Auth(nil); err == nil {
		err = conn.Hello()
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Call calls a method, giving up after Timeout.
func Call(object dbus.BusObject, method string, args ...any) *dbus.Call {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	return object.CallWithContext(ctx, method, 0, args...)
}

// Read stores the values of an outgoing message as its receiver would get them, whatever types its sender used.
func Read(msg *dbus.Message, values ...any) error {
	var wire bytes.Buffer
	if err := msg.EncodeTo(&wire, binary.LittleEndian); err != nil {
		return err
	}
	received, err := dbus.DecodeMessage(&wire)
	if err != nil {
		return err
	}
	return dbus.Store(received.Body, values...)
}

// Owner returns the unique name of the connection that holds name, or "" if none does.
func Owner(conn *dbus.Conn, name string) string {
	var owner string
	_ = Call(conn.BusObject(), "org.freedesktop.DBus.GetNameOwner", name).Store(&owner) // fails when nobody does
	return owner
}
