//go:build !linux

package disk

// Other systems deliver file events late, with no way to ask for the rest, so there the tree is walked.
type events struct{}

func newEvents(string) *events                  { return nil }
func (*events) close()                          {}
func (*events) add(string, *int) bool           { return false }
func (*events) remove(string, int)              {}
func (*events) drain() (map[string]touch, bool) { return nil, false }
