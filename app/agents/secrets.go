package agents

import (
	"context"

	"linco-tray/bridge/secrets"
)

// Secrets returns what knows the credentials that an agent could repeat.
func (set *Set) Secrets() *secrets.Known {
	// No agent runs before the user's shell has answered, so there is no need to wait for that.
	now, cancel := context.WithCancel(context.Background())
	cancel()
	return secrets.New(func() (environment, own []string) {
		cfg := set.app.Config()
		environment = set.app.Runner.Environ(now)
		for _, a := range cfg.Agents {
			for name, value := range a.Env {
				environment = append(environment, name+"="+value)
			}
		}
		return environment, cfg.Secrets()
	})
}
