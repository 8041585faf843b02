// Package notify shows native notifications with buttons, a few at a time, and takes them back when they are over.
package notify

import (
	"crypto/rand"
	"log/slog"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"linco-tray/tray/internal/plain"
)

const appName = "Linco Tray"

// Note is a notification. Its texts must be clean (see package plain); each system's escaping is done here.
type Note struct {
	Key         string // what it is about
	Title, Body string
	Buttons     []Button
	// Open, if set, is run by a click on the notification itself. It must only show more, and never answer.
	Open func() error
	// Patient marks a request that may stay open for days, and so takes no other's place on the screen.
	Patient bool
	// Over, if set, reports that an alert is no longer true, which withdraws it. It is called after each Ask.
	Over func() bool
}

// Button is a button on a Note.
type Button struct {
	Label string
	Press func() error // run as by Center.Do
}

const (
	// maxShown is how many requests, and how many alerts, are on the screen at once.
	maxShown = 3
	// reaction is the least time in which anyone reads a request. A sooner press was meant for what stood there before,
	// as the second half of a double click is. It counts from when the request was shown, or when another left the screen.
	reaction = 500 * time.Millisecond
	// together is how soon after another a request comes without a sound.
	together = 2 * time.Second
	// closeWait bounds the wait for a stuck desktop at exit.
	closeWait = 2 * time.Second
)

// driver is one system's notifications. It is used from one thread, and reports through Center.report.
type driver interface {
	// start runs at launch, before there is anything to show.
	start()
	show(p *popup) (handle, error)
	withdraw(gone []*popup)
	close()
}

// handle is what the system calls a notification.
type handle struct {
	daemon string // on D-Bus, the daemon's unique name
	id     uint32
}

// popup is a Note that has been handed to the driver.
type popup struct {
	Note
	handle
	waits  bool   // stays until it is answered
	silent bool   // the person has just heard another, or has heard this one before
	token  string // never used twice, even by another run
	serial int
	at     time.Time
	up     bool // on the screen, as far as we know
	heard  bool // it has been shown at least once
	seen   bool // the person closed it or pressed a button
	// displaced says that the system dropped it to make room for a newer one. GNOME keeps three for each app.
	displaced bool
}

// action is the name under which the system reports a press of the nth button.
func (p *popup) action(n int) string { return p.token + "." + strconv.Itoa(n) }

// What a driver reports.
type (
	pressed struct{ daemon, action string }
	clicked handle // on the notification itself
	closed  handle // by the person
	expired handle // closed by the system
	// allowed says that the person has just consented to notifications, so the earlier ones were never shown.
	allowed struct{}
	// replaced says that another daemon has taken over, or none if it is empty.
	replaced string
)

// Center owns the notifications. Its methods never wait for the desktop, except Close.
type Center struct {
	log  *slog.Logger
	wake chan struct{}
	done chan struct{}

	mu    sync.Mutex
	inbox inbox

	// Only the Center's goroutine uses the rest.
	driver   driver
	run      string // starts every token
	serial   int
	requests map[string]*popup // every open one; nil where only the popup named more stands for it
	more     *popup
	alerts   []*popup
	failing  bool
	lastRing time.Time // when a request last made a sound
	lastGone time.Time // when a popup with buttons last left the screen, so that another may have taken its place
}

type inbox struct {
	open    []Note
	more    Note
	alerts  []Note
	reports []any
	closing bool
}

// Start returns a Center. Where notifications need the person's consent, it asks for that now.
func Start(log *slog.Logger) *Center { return start(log, newDriver) }

func start(log *slog.Logger, newDriver func(report func(any)) driver) *Center {
	c := &Center{log: log, wake: make(chan struct{}, 1), done: make(chan struct{}),
		run: rand.Text()[:12] + "-", requests: map[string]*popup{}}
	c.driver = newDriver(c.report)
	go c.serve()
	return c
}

// Ask sets the requests that are open, oldest first, and withdraws all others. A request that finds the screen
// full never gets a notification of its own: more stands for all such.
func (c *Center) Ask(open []Note, more Note) {
	c.post(func(in *inbox) { in.open, in.more = open, more })
}

// Alert shows news. In a burst, older alerts make way.
func (c *Center) Alert(note Note) {
	c.post(func(in *inbox) {
		in.alerts = append(in.alerts, note)
		if len(in.alerts) > maxShown {
			i := leastNeeded(len(in.alerts), func(i int) Note { return in.alerts[i] })
			in.alerts = slices.Delete(in.alerts, i, i+1)
		}
	})
}

// leastNeeded picks the alert that makes way: the oldest without a button, or else the oldest. Never the newest.
func leastNeeded(n int, note func(int) Note) int {
	for i := range n - 1 {
		if len(note(i).Buttons) == 0 {
			return i
		}
	}
	return 0
}

