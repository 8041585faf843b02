package codex

import (
	"strings"

	"linco-tray/bridge/event"
)

// CallsServer implements agent.Restartable. Only such a step is named "server.tool".
func (*codex) CallsServer(step event.ToolCall) bool { return strings.Contains(step.Name, ".") }
