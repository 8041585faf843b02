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
	anywhere          bool // may stand in any order with others like it, which come first among their siblings
	click             func() error
	items             []item
}

// The most that the menu lists, so that it fits a small screen. The rest are counted.
const (
	maxAccounts = 6
	maxRequests = 8
	maxListed   = 20 // in a submenu
)

// menu builds the whole menu. Its top level always has the same keys in the same order, with unused entries
// hidden, because systray can only append.
func menu(b Backend, s State, requests []item, unlisted int) []item {
	top := []item{{label: summary(s)}}
	top = append(top, accountItems(s)...)
	top = append(top, problemItem(b, s), when(s.Connect != nil && len(accounts(s)) == 0, item{label: "Connect a chat…", click: s.Connect}))
	top = append(top, requests...)
	openPage := func() error { return b.OpenPage("") }
	top = append(top,
		when(unlisted > 0, item{label: fmt.Sprintf("%d more waiting…", unlisted), click: openPage}),
		item{separator: true},
		item{label: "Chats", items: chatItems(b, s.Chats)},
		item{label: "Approval mode", items: keyed("", append(modeItems(b, "", s.Mode),
			toggle("Allow yolo from chat", &Switch{s.YoloFromChat, b.SetYoloFromChat})))},
		languagesItem(s.Languages),
		item{separator: true},
		item{label: "Open test page", click: openPage},
		toggle("Serve test page", &Switch{s.PageServed, b.ServePage}),
		item{separator: true},
		toggle("Notify when a turn finishes", s.TurnNotices),
		awakeItem(s.KeepAwake),
		updatesItem(s.Updates),
		toggle("Start at login", &Switch{s.Autostart, b.SetAutostart}),
		item{separator: true},
		item{label: "Open logs", click: b.OpenLogs},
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

func when(shown bool, it item) item {
	it.hidden = !shown
	return it
}

func toggle(label string, s *Switch) item {
	if s == nil {
		return item{checkbox: true, hidden: true}
	}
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

func accountItems(s State) []item {
	links := accounts(s)
	items := slices.Repeat([]item{{hidden: true}}, maxAccounts)
	for i, link := range links[:min(len(links), maxAccounts)] {
		items[i] = item{label: linkName(link) + ": " + string(link.State)}
	}
	if len(links) > maxAccounts {
		items[maxAccounts-1].label = fmt.Sprintf("%d more accounts", len(links)-maxAccounts+1)
	}
	return items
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
		return item{hidden: true}
	}
	var items []item
	for _, problem := range problems[:min(len(problems), maxAccounts)] {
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

// chatItems lists the busy chats and then the latest. One that is drawn keeps its place, so that it stays under the pointer.
func chatItems(b Backend, chats []status.Chat) []item {
	if len(chats) == 0 {
		return []item{{key: "none", label: "No chats yet"}}
	}
	var listed []status.Chat
	for _, wantBusy := range []bool{true, false} {
		for i := 0; i < len(chats) && len(listed) < maxListed; i++ {
			if chats[i].Busy() == wantBusy {
				listed = append(listed, chats[i])
			}
		}
	}
	slices.SortFunc(listed, func(a, b status.Chat) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.ID, b.ID))
	})
	var items []item
	for _, chat := range listed {
		stop := item{label: "Stop"}
		if chat.Busy() {
			stop.click = func() error { return b.StopChat(chat.ID) }
		}
		rows := append([]item{stop}, modeItems(b, chat.ID, chat.Mode)...)
		if chat.Unasked != "" {
			rows = append(rows, paragraph("In every mode, its agent "+chat.Unasked+" without asking.")...)
		}
		items = append(items, item{key: "chat " + chat.ID, label: chatLabel(chat), anywhere: true,
			items: keyed("", rows)})
	}
	return append(items, moreItem(len(chats)-len(listed), "linco-tray status")...)
}

func chatLabel(chat status.Chat) string {
	parts := []string{plain.Line(chat.Title, 28), folderName(chat.Project), plain.Line(chat.Address.Agent, 12), string(chat.Mode)}
	if chat.Unasked != "" && chat.Mode != approval.Yolo {
		parts[3] = "partly " + parts[3]
	}
	if chat.Busy() {
		parts = append(parts, string(chat.State))
	}
	if chat.Queued > 0 {
		parts = append(parts, fmt.Sprintf("%d queued", chat.Queued))
	}
	return joined(parts...)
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
