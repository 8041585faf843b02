//go:build !windows && !darwin

package tray

import (
	"maps"
	"slices"

	"github.com/godbus/dbus/v5"
)

// The shapes of systray's answers to GetLayout and GetGroupProperties. It makes them anew for each call.
type (
	menuLayout = struct {
		V0 int32
		V1 map[string]dbus.Variant
		V2 []dbus.Variant
	}
	menuProperties = []struct {
		V0 int32
		V1 map[string]dbus.Variant
	}
)

// trimAnswer takes out of an answer the properties that were not asked for, and those that have their default value,
// as the menu protocol says. They are most of what systray sends, and a panel reads the whole menu twice after every change.
func trimAnswer(call, answer []any) {
	var asked []string // none means all
	if len(call) > 0 {
		asked, _ = call[len(call)-1].([]string)
	}
	for _, value := range answer {
		switch value := value.(type) {
		case menuLayout:
			trimLayout(&value, asked)
		case menuProperties:
			for _, entry := range value {
				trimEntry(entry.V1, asked)
			}
		}
	}
}

func trimLayout(layout *menuLayout, asked []string) {
	trimEntry(layout.V1, asked)
	for _, child := range layout.V2 {
		if child, ok := child.Value().(*menuLayout); ok {
			trimLayout(child, asked)
		}
	}
}

func trimEntry(properties map[string]dbus.Variant, asked []string) {
	plain := properties["toggle-type"].Value() == ""
	maps.DeleteFunc(properties, func(name string, value dbus.Variant) bool {
		if len(asked) > 0 && !slices.Contains(asked, name) {
			return true
		}
		switch name {
		case "enabled", "visible":
			return value.Value() == true
		case "toggle-type", "toggle-state":
			return plain
		}
		return false
	})
}
