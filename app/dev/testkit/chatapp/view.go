package chatapp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"linco-tray/app/dev/testkit/need"
)

// Shown is what any app shows of a message.
type Shown struct {
	Text     string
	Buttons  []string // their labels
	FileName string   // empty unless it holds a file
	File     []byte
}

// Button returns the index of the first whose label starts with a text, or -1.
func (s Shown) Button(label string) int {
	return slices.IndexFunc(s.Buttons, func(other string) bool { return strings.HasPrefix(other, label) })
}

// Message is a kit's own.
type Message interface{ Shown() Shown }

// View waits for the bot's messages in one chat.
type View[M Message] struct {
	t    testing.TB
	list func() []M
}

// NewView takes a function that lists the messages, oldest first.
func NewView[M Message](t testing.TB, list func() []M) View[M] { return View[M]{t, list} }

// Wait returns the latest message that matches, once there is one.
func (v View[M]) Wait(what string, match func(M) bool) M {
	v.t.Helper()
	for deadline := time.Now().Add(need.Patience); ; time.Sleep(5 * time.Millisecond) {
		messages := v.list()
		for _, m := range slices.Backward(messages) {
			if match(m) {
				return m
			}
		}
		if time.Now().After(deadline) {
			var all strings.Builder
			for _, m := range messages {
				shown := m.Shown()
				fmt.Fprintf(&all, "\n%.300q %q %s", shown.Text, shown.Buttons, shown.FileName)
			}
			v.t.Fatalf("gave up waiting for %s. The chat shows:%s", what, &all)
		}
	}
}

// See waits for a message with all these texts, other than a running turn's.
func (v View[M]) See(texts ...string) M {
	v.t.Helper()
	return v.Wait(fmt.Sprintf("%q", texts), func(m M) bool {
		shown := m.Shown()
		return shown.Button("Stop") < 0 && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(shown.Text, text) })
	})
}

// SeeButton waits for a message with a text and a button.
func (v View[M]) SeeButton(text, label string) M {
	v.t.Helper()
	return v.Wait(fmt.Sprintf("%q with the button %s", text, label), func(m M) bool {
		shown := m.Shown()
		return shown.Button(label) >= 0 && strings.Contains(shown.Text, text)
	})
}

// SeeFile waits for a file whose name starts with a text, and returns its content.
func (v View[M]) SeeFile(name string) []byte {
	v.t.Helper()
	return v.Wait("the file "+name, func(m M) bool {
		shown := m.Shown()
		return shown.File != nil && strings.HasPrefix(shown.FileName, name)
	}).Shown().File
}
