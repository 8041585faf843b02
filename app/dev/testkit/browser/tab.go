package browser

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"linco-tray/app/dev/testkit/need"
)

// Tab is one tab. Its methods wait for what they need, and fail the test if it does not come.
// Elements are named by a CSS selector and a part of their text, which may be empty.
type Tab struct {
	Browser *Browser

	t   testing.TB
	rod *rod.Page
}

// Open opens a tab at desktop size. An uncaught exception in it, or a breach of its content policy, fails the test.
func (b *Browser) Open(url string) *Tab {
	b.t.Helper()
	page, err := b.rod.Page(proto.TargetCreateTarget{})
	need.Must(b.t, err)
	var mu sync.Mutex
	var faults []string
	note := func(fault string) {
		mu.Lock()
		defer mu.Unlock()
		faults = append(faults, fault)
	}
	go page.EachEvent(func(e *proto.RuntimeExceptionThrown) {
		details, _ := json.Marshal(e.ExceptionDetails)
		note(string(details))
	}, func(e *proto.LogEntryAdded) {
		if e.Entry.Source == proto.LogLogEntrySourceSecurity {
			note(e.Entry.Text)
		}
	})()
	b.t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			b.t.Errorf("in the page: %s", fault)
		}
	})
	tab := &Tab{b, b.t, page}
	tab.Look(1100, 720, "light")
	tab.Go(url)
	return tab
}

// Go enters an address.
func (t *Tab) Go(url string) {
	t.t.Helper()
	need.Must(t.t, t.rod.Navigate(url))
}

// Reload reloads the page.
func (t *Tab) Reload() {
	t.t.Helper()
	t.Eval(`() => { window.stale = true; setTimeout(() => location.reload()) }`)
	t.Until("the page has reloaded", `() => !window.stale`)
}

// Look sets the size of the window, and the colour scheme: "light" or "dark".
func (t *Tab) Look(width, height int, scheme string) {
	t.t.Helper()
	need.Must(t.t, t.rod.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
	need.Must(t.t, proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}.Call(t.rod))
}

// Eval calls a JavaScript function, and returns its result as text.
func (t *Tab) Eval(function string, args ...any) string {
	t.t.Helper()
	result, err := t.rod.Timeout(need.Patience).Eval(function, args...)
	need.Must(t.t, err)
	return result.Value.Str()
}

// Until waits until a JavaScript function returns anything but false, null or undefined.
func (t *Tab) Until(what, function string, args ...any) {
	t.t.Helper()
	t.await(what, function, args...)
}

func (t *Tab) await(what, function string, args ...any) *proto.RuntimeRemoteObject {
	t.t.Helper()
	for deadline := time.Now().Add(need.Patience); ; time.Sleep(25 * time.Millisecond) {
		result, err := t.rod.Timeout(need.Patience).Eval(function, args...) // fails while the tab navigates
		if err == nil && !result.Value.Nil() && result.Value.Str() != "false" {
			return result
		}
		if time.Now().After(deadline) {
			t.t.Fatalf("gave up waiting until %s (last error: %v). The page shows:\n%s", what, err, t.Eval(`() => document.body.innerText.slice(-3000)`))
		}
	}
}

// find is JavaScript for the last visible element that matches.
const find = `[...document.querySelectorAll(selector)].findLast(e => e.checkVisibility() && e.textContent.includes(text))`

// See waits for a visible element, and returns its text.
func (t *Tab) See(selector, text string) string {
	t.t.Helper()
	return t.await(selector+" shows "+text, `(selector, text) => `+find+`?.textContent`, selector, text).Value.Str()
}

// Gone waits until no such element is visible.
func (t *Tab) Gone(selector, text string) {
	t.t.Helper()
	t.await(selector+" "+text+" is gone", `(selector, text) => !`+find, selector, text)
}

// InView reports whether there are such elements, and no part of any is scrolled out of sight.
func (t *Tab) InView(selector string) bool {
	t.t.Helper()
	return t.Eval(`selector => new Promise(done => {
		const all = [...document.querySelectorAll(selector)].filter(e => e.checkVisibility());
		const watch = new IntersectionObserver(seen => (watch.disconnect(), done(seen.every(e => e.intersectionRatio > 0.98))));
		all.length ? all.forEach(e => watch.observe(e)) : done(false);
	})`, selector) == "true"
}

// Click clicks with the mouse, once the element is enabled, uncovered and at rest.
func (t *Tab) Click(selector, text string) {
	t.t.Helper()
	t.ClickSlowly(selector, text, func() {})
}

// ClickSlowly is Click, with something happening while the button is down.
func (t *Tab) ClickSlowly(selector, text string, meanwhile func()) {
	t.t.Helper()
	t.point(selector, text)
	need.Must(t.t, t.rod.Mouse.Down(proto.InputMouseButtonLeft, 1))
	meanwhile()
	need.Must(t.t, t.rod.Mouse.Up(proto.InputMouseButtonLeft, 1))
}

