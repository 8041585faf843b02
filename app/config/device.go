package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"linco-tray/bridge/safefile"
)

// Device is how this computer introduces itself to a chat service.
type Device struct{ ID, Name string }

// Device returns the saved identity, and creates it the first time. If that cannot be saved,
// the identity that comes with the error still serves for this run.
func (c *Config) Device() (Device, error) {
	file := filepath.Join(c.DataDir, "device.json")
	data, _ := safefile.ReadText(file)
	saved, err := parse(file, data)
	if err != nil {
		saved = emptyObject()
	}
	hostname, _ := os.Hostname()
	device := Device{
		ID:   cmp.Or(variable("LINCO_DEVICE_ID").text, saved.Text("id")),
		Name: cmp.Or(variable("LINCO_DEVICE_NAME").text, saved.Text("name"), hostname),
	}
	if device.ID != "" {
		return device, nil
	}
	device.ID = "linco-" + uuid.NewString()
	saved.Set("id", device.ID)
	saved.Set("name", cmp.Or(saved.Text("name"), hostname))
	saved.Set("createdAt", time.Now().UTC().Format(time.RFC3339))
	if err := safefile.WriteFile(file, saved.json.Tidy()); err != nil {
		return device, fmt.Errorf("Cannot save this computer's id, so it will change at the next start: %w", err)
	}
	return device, nil
}
