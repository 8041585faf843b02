// Package chatapp is what the test kits of all chat apps share: a server's record of broken rules, and waiting for messages.
package chatapp

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// Base is part of a server on loopback. Its lock guards the whole server. A call that breaks one of the service's rules
// fails the test, unless Tolerate was called.
type Base struct {
	sync.Mutex
	T testing.TB

	broken   []string
	tolerant bool
}

// NewBase judges the bot when the test ends, after any cleanup that is added later.
func NewBase(t testing.TB, service string) *Base {
	b := &Base{T: t}
	t.Cleanup(func() {
		if broken := b.Broken(); len(broken) > 0 && !b.tolerant {
			t.Errorf("the bot broke %s's rules:\n%s", service, strings.Join(broken, "\n"))
		}
	})
	return b
}

// Locked holds the lock for a function.
func (b *Base) Locked(do func()) {
	b.Lock()
	defer b.Unlock()
	do()
}

// Until waits for a condition, which is checked under the lock.
func (b *Base) Until(what string, met func() bool) {
	b.T.Helper()
	need.Until(b.T, what, func() (ok bool) {
		b.Locked(func() { ok = met() })
		return ok
	})
}

// Broke notes a broken rule. The caller holds the lock.
func (b *Base) Broke(format string, args ...any) {
	b.broken = append(b.broken, fmt.Sprintf(format, args...))
}

// Broken lists the rules that the bot has broken.
func (b *Base) Broken() (rules []string) {
	b.Locked(func() { rules = slices.Clone(b.broken) })
	return rules
}

// Tolerate lets the bot break rules, and get the errors for that.
func (b *Base) Tolerate() { b.Locked(func() { b.tolerant = true }) }
