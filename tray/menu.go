package tray

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
	"linco-tray/tray/internal/plain"
)

// item is a menu entry as it should be. An entry with neither click nor items is greyed.
type item struct {
	// key says what the entry is for, among its siblings. A drawn entry never changes its key,
	// so a late click cannot land on something else.
	key               string
	label             string // clean, but not yet escaped
	separator, hidden bool   // only at the top level
	checkbox, checked bool
	// submenu marks an entry that has no items yet but will get some. Plasma decides once, when it first sees an entry,
	// whether that is a submenu.
	submenu  bool
	anywhere bool // may stand in any order with others like it, which come first among their siblings
	click    func() error
	items    []item
}

// unusedSubmenu holds a place at the top level.
var unusedSubmenu = item{hidden: true, submenu: true}

// The most that the menu lists, so that it fits a small screen. The rest are counted.
const (
	maxProblems = 6
	maxRequests = 8
	maxListed   = 20 // in a submenu
)

// menu builds the whole menu. Its top level always has the same keys in the same order, with unused entries
// hidden, because systray can only append.
func menu(b Backend, s State, requests []item, unlisted int) []item {
	top := []item{
		{label: summary(s), items: accountItems(s)},
		problemItem(b, s),
		shownIf(s.Connect != nil && len(accounts(s)) == 0, item{label: "Connect a chat…", click: s.Connect}),
	}
	top = append(top, requests...)
	openPage := func() error { return b.OpenPage("") }
	top = append(top,
		shownIf(unlisted > 0, item{label: fmt.Sprintf("%d more waiting…", unlisted), click: openPage}),
		item{separator: true},
		item{label: "Chats", items: chatItems(b, s.Chats)},
		terminalsItem(b, s),
		item{label: "Approval mode", items: keyed("", append(modeItems(b, "", s.Mode),
			toggle("Allow yolo from chat", Switch{s.YoloFromChat, b.SetYoloFromChat})))},
		languagesItem(s.Languages),
		settingsItem(b, s),
		updatesItem(s.Updates),
		item{label: "Open test page", click: openPage},
		item{label: "Quit", click: func() error { b.Quit(); return nil }},
	)
	return keyed("", top)
}

// keyed names items by their place under a prefix.
func keyed(prefix string, items []item) []item {
	for i := range items {
		items[i].key = prefix + "/" + strconv.Itoa(i)
	}
	return items
}

// keyedByLabel names items whose labels are fixed, and which may come and go.
func keyedByLabel(items []item) []item {
	for i := range items {
		items[i].key = items[i].label
	}
	return items
}

func shownIf(shown bool, it item) item {
	it.hidden = !shown
	return it
}

func toggle(label string, s Switch) item {
	return item{label: label, checkbox: true, checked: s.On, click: func() error { return s.Set(!s.On) }}
}

// textItems shows clean lines as greyed entries.
func textItems(lines []string) (items []item) {
	for _, row := range plain.Wrap(lines, menuWidth) {
		items = append(items, item{label: row})
	}
	return items
}

func paragraph(text string) []item {
	lines, _ := plain.Fit(text, menuWidth, menuRows)
	return textItems(lines)
}

func accountItems(s State) (items []item) {
	links := accounts(s)
	if len(links) == 0 {
		return []item{{key: "none", label: "None yet"}}
	}
	for _, link := range links[:min(len(links), maxListed)] {
		items = append(items, item{key: "account " + link.ID, label: linkName(link) + ": " + string(link.State)})
	}
	return append(items, moreItem(len(links)-maxListed, "linco-tray status")...)
}

func linkName(link status.Link) string { return plain.Line(cmp.Or(link.Label, link.ID), 40) }

// problemItem names the first problem, and holds the cause and next step of each.
func problemItem(b Backend, s State) item {
	var problems []string
	var headline string // the cause itself may begin with a long path or name
	if s.Problem != "" {
		problems, headline = append(problems, s.Problem), "The settings were not applied"
	}
	for _, link := range accounts(s) {
		if down(link) && link.Detail != "" {
			cause, _, _ := strings.Cut(link.Detail, ". ")
			cause, _, _ = strings.Cut(cause, " (")
			problems, headline = append(problems, linkName(link)+": "+link.Detail), cmp.Or(headline, cause)
		}
	}
	if len(problems) == 0 {
		return unusedSubmenu
	}
	var items []item
	for _, problem := range problems[:min(len(problems), maxProblems)] {
		items = append(items, paragraph(problem)...)
	}
	items = append(items, item{label: "Open logs", click: b.OpenLogs})
	return item{label: warningSign + plain.Line(headline, 44), items: keyed(strconv.Itoa(len(items)), items)}
}

func modeItems(b Backend, chat string, current approval.Mode) []item {
	mode := func(label string, mode approval.Mode) item {
		return item{label: label, checkbox: true, checked: mode == current, click: func() error {
			return b.SetMode(chat, mode, approval.Origin{Local: true, Via: "menu"})
		}}
	}
	return []item{
		mode("Manual: ask first", approval.Manual),
		mode("Auto: approve inside the project", approval.Auto),
		mode("Yolo: never ask", approval.Yolo),
	}
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

func folderName(path string) string {
	if path == "" {
		return ""
	}
	return plain.Line(filepath.Base(path), 24)
}

// moreItem counts what a submenu leaves out, and names the command that lists it.
func moreItem(n int, command string) []item {
	if n <= 0 {
		return nil
	}
	return []item{{key: "more " + command, label: fmt.Sprintf("%d more: see %s", n, command)}}
}
