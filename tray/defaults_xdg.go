//go:build !windows && !darwin

package tray

import (
	"maps"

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

// dropDefaults takes out of an answer the properties that have their default value, as the menu protocol recommends.
// They are most of what systray sends, and a panel reads the whole menu twice after every change.
func dropDefaults(answer []any) {
	for _, value := range answer {
		switch value := value.(type) {
		case menuLayout:
			dropFromLayout(&value)
		case menuProperties:
			for _, entry := range value {
				dropFromEntry(entry.V1)
			}
		}
	}
}

func dropFromLayout(layout *menuLayout) {
	dropFromEntry(layout.V1)
	for _, child := range layout.V2 {
		if child, ok := child.Value().(*menuLayout); ok {
			dropFromLayout(child)
		}
	}
}

func dropFromEntry(properties map[string]dbus.Variant) {
	plain := properties["toggle-type"].Value() == ""
	maps.DeleteFunc(properties, func(name string, value dbus.Variant) bool {
		switch name {
		case "enabled", "visible":
			return value.Value() == true
		case "toggle-type", "toggle-state":
			return plain
		}
		return false
	})
}
