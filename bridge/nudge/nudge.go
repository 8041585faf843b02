// Package nudge wakes a goroutine that then looks for itself at what has changed.
package nudge

// Send never waits. On a channel with room for one, it merges with a nudge that has not been read yet.
func Send(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
