package notify

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"git.sr.ht/~jackmordaunt/go-toast/wintoast"
	"github.com/go-ole/go-ole"
	"golang.org/x/sys/windows/registry"

	"linco-tray/icons"
)

const (
	activator = "{6C1F0B7E-52A4-4D93-9E58-3B7A0C94D1E6}"
	// alertLife is about how long Windows leaves an alert on the screen.
	alertLife = 7 * time.Second
)

type toasts struct {
	report     func(any)
	registered bool
	shown      []*popup
}

func newDriver(report func(any)) driver { return &toasts{report: report} }

func (d *toasts) start() {}

func (d *toasts) register() error {
	if d.registered {
		return nil
	}
	wintoast.SetActivationCallback(func(_, action string, _ []wintoast.UserData) {
		if id, err := strconv.ParseUint(action, 10, 32); err == nil {
			d.report(clicked{id: uint32(id)})
		} else if action != "" {
			d.report(pressed{action: action})
		}
	})
	err := wintoast.SetAppData(wintoast.AppData{AppID: appName, GUID: activator, IconPath: iconFile()})
	d.registered = err == nil
	return err
}

// iconFile returns "" if the icon cannot be saved. Toasts then go without. A good copy is left alone, since Windows
// may be holding it, and a torn one is mended at the next start.
func iconFile() string {
	cache, err := os.UserCacheDir()
	path := filepath.Join(cache, "linco-tray", "icon.png")
	if saved, _ := os.ReadFile(path); err == nil && bytes.Equal(saved, icons.App()) {
		return path
	}
	if err != nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, icons.App(), 0o600) != nil {
		return ""
	}
	return path
}

func (d *toasts) show(p *popup) (handle, error) {
	if err := d.register(); err != nil {
		return handle{}, err
	}
	// With no options, Push never falls back to PowerShell, which would evaluate the text.
	if err := wintoast.Push(toastXML(p)); err != nil {
		return handle{}, err
	}
	d.shown = append(d.shown, p)
	return handle{id: uint32(p.serial)}, nil
}

// withdraw clears all our toasts and shows again those that should stay, because wintoast cannot name one.
func (d *toasts) withdraw(gone []*popup) {
	d.shown = slices.DeleteFunc(d.shown, func(p *popup) bool {
		return slices.Contains(gone, p) || !p.waits && time.Since(p.at) > alertLife
	})
	// A press has closed its own toast, and an old alert does no harm.
	if !slices.ContainsFunc(gone, func(p *popup) bool { return p.waits && !p.seen }) || clearToasts() != nil {
		return
	}
	for _, p := range d.shown {
		p.at = time.Now()
		_ = wintoast.Push(toastXML(p)) // the request is in the menu either way
	}
}

// close makes COM release wintoast's callbacks now. Left until exit, that calls into a stopped runtime and crashes.
func (d *toasts) close() {
	if d.registered {
		ole.CoUninitialize()
	}
}

// clearToasts is ToastNotificationManager.History.Clear(appName).
func clearToasts() error {
	const (
		managerStatics2 = "{7AB93C52-0E48-4750-BA9D-1A4113981847}"
		getHistory      = 6  // its place in IToastNotificationManagerStatics2
		clearWithID     = 12 // its place in IToastNotificationHistory
	)
	manager, err := ole.RoGetActivationFactory("Windows.UI.Notifications.ToastNotificationManager", ole.NewGUID(managerStatics2))
	if err != nil {
		return err
	}
	defer manager.Release()
	var history *ole.IInspectable
	if result, _, _ := syscall.SyscallN(method(manager, getHistory), uintptr(unsafe.Pointer(manager)), uintptr(unsafe.Pointer(&history))); result != 0 {
		return ole.NewError(result)
	}
	defer history.Release()
	id, err := ole.NewHString(appName)
	if err != nil {
		return err
	}
	defer func() { _ = ole.DeleteHString(id) }()
	if result, _, _ := syscall.SyscallN(method(history, clearWithID), uintptr(unsafe.Pointer(history)), uintptr(id)); result != 0 {
		return ole.NewError(result)
	}
	return nil
}

func method(object *ole.IInspectable, place int) uintptr {
	return unsafe.Slice((*uintptr)(unsafe.Pointer(object.RawVTable)), place+1)[place]
}

// Diagnose says what shows notifications. If they will not work, fix is the next step.
func Diagnose() (found, fix string) {
	const settings = `Software\Microsoft\Windows\CurrentVersion\`
	if switchedOff(settings+"PushNotifications", "ToastEnabled") || switchedOff(settings+`Notifications\Settings\`+appName, "Enabled") {
		return "Notifications are switched off.", "Allow them for " + appName + " under Settings > System > Notifications."
	}
	return "Notifications are not switched off in Settings.", ""
}

func switchedOff(path, name string) bool {
	key, err := registry.OpenKey(registry.CURRENT_USER, path, registry.QUERY_VALUE)
	if err != nil {
		return false
	}
	defer key.Close()
	value, _, err := key.GetIntegerValue(name)
	return err == nil && value == 0
}
