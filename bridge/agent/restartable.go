package agent

import "linco-tray/bridge/event"

// Restartable is an Agent whose session leaves no conversation behind until its first prompt, and can be replaced
// by a new one between turns. The chat starts it ahead of a prompt, and lets it go soon.
type Restartable interface {
	// CallsServer reports whether a step calls an MCP server, whose state would end with the session.
	CallsServer(step event.ToolCall) bool
}
