package hooks

import (
	"fmt"
	"slices"
	"strings"
)

// entry is one of our hooks in a document.
type entry struct {
	Command
	event string
	// path leads from the root, through "hooks", the event, a group and its "hooks", to the handler.
	path []node
}

func (d document) entries() (found []entry) {
	root := d.root()
	hooks, _ := root.member("hooks")
	for _, event := range hooks.children() {
		for _, group := range event.children() {
			list, _ := group.member("hooks")
			for _, handler := range list.children() {
				if c, ok := ours(handler.Result); ok {
					found = append(found, entry{c, event.key, []node{root, hooks, event, group, list, handler}})
				}
			}
		}
	}
	return found
}

// without removes our hooks, and whatever held only them.
func (d document) without() document {
	for range d.entries() {
		path := d.entries()[0].path
		i := len(path) - 1
		for i > 1 && d.holdsOnly(path[i-1], path[i]) {
			i--
		}
		if i == len(path)-2 { // a group that has a matcher, too, is not valid without its list
			i--
		}
		d = d.remove(path[i-1], path[i])
	}
	return d
}

// with puts our hook on an event. Codex remembers a trusted hook by its position, so none of the user's is moved.
func (d document) with(event string, h handler) (document, error) {
	entries := d.entries()
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.event == event }); i >= 0 {
		return d.replace(entries[i].path[len(entries[i].path)-1], h), nil
	}
	group := map[string]any{"hooks": []handler{h}}
	hooks, hasHooks := d.root().member("hooks")
	groups, hasEvent := hooks.member(event)
	wrong := func(n node, want string) error {
		return fmt.Errorf("line %d: %q must be %s", 1+strings.Count(d.text[:n.start], "\n"), n.key, want)
	}
	switch {
	case !hasHooks:
		return d.add(d.root(), "hooks", map[string]any{event: []any{group}}), nil
	case !hooks.IsObject():
		return d, wrong(hooks, "an object, in { and }")
	case !hasEvent:
		return d.add(hooks, event, []any{group}), nil
	case !groups.IsArray():
		return d, wrong(groups, "a list, in [ and ]")
	}
	return d.add(groups, "", group), nil
}
