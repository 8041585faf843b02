//go:build !windows && !darwin

package notify

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"linco-tray/icons"
	"linco-tray/tray/internal/bus"
)

const (
	service = "org.freedesktop.Notifications"
	path    = "/org/freedesktop/Notifications"
	// buttonLife keeps an alert with a button up for long enough to reach it.
	buttonLife = time.Minute

	// Values from the Desktop Notifications Specification.
	defaultAction        = "default" // a click on the notification itself
	reasonExpired        = 1
	urgencyCritical byte = 2
)

// xdg speaks to the daemon itself: the client libraries have no timeouts, and hide who sent a signal.
type xdg struct {
	report func(any)
	conn   *dbus.Conn
}

func newDriver(report func(any)) driver { return &xdg{report: report} }

func (d *xdg) start() {}

func (d *xdg) connect() error {
	if d.conn != nil && d.conn.Connected() {
		return nil
	}
	// In order, so that a press is seen before the closing that follows it.
	conn, err := bus.Connect(dbus.WithSignalHandler(dbus.NewSequentialSignalHandler()))
	if err != nil {
		return err
	}
	signals := make(chan *dbus.Signal)
	conn.Signal(signals)
	go d.listen(signals)
	for _, rule := range []string{
		"type=signal,sender=" + service + ",interface=" + service,
		"type=signal,sender=org.freedesktop.DBus,member=NameOwnerChanged,arg0=" + service,
	} {
		if err := bus.Call(conn.BusObject(), "org.freedesktop.DBus.AddMatch", rule).Err; err != nil {
			conn.Close()
			return err
		}
	}
	d.conn = conn
	return nil
}

func (d *xdg) listen(signals <-chan *dbus.Signal) {
	for s := range signals {
		var id, reason uint32
		var action, name, before, owner string
		switch {
		case s.Name == service+".ActionInvoked" && dbus.Store(s.Body, &id, &action) == nil:
			if action == defaultAction {
				d.report(clicked{s.Sender, id})
			} else {
				d.report(pressed{s.Sender, action})
			}
		case s.Name == service+".NotificationClosed" && dbus.Store(s.Body, &id, &reason) == nil:
			if reason == reasonExpired {
				d.report(expired{s.Sender, id})
			} else {
				d.report(closed{s.Sender, id})
			}
		case s.Sender == "org.freedesktop.DBus" && dbus.Store(s.Body, &name, &before, &owner) == nil:
			d.report(replaced(owner))
		}
	}
}

func (d *xdg) show(p *popup) (handle, error) {
	if err := d.connect(); err != nil {
		return handle{}, err
	}
	var can []string // this call also starts a daemon that runs on demand
	if err := bus.Call(d.conn.Object(service, path), service+".GetCapabilities").Store(&can); err != nil {
		return handle{}, err
	}
	h := handle{daemon: bus.Owner(d.conn, service)}
	if h.daemon == "" {
		return h, errors.New("the notification daemon has exited")
	}

	body, actions, life := p.Body, []string{}, int32(-1) // the daemon's own choice
	if slices.Contains(can, "actions") {
		for n, button := range p.Buttons {
			actions = append(actions, p.action(n), button.Label)
		}
		if p.Open != nil {
			actions = append(actions, defaultAction, "") // with a label, xfce would draw it as one more button
		}
	}
	// dunst keeps its actions in a menu, and draws no buttons.
	if p.waits && (len(actions) == 0 || slices.Contains(can, "x-dunst-stack-tag")) {
		body += "\nAnswer in the tray menu."
	}
	if slices.Contains(can, "body-markup") {
		body = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(body)
	}
	if p.waits {
		life = 0
	} else if len(actions) > 0 {
		life = int32(buttonLife.Milliseconds())
	}
	hints := map[string]any{"desktop-entry": "linco-tray", "image-data": picture()}
	if p.silent {
		hints["suppress-sound"] = true
	}
	// GNOME hides any other banner after seconds, and shows its buttons only under the pointer. It has room for one
	// banner, which a patient request must not hold. Other desktops need no urgency that overrules Do Not Disturb.
	if server, _ := serverName(d.conn); p.waits && !p.Patient && server == "gnome-shell" {
		hints["urgency"] = urgencyCritical
	}
	err := bus.Call(d.conn.Object(h.daemon, path), service+".Notify", appName, uint32(0), "", p.Title, body, actions, hints, life).Store(&h.id)
	return h, err
}

// withdraw addresses the daemon that gave each id, since the next one uses the same ids for other things.
func (d *xdg) withdraw(gone []*popup) {
	for _, p := range gone {
		bus.Call(d.conn.Object(p.daemon, path), service+".CloseNotification", p.id) // fails if it has closed already
	}
}

func (d *xdg) close() {
	if d.conn != nil {
		d.conn.Close()
	}
}

// picture is the app's icon as the image-data hint, which needs no installed file.
var picture = sync.OnceValue(func() any {
	decoded, err := png.Decode(bytes.NewReader(icons.App()))
	if err != nil {
		panic(err)
	}
	icon := decoded.(*image.NRGBA)
	return struct {
		Width, Height, Stride int32
		Alpha                 bool
		Bits, Channels        int32
		Pixels                []byte
	}{int32(icon.Rect.Dx()), int32(icon.Rect.Dy()), int32(icon.Stride), true, 8, 4, icon.Pix}
})

func serverName(conn *dbus.Conn) (name string, err error) {
	var vendor, version, spec string
	err = bus.Call(conn.Object(service, path), service+".GetServerInformation").Store(&name, &vendor, &version, &spec)
	return name, err
}

// Diagnose says what shows notifications. If they will not work, fix is the next step.
func Diagnose() (found, fix string) {
	var name string
	conn, err := bus.Connect()
	if err == nil {
		defer conn.Close()
		name, err = serverName(conn)
	}
	if err != nil {
		return "No notification daemon answers.", "Install and start one, such as xfce4-notifyd. Until then, answer requests in the menu."
	}
	return name + " shows notifications.", ""
}
