package tray

import (
	"slices"

	"linco-tray/bridge/approval"
)

// rows gives the oldest requests their places in the menu. A request keeps its row while it is open.
// There are twice as many rows as are used, and the one free the longest goes next,
// so the submenu under the pointer never turns into another request's.
type rows struct {
	style menuStyle
	items [2 * maxRequests]item
	of    map[string]int // by requestKey
	free  []int
}

func newRows(style menuStyle) *rows {
	r := &rows{style: style, of: map[string]int{}}
	for i := range r.items {
		r.items[i] = unusedSubmenu
		r.free = append(r.free, i)
	}
	return r
}

// place returns every row, and how many requests have none.
func (r *rows) place(b Backend, open []approval.Request) (items []item, unlisted int) {
	listed := open[:min(len(open), r.style.requests)]
	keys := make([]string, len(listed))
	for i, request := range listed {
		keys[i] = requestKey(request)
	}
	for key, row := range r.of {
		if !slices.Contains(keys, key) {
			delete(r.of, key)
			r.items[row] = unusedSubmenu
			r.free = append(r.free, row)
		}
	}
	for i, key := range keys {
		if _, placed := r.of[key]; !placed {
			r.of[key], r.items[r.free[0]] = r.free[0], requestItem(b, listed[i], r.style.rows)
			r.free = r.free[1:]
		}
	}
	return r.items[:], len(open) - len(listed)
}
