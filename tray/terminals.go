package tray

import (
	"cmp"
	"slices"

	"linco-tray/bridge/status"
	"linco-tray/tray/internal/plain"
)

// terminalsItem lists the agents that are open in terminals, in an order that their turns do not change.
func terminalsItem(b Backend, s State) item {
	terminals := slices.DeleteFunc(slices.Clone(s.Terminals), func(t status.Terminal) bool { return t.Closed })
	if len(terminals) == 0 {
		return unusedSubmenu
	}
	listed := slices.SortedFunc(slices.Values(terminals[:min(len(terminals), maxListed)]), func(a, b status.Terminal) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.ID, b.ID))
	})
	var items []item
	for _, t := range listed {
		stop := item{key: "stop", label: "Stop at its next step"}
		if t.State == status.Working {
			stop.click = func() error { s.StopTerminal(t.ID); return nil }
		}
		actions := []item{
			stop,
			{key: "changes", label: "Changes…", click: func() error { return b.OpenChanges(t.ID) }},
			{key: "open", label: "Open folder", click: func() error { return b.OpenFolder(t.Project) }},
		}
		items = append(items, item{
			key: "terminal " + t.ID, anywhere: true,
			label: joined(folderName(t.Project), plain.Line(t.Agent, 12), t.Active.Local().Format("15:04")),
			items: append(actions, keyed("news", paragraph(t.News))...),
		})
	}
	return item{label: "Terminals", items: append(items, moreItem(len(terminals)-len(listed), "the test page")...)}
}
