package tray

import (
	"fmt"
	"testing"

	"linco-tray/app/testkit/need"

	"github.com/godbus/dbus/v5"
)

func TestOnlyDefaultsAreDropped(t *testing.T) {
	entry := func(enabled, visible bool, toggle string) map[string]dbus.Variant {
		return map[string]dbus.Variant{
			"label": dbus.MakeVariant("a"), "enabled": dbus.MakeVariant(enabled), "visible": dbus.MakeVariant(visible),
			"toggle-type": dbus.MakeVariant(toggle), "toggle-state": dbus.MakeVariant(0),
		}
	}
	plain, unchecked := entry(true, true, ""), entry(false, false, "checkmark")
	dropDefaults([]any{uint32(1), menuLayout{V2: []dbus.Variant{dbus.MakeVariant(&menuLayout{V1: plain})}}})
	dropDefaults([]any{menuProperties{{V1: unchecked}}})
	need.Equal(t, fmt.Sprint(plain), `map[label:"a"]`)
	need.Equal(t, fmt.Sprint(unchecked), fmt.Sprint(entry(false, false, "checkmark")))
}
