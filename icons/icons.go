// Package icons holds the app's pictures. The larger app icons beside it are for packages, and are not embedded.
package icons

import "embed"

//go:generate sh source/render.sh

//go:embed status app-64.png
var files embed.FS

// Status is a state that the tray icon shows. Each has its own shape, so colour is never the only sign.
type Status string

// The states.
const (
	Idle    Status = "idle"    // a prompt
	Working Status = "working" // three dots
	Waiting Status = "waiting" // a question mark
	Yolo    Status = "yolo"    // a bolt
	Offline Status = "offline" // hollow, with a cross
)

// PNG is the icon for Linux. Each of its pixels is either solid or clear.
func (s Status) PNG() []byte { return read("status/" + string(s) + ".png") }

// ICO is the icon for Windows.
func (s Status) ICO() []byte { return read("status/" + string(s) + ".ico") }

// Template is the icon for macOS: a mask that the menu bar colours.
func (s Status) Template() []byte { return read("status/" + string(s) + "-template.png") }

// App is the app's icon as a PNG of 64 pixels.
func App() []byte { return read("app-64.png") }

func read(name string) []byte {
	data, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return data
}
