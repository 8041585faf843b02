package live

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"linco-tray/bridge/safefile"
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
		if err := WriteFile(path, saved); err != nil {
			return Choice{}, err
		}
	}
	return Choice{cmp.Or(wanted.Model, usual.Model), cmp.Or(wanted.Effort, usual.Effort)}, nil
}

// WriteFile saves one of an adapter's private files.
func WriteFile(path string, data []byte) error {
	if err := safefile.WriteFile(path, data); err != nil {
		return fmt.Errorf("A file that the agent needs could not be saved (%w). Check the disk's space and permissions.", err)
	}
	return nil
}
