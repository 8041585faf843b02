// Package modelchoice applies a chat's model and effort to agents that remember them with the conversation.
package modelchoice

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/workspace"
)

// Choice is a model and an effort. Empty means the agent's default.
type Choice struct{ Model, Effort string }

// Resolve fills in the blanks of a choice, for agents whose conversations keep their model across restarts and cannot
// be told to drop it. While a choice is in force, a file in dir notes what the conversation used before.
func Resolve(dir, conversation string, current, wanted Choice) (Choice, error) {
	path := filepath.Join(dir, fmt.Sprintf("usual-%x.json", sha256.Sum256([]byte(conversation))))
	usual := current
	saved, err := os.ReadFile(path)
	noted := err == nil && json.Unmarshal(saved, &usual) == nil
	switch {
	case wanted == Choice{} && usual == current:
		_ = os.Remove(path)
	case !noted:
		saved, _ = json.Marshal(current)
		if err := workspace.WriteFile(path, saved); err != nil {
			return Choice{}, err
		}
	}
	return Choice{cmp.Or(wanted.Model, usual.Model), cmp.Or(wanted.Effort, usual.Effort)}, nil
}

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
