package notify

import (
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"structs"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/ebitengine/purego/objc"
)

// Values from the UserNotifications framework.
const (
	authorizeSoundAndAlert   uint = 1<<1 | 1<<2
	presentSoundListBanner        = 1<<1 | 1<<3 | 1<<4
	actionNeedsUnlock        uint = 1 << 0 // nobody approves from the lock screen
	categoryReportsDismissal uint = 1 << 0

	dismissAction = "com.apple.UNNotificationDismissActionIdentifier"
	defaultAction = "com.apple.UNNotificationDefaultActionIdentifier"
)

// userNotifications is UNUserNotificationCenter.
type userNotifications struct {
	report    func(any)
	center    objc.ID
	shown     []*popup
	onConsent objc.Block // receives the answer to askConsent
	granted   atomic.Bool
	refused   atomic.Bool // neither is set while the prompt is up
}

func newDriver(report func(any)) driver {
	if !bundled() {
		return &unbundled{}
	}
	return &userNotifications{report: report}
}

// bundled reports whether we run from an app bundle. Outside one, UNUserNotificationCenter aborts the process.
func bundled() bool {
	if _, err := purego.Dlopen("/System/Library/Frameworks/Foundation.framework/Foundation", purego.RTLD_GLOBAL|purego.RTLD_LAZY); err != nil {
		return false
	}
	defer pool()()
	bundle := send(class("NSBundle"), "mainBundle")
	return send(bundle, "bundleIdentifier") != 0 && strings.HasSuffix(goString(send(bundle, "bundlePath")), ".app")
}

// start asks for consent at launch, while the person is at the computer. At the first request they may be far away.
func (d *userNotifications) start() {
	defer pool()()
	if d.open() == nil { // show reports a failure
		d.askConsent()
	}
}

// askConsent prompts only the first time ever. After that it just learns what System Settings says.
func (d *userNotifications) askConsent() {
	send(d.center, "requestAuthorizationWithOptions:completionHandler:", authorizeSoundAndAlert, d.onConsent)
}

func (d *userNotifications) open() error {
	if d.center != 0 {
		return nil
	}
	if _, err := purego.Dlopen("/System/Library/Frameworks/UserNotifications.framework/UserNotifications", purego.RTLD_GLOBAL|purego.RTLD_LAZY); err != nil {
		return err
	}
	delegate, err := objc.RegisterClass("LincoTrayNotificationDelegate", objc.GetClass("NSObject"), nil, nil, []objc.MethodDef{
		{Cmd: objc.RegisterName("userNotificationCenter:didReceiveNotificationResponse:withCompletionHandler:"), Fn: d.respond},
		{Cmd: objc.RegisterName("userNotificationCenter:willPresentNotification:withCompletionHandler:"),
			Fn: func(_ objc.ID, _ objc.SEL, _, _, done objc.ID) { callBlock(done, presentSoundListBanner) }},
	})
	if err != nil {
		return err
	}
	d.center = send(class("UNUserNotificationCenter"), "currentNotificationCenter")
	send(d.center, "setDelegate:", send(objc.ID(delegate), "new")) // never released: the centre holds it weakly
	send(d.center, "removeAllDeliveredNotifications")              // those of an earlier run
	d.onConsent = objc.NewBlock(func(_ objc.Block, granted bool, _ objc.ID) {
		d.refused.Store(!granted)
		if before := d.granted.Swap(granted); granted && !before {
			d.report(allowed{})
		}
	})
	return nil
}

func (d *userNotifications) respond(_ objc.ID, _ objc.SEL, _, response, done objc.ID) {
	defer callBlock(done, 0)
	action := goString(send(response, "actionIdentifier"))
	if action != dismissAction && action != defaultAction {
		d.report(pressed{action: action})
		return
	}
	identifier := goString(send(send(send(response, "notification"), "request"), "identifier"))
	id, err := strconv.ParseUint(identifier, 10, 32)
	if err != nil {
		return
	}
	if action == defaultAction {
		d.report(clicked{id: uint32(id)})
	}
	d.report(closed{id: uint32(id)})
}

