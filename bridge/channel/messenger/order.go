package messenger

import (
	"cmp"
	"maps"
	"sync"
)

// order lets goroutines take turns, in a line for each kind of work.
type order[Kind comparable] struct {
	mu   sync.Mutex
	last map[Kind]chan struct{} // closed once the line is empty
}

// ahead returns a function that waits for all who are now in some of the lines.
func (o *order[Kind]) ahead(in func(Kind) bool) (wait func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.last, func(_ Kind, done chan struct{}) bool { return isClosed(done) })
	lines := maps.Clone(o.last)
	return func() {
		for kind, done := range lines {
			if in(kind) {
				<-done
			}
		}
	}
}

// join takes the last place in a line. The caller closes done when before is closed and its own work is over.
func (o *order[Kind]) join(kind Kind) (before <-chan struct{}, done chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.last == nil {
		o.last = map[Kind]chan struct{}{}
	}
	before, done = cmp.Or(o.last[kind], closed), make(chan struct{})
	o.last[kind] = done
	return before, done
}
