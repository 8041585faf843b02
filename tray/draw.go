package tray

import (
	"slices"
	"sync/atomic"
)

// widget is a native menu, or an entry in one.
type widget interface {
	// add appends an entry. For a separator, which can never change, it returns nil.
	add(it item, clicked func()) widget
	change(from, to item)
	remove()
}

// node is an item as it is drawn. One goroutine draws; any may click.
type node struct {
	item   item
	widget widget
	nodes  []*node
	click  atomic.Pointer[func() error] // nil while the entry is greyed, hidden or removed
}

// draw makes the entries under n match want, touching only what differs. A click is handed to run.
func (n *node) draw(want []item, run func(func() error)) {
	// Entries can only be appended, so those that stay must be the start of want.
	n.keepPlaces(want)
	kept := 0
	n.nodes = slices.DeleteFunc(n.nodes, func(old *node) bool {
		if kept < len(want) && old.item.key == want[kept].key {
			kept++
			return false
		}
		old.remove()
		return true
	})
	for i, it := range want {
		if it.hidden {
			it.click, it.items = nil, nil
		}
		if i >= kept {
			n.nodes = append(n.nodes, &node{})
		}
		child := n.nodes[i]
		if it.click == nil {
			child.click.Store(nil)
		} else {
			child.click.Store(&it.click)
		}
		if i >= kept {
			child.widget = n.widget.add(it, func() {
				if click := child.click.Load(); click != nil {
					run(*click)
				}
			})
		} else if !it.separator {
			child.widget.change(child.item, it)
		}
		child.item = it
		child.draw(it.items, run) // only now, because Windows cannot give a hidden entry a submenu
	}
}

// keepPlaces puts the items that may stand anywhere in the order in which they are drawn, with new ones last.
func (n *node) keepPlaces(want []item) {
	if len(want) == 0 || !want[0].anywhere {
		return
	}
	next := 0
	for _, old := range n.nodes {
		if i := slices.IndexFunc(want[next:], func(it item) bool { return it.anywhere && it.key == old.item.key }); i >= 0 {
			drawn := want[next+i]
			copy(want[next+1:], want[next:next+i])
			want[next] = drawn
			next++
		}
	}
}

func (n *node) remove() {
	n.click.Store(nil)
	for _, child := range n.nodes {
		child.remove()
	}
	n.widget.remove()
}

func (it item) enabled() bool { return it.click != nil || len(it.items) > 0 }