// Do runs the call behind a click on a goroutine of its own, and tells the person if it fails.
func (c *Center) Do(call func() error) {
	go func() {
		if err := call(); err != nil {
			c.log.Warn("a click in the tray failed", "err", err)
			c.Alert(Note{Title: "That did not work", Body: plain.Line(err.Error(), 300)})
		}
	}()
}

// Close withdraws every notification that has a button, since nothing would answer it.
func (c *Center) Close() {
	c.post(func(in *inbox) { in.closing = true })
	select {
	case <-c.done:
	case <-time.After(closeWait):
	}
}

func (c *Center) report(what any) {
	c.post(func(in *inbox) { in.reports = append(in.reports, what) })
}

func (c *Center) post(change func(*inbox)) {
	c.mu.Lock()
	change(&c.inbox)
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Center) serve() {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		runtime.LockOSThread() // COM and autorelease pools belong to a thread
	}
	defer close(c.done)
	c.driver.start()
	for range c.wake {
		c.mu.Lock()
		in := c.inbox
		c.inbox.alerts, c.inbox.reports = nil, nil
		c.mu.Unlock()

		if in.closing {
			c.withdraw(slices.DeleteFunc(c.popups(), func(p *popup) bool { return len(p.Buttons) == 0 })...)
			c.driver.close()
			return
		}
		c.settle(in.open) // first, so that a press finds only what is still open
		for _, what := range in.reports {
			c.handle(what)
		}
		c.restoreDisplaced()
		c.ask(in.open, in.more)
		for _, note := range in.alerts {
			c.alert(note)
		}
		for _, p := range c.alerts {
			if p.up && p.Over != nil && p.Over() {
				c.withdraw(p)
			}
		}
	}
}

// popups lists all that the Center holds, in the order in which they were shown.
func (c *Center) popups() []*popup {
	all := append(slices.Clone(c.alerts), c.more)
	for _, p := range c.requests {
		all = append(all, p)
	}
	all = slices.DeleteFunc(all, func(p *popup) bool { return p == nil })
	slices.SortFunc(all, func(a, b *popup) int { return a.serial - b.serial })
	return all
}

// settle withdraws the requests that are no longer open.
func (c *Center) settle(open []Note) {
	still := make(map[string]bool, len(open))
	for _, note := range open {
		still[note.Key] = true
	}
	var over []*popup
	unshown := false
	for key, p := range c.requests {
		if still[key] {
			unshown = unshown || p == nil
			continue
		}
		delete(c.requests, key)
		over = append(over, p)
	}
	if !unshown {
		over, c.more = append(over, c.more), nil
	}
	c.withdraw(over...)
}

func (c *Center) ask(open []Note, more Note) {
	shown := map[bool]int{} // by Patient
	for _, p := range c.requests {
		if p != nil && !p.seen {
			shown[p.Patient]++
		}
	}
	for _, note := range open {
		if _, known := c.requests[note.Key]; known {
			continue
		}
		if shown[note.Patient] < maxShown {
			shown[note.Patient]++
			c.requests[note.Key] = c.show(&popup{Note: note, waits: true})
			continue
		}
		c.requests[note.Key] = nil
		if c.more == nil || c.more.seen {
			c.more = c.show(&popup{Note: more, waits: true})
		}
	}
}

func (c *Center) alert(note Note) {
	c.alerts = slices.DeleteFunc(c.alerts, func(p *popup) bool {
		same := p.Key == note.Key && p.Title == note.Title && p.Body == note.Body
		if same {
			c.withdraw(p)
		}
		return same || !p.up
	})
	p := &popup{Note: note}
	if c.alerts = append(c.alerts, p); len(c.alerts) > maxShown {
		i := leastNeeded(len(c.alerts), func(i int) Note { return c.alerts[i].Note })
		c.withdraw(c.alerts[i])
		c.alerts = slices.Delete(c.alerts, i, i+1)
	}
	c.show(p)
}

func (c *Center) show(p *popup) *popup {
	p.silent = p.waits && (p.heard || time.Since(c.lastRing) < together)
	c.serial++
	p.serial, p.token, p.at = c.serial, c.run+strconv.Itoa(c.serial), time.Now()
	var err error
	p.handle, err = c.driver.show(p)
	if err != nil && !c.failing {
		c.log.Warn("cannot show notifications; requests still appear in the menu", "err", err)
	}
	p.up, p.seen, p.displaced, c.failing = err == nil, false, false, err != nil
	p.heard = p.heard || p.up
	if p.up && p.waits && !p.silent {
		c.lastRing = time.Now()
	}
	return p
}

func (c *Center) withdraw(popups ...*popup) {
	popups = slices.DeleteFunc(popups, func(p *popup) bool { return p == nil || !p.up })
	for _, p := range popups {
		c.markGone(p)
	}
	if len(popups) > 0 {
		c.driver.withdraw(popups)
	}
}

func (c *Center) markGone(p *popup) {
	if p.up = false; len(p.Buttons) > 0 {
		c.lastGone = time.Now()
	}
}
