package live

import (
	"sync"

	"linco-tray/bridge/agent"
)

// Applied remembers the choice that a session applied last, because Configure is called before every turn.
type Applied struct {
	mu   sync.Mutex
	last *Choice // nil before the first time, and after a switch that failed part of the way
}

// Apply calls change, one call at a time, unless the settings' model and effort are already in force.
func (c *Applied) Apply(settings agent.Settings, change func(Choice) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	wanted := Choice{Model: settings.Model, Effort: settings.Effort}
	if c.last != nil && *c.last == wanted {
		return nil
	}
	c.last = nil
	err := change(wanted)
	if err == nil {
		c.last = &wanted
	}
	return err
}
