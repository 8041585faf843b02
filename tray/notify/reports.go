package notify

import (
	"slices"
	"strings"
	"time"
)

// handle acts on one of the driver's reports.
func (c *Center) handle(what any) {
	switch what := what.(type) {
	case pressed:
		c.press(what)
	case clicked:
		if p := c.find(handle(what)); p != nil && p.Open != nil {
			c.Do(p.Open)
			c.showAgain(p) // the click has closed it, but looking is no answer
		}
	case closed:
		if p := c.find(handle(what)); p != nil {
			c.markGone(p)
			p.seen = true
		}
	case expired:
		if p := c.find(handle(what)); p != nil {
			c.markGone(p)
			// With fewer left it has timed out instead, and would do so again for ever.
			p.displaced = p.waits && c.count(func(p *popup) bool { return p.up }) >= maxShown
			p.seen = !p.displaced
		}
	case allowed:
		c.lastRing = time.Time{}
		for _, p := range c.popups() {
			if p.waits && !p.seen {
				p.heard = false
				c.showAgain(p)
			}
		}
	case replaced:
		for _, p := range c.popups() {
			if p.daemon == string(what) {
				continue
			}
			if p.up = false; p.waits && !p.seen && what != "" {
				c.show(p)
			}
		}
	}
}

// restoreDisplaced shows displaced requests again, as far as that displaces no other request for good.
func (c *Center) restoreDisplaced() {
	for _, p := range c.popups() {
		if p.displaced && c.count(func(p *popup) bool { return p.up && p.waits }) < maxShown {
			c.show(p)
		}
	}
}

func (c *Center) showAgain(p *popup) {
	c.withdraw(p)
	c.show(p)
}

// find returns the popup that is on the screen under h, or nil.
func (c *Center) find(h handle) *popup {
	for _, p := range c.popups() {
		if p.up && p.handle == h {
			return p
		}
	}
	return nil
}

func (c *Center) count(match func(*popup) bool) int {
	return len(slices.DeleteFunc(c.popups(), func(p *popup) bool { return !match(p) }))
}

func (c *Center) press(press pressed) {
	for _, p := range c.popups() {
		for n, button := range p.Buttons {
			switch {
			case p.action(n) != press.action:
				continue
			case p.daemon != press.daemon:
				c.log.Warn("ignored a button press that did not come from the notification daemon", "from", press.daemon)
			case p.waits && min(time.Since(p.at), time.Since(c.lastGone)) < reaction:
				c.showAgain(p) // the press has closed it
			default:
				p.seen = true
				c.withdraw(p)
				c.Do(button.Press)
			}
			return
		}
	}
	// A D-Bus daemon may tell us of other programs' buttons too.
	if press.daemon == "" || strings.HasPrefix(press.action, c.run) {
		c.alert(Note{Title: "That notification is out of date", Body: "Nothing was changed. Open requests are in the tray menu."})
	}
}
