// Package agents makes the agents that the settings name.
package agents

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"

	"linco-tray/app/builtin"
	"linco-tray/app/config"
	"linco-tray/app/feature"
	"linco-tray/bridge/agent"
	"linco-tray/bridge/chat"
)

// All makes every agent in the settings that is not switched off. It does no I/O.
func All(cfg *config.Config, runner agent.Runner) map[string]agent.Agent {
	home, _ := os.UserHomeDir()
	agents := map[string]agent.Agent{}
	for name, settings := range cfg.Agents {
		if !settings.Off {
			agents[name] = builtin.For(name)(settings.Config, agent.System{
				Runner: runner, Home: home, Own: slices.Compact([]string{cfg.Home, cfg.DataDir}),
				Dir: filepath.Join(cfg.DataDir, name, "adapter"),
			})
		}
	}
	return agents
}

// Set is the running app's agents. It is safe for concurrent use.
type Set struct {
	app   *feature.App
	built atomic.Pointer[map[string]builtAgent]
}

// New returns a set that is empty until Setups is called.
func New(app *feature.App) *Set { return &Set{app: app} }

type builtAgent struct {
	agent.Agent
	from agent.Config
}

// Setups returns the agents for the hub. One whose settings are unchanged stays the same agent, so its chats keep running.
func (set *Set) Setups(cfg *config.Config) map[string]chat.Setup {
	built, setups := map[string]builtAgent{}, map[string]chat.Setup{}
	before := *cmp.Or(set.built.Load(), new(map[string]builtAgent))
	for name, fresh := range All(cfg, set.app.Runner) {
		s := cfg.Agents[name]
		built[name] = builtAgent{fresh, s.Config}
		if old, ok := before[name]; ok && reflect.DeepEqual(old.from, s.Config) {
			built[name] = old
		}
		setups[name] = chat.Setup{
			Agent: built[name].Agent, Model: s.Model, Effort: s.Effort,
			Instructions: s.Instructions, CompactTimeout: s.CompactionTimeout,
		}
	}
	set.built.Store(&built)
	return setups
}

// Installed lists the agents whose programs are on this computer: the preferred one first, the demo last.
// It takes no lock, because a reload may be waiting for the channel that asks.
func (set *Set) Installed() []agent.Agent {
	built, preferred := *set.built.Load(), set.app.Config().Page.Agent
	rank := func(name string) int {
		switch name {
		case preferred:
			return 0
		case "demo":
			return 2
		default:
			return 1
		}
	}
	var installed []agent.Agent
	for _, name := range slices.SortedFunc(maps.Keys(built), func(x, y string) int { return cmp.Or(rank(x)-rank(y), cmp.Compare(x, y)) }) {
		if program := built[name].Info().Program; program != "" {
			if _, err := set.app.Runner.LookPath(set.app.Ctx, program); err != nil {
				continue
			}
		}
		installed = append(installed, built[name].Agent)
	}
	return installed
}
