package claude

import (
	"strings"

	"linco-tray/bridge/event"
)

// CallsServer implements agent.Restartable.
func (*claude) CallsServer(step event.ToolCall) bool { return strings.HasPrefix(step.Name, "mcp__") }
