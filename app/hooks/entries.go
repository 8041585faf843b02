package hooks

import (
	"fmt"
	"slices"

	"linco-tray/bridge/jsonedit"
)

// entry is one of our hooks in an agent's settings.
type entry struct {
	Command
	event string
	// path leads from the root, through "hooks", the event, a group and its "hooks", to the handler.
	path []*jsonedit.Value
}

func entries(root *jsonedit.Value) (found []entry) {
	hooks := root.Member("hooks")
	for _, event := range hooks.Children() {
		for _, group := range event.Children() {
			list := group.Member("hooks")
			for _, handler := range list.Children() {
				if c, ok := ours(handler.JSON()); ok {
					found = append(found, entry{c, event.Key, []*jsonedit.Value{root, hooks, event, group, list, handler}})
				}
			}
		}
	}
	return found
}

// removeEntries removes our hooks, and whatever held only them.
func removeEntries(root *jsonedit.Value) {
	for _, e := range entries(root) {
		i := len(e.path) - 1
		for i > 1 && e.path[i-1].HoldsOnly(e.path[i]) {
			i--
		}
		if i == len(e.path)-2 { // a group that has a matcher, too, is not valid without its list
			i--
		}
		e.path[i-1].Remove(e.path[i])
	}
}

// setEntry puts our hook on an event. Codex remembers a trusted hook by its position, so none of the user's is moved.
func setEntry(root *jsonedit.Value, event string, h handler) error {
	all := entries(root)
	group := map[string]any{"hooks": []handler{h}}
	hooks := root.Member("hooks")
	groups := hooks.Member(event)
	switch i := slices.IndexFunc(all, func(e entry) bool { return e.event == event }); {
	case i >= 0:
		all[i].path[len(all[i].path)-1].Replace(h)
	case hooks == nil:
		root.Set("hooks", map[string]any{event: []any{group}})
	case !hooks.IsObject():
		return fmt.Errorf(`line %d: "hooks" must be an object, in { and }`, hooks.Line)
	case groups == nil:
		hooks.Set(event, []any{group})
	case !groups.IsList():
		return fmt.Errorf("line %d: %q must be a list, in [ and ]", groups.Line, event)
	default:
		groups.Append(group)
	}
	return nil
}
