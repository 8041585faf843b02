package desktop

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"
)

// Notification is one that the daemon accepted.
type Notification struct {
	ID          uint32
	Title, Body string   // as sent, so Body is markup
	Buttons     []string // their labels
	Keys        []string // their action keys
	Pressed     string   // the label of the button that was pressed
	Closed      bool
	Shown       time.Time
}

// Notifications lists every notification so far, oldest first.
func (r *Rig) Notifications() []Notification {
	r.seen.mu.Lock()
	defer r.seen.mu.Unlock()
	return slices.Clone(r.seen.all)
}

// OpenNotifications lists those that are on the screen.
func (r *Rig) OpenNotifications() []Notification {
	return slices.DeleteFunc(r.Notifications(), func(n Notification) bool { return n.Closed })
}

// WaitNotification waits for an open notification with text in its title or body.
func (r *Rig) WaitNotification(text string) (found Notification, err error) {
	err = until(func() error {
		for _, found = range r.OpenNotifications() {
			if strings.Contains(found.Title+"\n"+found.Body, text) {
				return nil
			}
		}
		return fmt.Errorf("no open notification says %q: %+v", text, r.Notifications())
	})
	return found, err
}

// monitor follows what is said to the daemon, what it answers, and how far the panel has read the menu.
type monitor struct {
	mu       sync.Mutex
	all      []Notification
	menuRead time.Time // when the panel last asked for entries; zero if the menu has changed since
}

func watch(address string) (*monitor, error) {
	conn, err := dbus.Connect(address)
	if err != nil {
		return nil, err
	}
	rules := []string{"interface=" + daemonName, "type=method_return,sender=" + daemonName,
		"member=LayoutUpdated", "member=GetGroupProperties"}
	if err := conn.BusObject().Call("org.freedesktop.DBus.Monitoring.BecomeMonitor", 0, rules, uint32(0)).Err; err != nil {
		return nil, err
	}
	messages := make(chan *dbus.Message, 1<<16) // godbus drops what does not fit
	conn.Eavesdrop(messages)
	m := &monitor{}
	go m.follow(messages)
	return m, nil
}

func (m *monitor) follow(messages <-chan *dbus.Message) {
	asked := map[string]Notification{} // by caller and serial
	for msg := range messages {
		header := func(field dbus.HeaderField) any { return msg.Headers[field].Value() }
		m.mu.Lock()
		switch header(dbus.FieldMember) {
		case "Notify":
			n := Notification{Title: msg.Body[3].(string), Body: msg.Body[4].(string)}
			for action := range slices.Chunk(msg.Body[5].([]string), 2) {
				if action[0] != "default" { // a click on the notification itself
					n.Keys, n.Buttons = append(n.Keys, action[0]), append(n.Buttons, action[1])
				}
			}
			asked[fmt.Sprint(header(dbus.FieldSender), "/", msg.Serial())] = n
		case nil:
			if n, ok := asked[fmt.Sprint(header(dbus.FieldDestination), "/", header(dbus.FieldReplySerial))]; ok {
				n.ID, n.Shown = msg.Body[0].(uint32), time.Now()
				m.all = append(m.all, n)
			}
		case "ActionInvoked":
			n := m.latest(msg.Body[0].(uint32))
			if i := slices.Index(n.Keys, msg.Body[1].(string)); i >= 0 {
				n.Pressed = n.Buttons[i]
			}
		case "LayoutUpdated":
			m.menuRead = time.Time{}
		case "GetGroupProperties":
			m.menuRead = time.Now()
		case "NotificationClosed":
			m.latest(msg.Body[0].(uint32)).Closed = true
		}
		m.mu.Unlock()
	}
}

// latest searches backwards because each daemon starts its ids afresh.
func (m *monitor) latest(id uint32) *Notification {
	for i := len(m.all) - 1; i >= 0; i-- {
		if m.all[i].ID == id {
			return &m.all[i]
		}
	}
	return &Notification{}
}

func (m *monitor) closeAll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range m.all {
		m.all[i].Closed = true
	}
}

// panelIsCurrent fails until the panel has read the menu's last change, and has had time to draw it.
func (m *monitor) panelIsCurrent() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.menuRead.IsZero() || time.Since(m.menuRead) < 300*time.Millisecond {
		return errors.New("the panel has not caught up with the menu")
	}
	return nil
}

func (m *monitor) forgetPanel() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.menuRead = time.Time{}
}
