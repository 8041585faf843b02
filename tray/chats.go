package tray

import (
	"cmp"
	"fmt"
	"slices"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/status"
	"linco-tray/tray/internal/plain"
)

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
		items = append(items, item{key: "chat " + chat.ID, label: chatLabel(chat), anywhere: true, items: chatActions(b, chat)})
	}
	return append(items, moreItem(len(chats)-len(listed), "linco-tray status")...)
}

// chatActions is one chat's submenu.
func chatActions(b Backend, chat status.Chat) []item {
	stop, resume := item{label: "Stop"}, item{label: "Continue in terminal"}
	if chat.Busy() {
		stop.click = func() error { return b.StopChat(chat.ID) }
	} else { // two agents must not write to one conversation
		resume.click = func() error { return b.ContinueInTerminal(chat.ID) }
	}
	items := []item{stop}
	if chat.Resumable {
		items = append(items, resume)
	}
	if chat.Project != "" {
		items = append(items,
			item{label: "Changes…", click: func() error { return b.OpenChanges(chat.ID) }},
			item{label: "Open folder", click: func() error { return b.OpenFolder(chat.Project) }})
	}
	items = append(items, modeItems(b, chat.ID, chat.Mode)...)
	if chat.Unasked != "" {
		items = append(items, paragraph("In every mode, its agent "+chat.Unasked+" without asking.")...)
	}
	if chat.NoSandbox != "" {
		items = append(items, paragraph(chat.NoSandbox)...)
	}
	return keyedByLabel(items)
}

func chatLabel(chat status.Chat) string {
	parts := []string{plain.Line(chat.Title, 28), folderName(chat.Project), plain.Line(chat.Address.Agent, 12), chat.ModeName()}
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
