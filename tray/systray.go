//go:build !darwin || cgo

package tray

import (
	"context"
	"runtime"

	"fyne.io/systray"

	"linco-tray/icons"
)

const hasIcon = true

// withIcon runs the native event loop. It calls first and then loop, which returns when ctx ends, on one goroutine.
func withIcon(ctx context.Context, style menuStyle, first func(widget), loop func()) {
	root := &entry{clicks: listenForClicks(ctx), style: style}
	switch runtime.GOOS {
	case "darwin": // Cocoa needs the main thread
		systray.Run(func() {
			go func() {
				defer systray.Quit()
				first(root)
				loop()
			}()
		}, nil)
	case "windows": // without a taskbar systray never becomes ready, and never returns
		ready := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			systray.Run(func() { close(ready) }, nil)
		}()
		select {
		case <-ready:
			defer systray.Quit()
			first(root)
		case <-ctx.Done():
		}
		loop()
	default: // systray loses an icon that is set while it connects, so nothing is drawn meanwhile
		systray.SetTitle("linco-tray") // also the id under which a panel remembers the icon
		start, end := systray.RunWithExternalLoop(nil, nil)
		first(root)
		start()
		loop()
		end()
	}
}

func setIcon(icon icons.Status) {
	if runtime.GOOS == "windows" {
		systray.SetIcon(icon.ICO())
	} else {
		systray.SetTemplateIcon(icon.Template(), icon.PNG())
	}
}

func setTooltip(text string) { systray.SetTooltip(text) }

// entry is a systray item, or the menu itself when native is nil.
type entry struct {
	native *systray.MenuItem
	clicks *clicks
	style  menuStyle
}

func (e *entry) add(it item, clicked func()) widget {
	child, label := &entry{clicks: e.clicks, style: e.style}, e.style.escape.Replace(it.label)
	switch {
	case it.separator:
		systray.AddSeparator()
		return nil
	case e.native == nil && it.checkbox:
		child.native = systray.AddMenuItemCheckbox(label, "", it.checked)
	case e.native == nil:
		child.native = systray.AddMenuItem(label, "")
	case it.checkbox:
		child.native = e.native.AddSubMenuItemCheckbox(label, "", it.checked)
	default:
		child.native = e.native.AddSubMenuItem(label, "")
	}
	child.native.ClickedCh = e.clicks.add(clicked)
	if it.submenu && len(it.items) == 0 {
		child.native.AddSubMenuItem("", "").Remove() // systray marks a submenu at its first entry, for good
	}
	if it.hidden {
		child.native.Hide()
	} else {
		child.change(item{label: it.label, checked: it.checked}, it)
	}
	return child
}

func (e *entry) change(from, to item) {
	if to.hidden { // on Windows any other call would show it again
		if !from.hidden {
			e.native.Hide()
		}
		return
	}
	if from.hidden || from.label != to.label {
		e.native.SetTitle(e.style.escape.Replace(to.label))
	}
	switchTo(e.native.Checked(), to.checked, e.native.Check, e.native.Uncheck)
	switchTo(!e.native.Disabled(), to.enabled(), e.native.Enable, e.native.Disable)
	if from.hidden {
		e.native.Show()
	}
}

// switchTo calls on or off, if the state has to change.
func switchTo(is, want bool, on, off func()) {
	if want && !is {
		on()
	} else if is && !want {
		off()
	}
}

func (e *entry) remove() {
	e.clicks.remove(e.native.ClickedCh)
	// Remove would close the channel, and systray panics if it is delivering a click at that moment.
	e.native.ClickedCh = nil
	e.native.Remove()
}
