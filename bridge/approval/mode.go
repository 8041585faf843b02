package approval

import (
	"fmt"
	"strings"
)

// Mode decides which requests wait for a person.
type Mode string

// The modes.
const (
	Manual Mode = "manual" // everything waits
	Auto   Mode = "auto"   // confirmed at once, unless it crosses the agent's boundary
	Yolo   Mode = "yolo"   // the agent's own bypass; whatever still asks is confirmed
)

// Looser reports whether the mode lets more through than the other.
func (m Mode) Looser(other Mode) bool {
	return m == Yolo && other != Yolo || m == Auto && other != Auto && other != Yolo
}

// ParseMode reads a mode as people type it. With the error it returns Manual, the safe reading.
func ParseMode(s string) (Mode, error) {
	switch m := Mode(strings.ToLower(strings.TrimSpace(s))); m {
	case Manual, Auto, Yolo:
		return m, nil
	default:
		return Manual, fmt.Errorf("%q is not an approval mode. Use manual, auto or yolo.", s)
	}
}
