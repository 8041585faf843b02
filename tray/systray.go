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
func withIcon(ctx context.Context, first func(widget), loop func()) {
	switch runtime.GOOS {
	case "darwin": // Cocoa needs the main thread
		systray.Run(func() {
			go func() {
				defer systray.Quit()
				first(&entry{})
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
			first(&entry{})
		case <-ctx.Done():
		}
		loop()
	default: // systray loses an icon that is set while it connects, so nothing is drawn meanwhile
		systray.SetTitle("linco-tray") // also the id under which a panel remembers the icon
		start, end := systray.RunWithExternalLoop(nil, nil)
		first(&entry{})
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
	native  *systray.MenuItem
	clicked func()
	deaf    chan struct{} // closed to end listen; nil while the entry cannot be clicked
}

func (e *entry) add(it item, clicked func()) widget {
	child, label := &entry{clicked: clicked}, escapeLabel(runtime.GOOS, it.label)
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
	if it.hidden {
		child.native.Hide()
	} else {
		child.change(item{label: it.label, checked: it.checked}, it)
	}
	return child
}

func (e *entry) change(from, to item) {
	e.hear(to.click != nil)
	if to.hidden { // on Windows any other call would show it again
		if !from.hidden {
			e.native.Hide()
		}
		return
	}
	if from.hidden || from.label != to.label {
		e.native.SetTitle(escapeLabel(runtime.GOOS, to.label))
	}
	flip(e.native.Checked(), to.checked, e.native.Check, e.native.Uncheck)
	flip(!e.native.Disabled(), to.enabled(), e.native.Enable, e.native.Disable)
	if from.hidden {
		e.native.Show()
	}
}

func flip(is, want bool, on, off func()) {
	if want && !is {
		on()
	} else if is && !want {
		off()
	}
}

// hear keeps a goroutine for the entry's clicks only while it takes them.
func (e *entry) hear(on bool) {
	if on && e.deaf == nil {
		e.deaf = make(chan struct{})
		go e.listen(e.native.ClickedCh, e.deaf)
	} else if !on && e.deaf != nil {
		close(e.deaf)
		e.deaf = nil
	}
}

func (e *entry) listen(clicks, deaf <-chan struct{}) {
	for {
		select {
		case _, ok := <-clicks:
			if !ok { // a closed channel is no click
				return
			}
			e.clicked()
		case <-deaf:
			return
		}
	}
}

func (e *entry) remove() {
	e.hear(false)
	// Remove would close the channel, and systray panics if it is delivering a click at that moment.
	e.native.ClickedCh = nil
	e.native.Remove()
}
