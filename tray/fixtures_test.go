package tray

import (
	"fmt"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
	"linco-tray/bridge/status"
)

func connected() State {
	return State{Snapshot: status.Snapshot{Mode: approval.Manual, Links: []status.Link{{ID: "work", Label: "work", State: channel.Connected}}}}
}

func bash(id, command string) approval.Request {
	return approval.Request{ID: id, Kind: approval.Permission, Chat: "one", Project: "/src/shop", Tool: "Bash", Command: command}
}

func edit(id string, lines int) approval.Request {
	r := bash(id, "")
	r.Tool, r.Paths = "Edit", []string{"/src/shop/cart.go"}
	r.Diff = "--- a/cart.go\n+++ b/cart.go\n@@ -1,2 +1,41 @@\n package shop\n-const tax = 0.19\n" + strings.Repeat("+const tax = 0.21\n", lines)
	return r
}

func question(id string, options ...string) approval.Request {
	q := approval.Question{Text: "Which database?"}
	for _, label := range options {
		q.Options = append(q.Options, approval.Option{Label: label})
	}
	return approval.Request{ID: id, Kind: approval.Questions, Chat: "one", Project: "/src/shop", Questions: []approval.Question{q}}
}

func chat(id string, state status.ChatState) status.Chat {
	return status.Chat{ID: id, Title: "Fix test " + id, Project: "/src/shop", Address: channel.Address{Agent: "claude"}, Mode: approval.Manual, State: state}
}

func crowded(requests, chats int) State {
	s := connected()
	for i := range requests {
		s.Requests = append(s.Requests, bash(fmt.Sprint("R", i), fmt.Sprintf("make part%03d", i)))
	}
	for i := range chats {
		s.Chats = append(s.Chats, chat(fmt.Sprint(i), status.Idle))
	}
	return s
}
