package tray

import (
	"fmt"
	"testing"

	"linco-tray/app/dev/testkit/need"

	"github.com/godbus/dbus/v5"
)

func TestOnlyDefaultsAndUnaskedPropertiesAreDropped(t *testing.T) {
	entry := func(enabled, visible bool, toggle string) map[string]dbus.Variant {
		return map[string]dbus.Variant{
			"label": dbus.MakeVariant("a"), "enabled": dbus.MakeVariant(enabled), "visible": dbus.MakeVariant(visible),
			"toggle-type": dbus.MakeVariant(toggle), "toggle-state": dbus.MakeVariant(0),
		}
	}
	plain, unchecked := entry(true, true, ""), entry(false, false, "checkmark")
	trimAnswer([]any{[]string{}}, []any{uint32(1), menuLayout{V2: []dbus.Variant{dbus.MakeVariant(&menuLayout{V1: plain})}}})
	trimAnswer([]any{[]string{}}, []any{menuProperties{{V1: unchecked}}})
	need.Equal(t, fmt.Sprint(plain), `map[label:"a"]`)
	need.Equal(t, fmt.Sprint(unchecked), fmt.Sprint(entry(false, false, "checkmark")))

	trimAnswer([]any{int32(0), int32(-1), []string{"label", "enabled"}}, []any{uint32(1), menuLayout{V1: unchecked}})
	need.Equal(t, fmt.Sprint(unchecked), `map[enabled:false label:"a"]`)
}
