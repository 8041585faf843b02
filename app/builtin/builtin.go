// Package builtin lists the agents that need no command in the settings.
package builtin

import (
	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/acp"
	"linco-tray/bridge/agent/claude"
	"linco-tray/bridge/agent/codex"
	"linco-tray/bridge/agent/demo"
	"linco-tray/bridge/agent/hermes"
	"linco-tray/bridge/agent/openclaw"
	"linco-tray/bridge/agent/pi"
)

// Constructor makes an agent. It does no I/O.
type Constructor func(agent.Config, agent.System) agent.Agent

var agents = []struct {
	name string
	make Constructor
}{
	{"claude", claude.New},
	{"codex", codex.New},
	{"hermes", hermes.New},
	{"openclaw", openclaw.New},
	{"pi", pi.New},
	{"opencode", acp.New},
	{"gemini", acp.New},
	{"hermes-acp", acp.New},
	{"demo", demo.New},
}

// Names lists them, in the order in which people are shown them.
func Names() (names []string) {
	for _, a := range agents {
		names = append(names, a.name)
	}
	return names
}

// For returns an agent's constructor. Any other name is that of a command in the settings, which speaks ACP.
func For(name string) Constructor {
	for _, a := range agents {
		if a.name == name {
			return a.make
		}
	}
	return acp.New
}
