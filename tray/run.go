package tray

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
	"linco-tray/icons"
	"linco-tray/tray/internal/plain"
	"linco-tray/tray/notify"
)

// panelGrace is how long a panel may start after us at login before the person hears that there is none.
const panelGrace = 5 * time.Second

// Run shows the icon, the menu and notifications until ctx ends. Call it once, on the main goroutine.
// Nothing that happens to the desktop makes it return sooner.
func Run(ctx context.Context, b Backend, log *slog.Logger) {
	if !Available() {
		log.Info("there is no desktop, so there is no tray")
		<-ctx.Done()
		return
	}
	center := notify.Start(log)
	defer center.Close()
	defer time.AfterFunc(panelGrace, func() {
		if !hasPanel() {
			log.Warn("no panel shows tray icons", "fix", withoutPanel)
			center.Alert(notify.Note{Title: "Linco Tray is running without an icon", Body: "Requests still come as notifications.\n" + withoutPanel})
		}
	}).Stop()

	t := &tray{backend: b, log: log, center: center, redraw: make(chan struct{}, 1), hurry: make(chan struct{}, 1)}
	var following sync.WaitGroup
	following.Go(func() { t.follow(ctx) })
	t.show(ctx)
	following.Wait()
}

// tray keeps notifications apart from drawing, so that either works when the other is stuck.
type tray struct {
	backend Backend
	log     *slog.Logger
	center  *notify.Center
	redraw  chan struct{}
	hurry   chan struct{} // signals that the requests have changed

	// Only the drawing goroutine uses these.
	rows        *rows
	root        node
	icon        icons.Status
	repeat      <-chan time.Time // when to set the icon again
	repeatsLeft []time.Duration
	style       menuStyle
	tooltip     string
}

// follow turns changes and alerts into notifications, and asks for the menu to be drawn.
func (t *tray) follow(ctx context.Context) {
	changes, alerts := t.backend.Changes(), t.backend.Alerts()
	var notes map[string]notify.Note
	refused := refusals{}
	announce := func() {
		s := t.backend.State()
		before := notes
		notes = t.announce(s.Requests, before)
		if !maps.EqualFunc(before, notes, func(_, _ notify.Note) bool { return true }) {
			signal(t.hurry)
		}
		for _, alert := range refused.news(s) {
			t.center.Alert(alertNote(t.backend, alert))
		}
	}
	announce()
	for {
		select {
		case <-ctx.Done():
			return
		case _, ok := <-changes:
			if !ok {
				changes = nil
			}
			signal(t.redraw)
			announce()
		case alert, ok := <-alerts:
			if !ok {
				alerts = nil
				continue
			}
			t.center.Alert(alertNote(t.backend, alert))
		}
	}
}

// announce hands over a note for each open request. It reuses those that it returned before,
// since a request never changes and may be huge.
func (t *tray) announce(requests []approval.Request, before map[string]notify.Note) map[string]notify.Note {
	var open []notify.Note
	notes := map[string]notify.Note{}
	for _, request := range requests {
		note, made := before[requestKey(request)]
		if !made {
			note = requestNote(t.backend, request)
			note.Open = func() error { return t.backend.OpenPage(request.ID) }
		}
		open, notes[note.Key] = append(open, note), note
	}
	showAll := func() error { return t.backend.OpenPage("") }
	t.center.Ask(open, notify.Note{Title: "More requests are waiting", Body: "They are in the tray menu and on the page.",
		Buttons: []notify.Button{{Label: "Show all", Press: showAll}}, Open: showAll})
	return notes
}

func alertNote(b Backend, alert status.Alert) notify.Note {
	lines, whole := plain.Fit(alert.Text, noticeWidth, noticeRows())
	note := notify.Note{Title: plain.Line(alert.Title, menuWidth), Body: strings.Join(lines, "\n")}
	if !whole && !strings.HasSuffix(note.Body, "…") {
		note.Body += " …"
	}
	if alert.BackToManual {
		note.Key = alert.Chat
		note.Over = func() bool { return alert.Over(b.State().Snapshot) }
		note.Buttons = []notify.Button{{Label: "Back to manual", Press: func() error {
			return b.SetMode(alert.Chat, approval.Manual, approval.Origin{Local: true, Via: "notification"})
		}}}
	}
	return note
}

// A panel reads the whole menu after each drawing. So a burst of changes is drawn once, and a run of them at intervals.
const (
	drawDelay = 20 * time.Millisecond
	drawGap   = 500 * time.Millisecond // not kept when the requests have changed
)

// show draws the icon and the menu until ctx ends.
func (t *tray) show(ctx context.Context) {
	style, atomically, err := prepare()
	if err != nil {
		t.log.Warn("cannot show the tray icon", "err", err)
		return
	}
	defer t.recoverFromLostBus()
	t.style, t.rows = style, newRows(style)
	withIcon(ctx, style, func(root widget) {
		t.root.widget = root
		t.draw()
	}, func() {
		for drawn := (time.Time{}); ; {
			select {
			case <-ctx.Done():
				return
			case <-t.redraw:
				select {
				case <-time.After(time.Until(drawn.Add(drawGap))):
				case <-t.hurry:
				case <-ctx.Done():
					return
				}
				time.Sleep(drawDelay)
				atomically(t.draw)
				drawn = time.Now()
			case <-t.repeat:
				t.showIcon(t.repeatsLeft)
			}
		}
	})
}

// recoverFromLostBus keeps the app running when the session bus has died, which makes systray panic.
func (t *tray) recoverFromLostBus() {
	if cause := recover(); cause != nil {
		t.log.Warn("the tray icon is gone; restart linco-tray to get it back", "cause", cause)
	}
}

func (t *tray) draw() {
	s := t.backend.State()
	requests, unlisted := t.rows.place(t.backend, s.Requests)
	if next := icon(s); next != t.icon {
		t.icon = next
		t.showIcon(t.style.iconRepeats)
	}
	if next := "Linco Tray: " + summary(s); next != t.tooltip {
		t.tooltip = next
		setTooltip(next)
	}
	t.root.draw(menu(t.backend, s, requests, unlisted), t.center.Do)
}

// showIcon sets the icon now, and again after each of the pauses.
func (t *tray) showIcon(pauses []time.Duration) {
	setIcon(t.icon)
	if len(pauses) > 0 {
		t.repeat, t.repeatsLeft = time.After(pauses[0]), pauses[1:]
	}
}

// signal wakes the reader of a channel that has room for one value, without waiting.
func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