func (d *userNotifications) show(p *popup) (handle, error) {
	defer pool()()
	if err := d.open(); err != nil {
		return handle{}, err
	}
	if d.refused.Load() {
		d.askConsent() // the person may have changed their mind, which brings this popup back
		return handle{}, errors.New("notifications are not allowed; allow them under System Settings > Notifications")
	}
	// Buttons belong to a category, and ours differ each time. So each popup has its own.
	d.shown = append(slices.DeleteFunc(d.shown, func(old *popup) bool { return !old.up || old == p }), p)
	categories := send(class("NSMutableSet"), "set")
	for _, p := range d.shown {
		actions := send(class("NSMutableArray"), "array")
		for n, button := range p.Buttons {
			send(actions, "addObject:", send(class("UNNotificationAction"), "actionWithIdentifier:title:options:",
				nsString(p.action(n)), nsString(button.Label), actionNeedsUnlock))
		}
		send(categories, "addObject:", send(class("UNNotificationCategory"), "categoryWithIdentifier:actions:intentIdentifiers:options:",
			nsString(p.token), actions, send(class("NSArray"), "array"), categoryReportsDismissal))
	}
	send(d.center, "setNotificationCategories:", categories)

	content := send(send(class("UNMutableNotificationContent"), "new"), "autorelease")
	send(content, "setTitle:", nsString(p.Title))
	send(content, "setBody:", nsString(p.Body))
	send(content, "setCategoryIdentifier:", nsString(p.token))
	if p.waits && !p.silent {
		send(content, "setSound:", send(class("UNNotificationSound"), "defaultSound"))
	}
	h := handle{id: uint32(p.serial)}
	request := send(class("UNNotificationRequest"), "requestWithIdentifier:content:trigger:", identifier(h), content, objc.ID(0))
	send(d.center, "addNotificationRequest:withCompletionHandler:", request, objc.ID(0))
	return h, nil
}

func (d *userNotifications) withdraw(gone []*popup) {
	defer pool()()
	identifiers := send(class("NSMutableArray"), "array")
	for _, p := range gone {
		send(identifiers, "addObject:", identifier(p.handle))
	}
	send(d.center, "removePendingNotificationRequestsWithIdentifiers:", identifiers)
	send(d.center, "removeDeliveredNotificationsWithIdentifiers:", identifiers)
}

func (d *userNotifications) close() {}

func identifier(h handle) objc.ID { return nsString(strconv.FormatUint(uint64(h.id), 10)) }

// callBlock calls one of the system's blocks. purego can call only those that it made itself.
func callBlock(block objc.ID, argument uintptr) {
	type layout struct {
		_      structs.HostLayout
		_      uintptr
		_, _   int32
		invoke uintptr
	}
	purego.SyscallN((*(**layout)(unsafe.Pointer(&block))).invoke, uintptr(block), argument)
}

func class(name string) objc.ID { return objc.ID(objc.GetClass(name)) }

func send(to objc.ID, selector string, args ...any) objc.ID {
	return to.Send(objc.RegisterName(selector), args...)
}

func nsString(s string) objc.ID { return send(class("NSString"), "stringWithUTF8String:", s) }

func goString(s objc.ID) string { return objc.Send[string](s, objc.RegisterName("UTF8String")) }

// pool opens an autorelease pool, and returns what drains it.
func pool() func() {
	runtime.LockOSThread()
	p := send(class("NSAutoreleasePool"), "new")
	return func() {
		send(p, "drain")
		runtime.UnlockOSThread()
	}
}

// Diagnose says what shows notifications. If they will not work, fix is the next step.
func Diagnose() (found, fix string) {
	if !bundled() {
		return "Outside its app bundle, linco-tray shows notifications without buttons.", "Start it with `make run`, or install it with `make install` or npm."
	}
	return "Notification Centre shows notifications, if System Settings allows them.", ""
}