// ClickAgain is the second click of a double click, wherever the mouse is.
func (t *Tab) ClickAgain() {
	t.t.Helper()
	need.Must(t.t, t.rod.Mouse.Click(proto.InputMouseButtonLeft, 2))
}

func (t *Tab) point(selector, text string) {
	t.t.Helper()
	_, err := t.rod.Activate()
	need.Must(t.t, err)
	at := t.await(selector+" "+text+" can be clicked", `async (selector, text) => {
		const e = `+find+`;
		if (!e || e.disabled || e.ariaDisabled === "true") return;
		e.scrollIntoView({ block: "nearest" });
		const box = e.getClientRects()[0], x = box.x + box.width / 2, y = box.y + box.height / 2;
		await new Promise(done => setTimeout(done, 60));
		if (e.getClientRects()[0]?.y === box.y && e.contains(document.elementFromPoint(x, y))) return { x, y };
	}`, selector, text).Value
	need.Must(t.t, t.rod.Mouse.MoveTo(proto.Point{X: at.Get("x").Num(), Y: at.Get("y").Num()}))
}

// Type clicks a field and enters text.
func (t *Tab) Type(selector, text string) {
	t.t.Helper()
	t.Click(selector, "")
	t.Enter(text)
}

// Enter enters text wherever the focus is.
func (t *Tab) Enter(text string) {
	t.t.Helper()
	if text != "" && 'a' <= text[0] && text[0] <= 'z' { // inserted text passes by a handler that swallows keys
		need.Must(t.t, t.rod.Keyboard.Type(input.Key(text[0])))
		text = text[1:]
	}
	need.Must(t.t, t.rod.InsertText(text))
}

// Press presses keys, given as "Tab", "Enter", "Escape", "Space" or "Down" with spaces between.
func (t *Tab) Press(keys string) {
	t.t.Helper()
	known := map[string]input.Key{"Tab": input.Tab, "Enter": input.Enter, "Escape": input.Escape, "Space": input.Space, "Down": input.ArrowDown}
	for key := range strings.FieldsSeq(keys) {
		need.Must(t.t, t.rod.Keyboard.Type(known[key]))
	}
}

// TabTo presses Tab until an element has the focus, which must then be in view and marked.
func (t *Tab) TabTo(selector, text string) {
	t.t.Helper()
	t.See(selector, text)
	need.Until(t.t, "Tab has reached "+selector+" "+text, func() bool {
		t.Press("Tab")
		return t.Eval(`(selector, text) => document.activeElement === `+find, selector, text) == "true"
	})
	if !t.InView(":focus") || t.Eval(`() => getComputedStyle(document.activeElement).outlineStyle`) == "none" {
		t.t.Errorf("the focus on %s %s cannot be seen", selector, text)
	}
}

// Choose picks files in a file input.
func (t *Tab) Choose(selector string, paths ...string) {
	t.t.Helper()
	picker, err := t.rod.Timeout(need.Patience).Element(selector)
	need.Must(t.t, err)
	need.Must(t.t, picker.SetFiles(paths))
}

// Screenshot saves the window as a PNG file.
func (t *Tab) Screenshot(path string) {
	t.t.Helper()
	png, err := t.rod.Timeout(need.Patience).Screenshot(false, nil)
	need.Must(t.t, err)
	need.Must(t.t, os.WriteFile(path, png, 0o600))
}

// Survey looks at the test page on a phone, a laptop and a low screen, and checks that it scrolls only up and down.
// With LINCO_SCREENSHOTS set, it saves each into that folder, light and dark. check may be nil.
func (t *Tab) Survey(name string, check func(size string)) {
	t.t.Helper()
	for _, size := range [][2]int{{390, 760}, {1280, 800}, {1366, 650}} {
		t.Look(size[0], size[1], "light")
		if t.Eval(`() => [...document.querySelectorAll("html, #scroller")].some(e => e.scrollWidth > e.clientWidth)`) != "false" {
			t.t.Errorf("%s scrolls sideways at %d px", name, size[0])
		}
		if check != nil {
			check(fmt.Sprintf("%d×%d", size[0], size[1]))
		}
		if dir := os.Getenv("LINCO_SCREENSHOTS"); dir != "" {
			for _, scheme := range []string{"light", "dark"} {
				t.Look(size[0], size[1], scheme)
				t.Screenshot(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, size[0], scheme)))
			}
		}
	}
}

// Clipboard returns the text that was last copied.
func (t *Tab) Clipboard() string {
	t.t.Helper()
	need.Must(t.t, proto.BrowserGrantPermissions{
		Permissions:      []proto.BrowserPermissionType{proto.BrowserPermissionTypeClipboardReadWrite, proto.BrowserPermissionTypeClipboardSanitizedWrite},
		BrowserContextID: t.Browser.rod.BrowserContextID,
	}.Call(t.Browser.rod))
	return t.Eval(`() => navigator.clipboard.readText()`)
}

// Say sends a message on the test page, and waits until the app has taken it.
func (t *Tab) Say(text string) {
	t.t.Helper()
	t.Type("#text", text)
	t.Press("Enter")
	t.Until("the message is taken", `() => !document.getElementById("text").value`)
}
