package cli

import (
	"github.com/spf13/cobra"

	"linco-tray/app/agents"
	"linco-tray/app/doctor"
	"linco-tray/app/hooks"
	"linco-tray/tray"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check the settings, agents, links and desktop, and say how to fix each", Args: arguments(0, 0),
		RunE: untimed(func(c call) error {
			checks := doctor.Run(c.ctx, doctor.Subject{
				Home: c.home, Desktop: tray.Diagnose, Hooks: hooks.Agents(),
				Agents: agents.All,
			})
			var err error
			for _, check := range append(checks, lspChecks(c.home)...) {
				c.say("%-4s  %s: %s", check.Result, check.Name, check.Detail)
				if check.Fix != "" {
					c.say("      %s", check.Fix)
				}
				if check.Result == doctor.Failed {
					err = errSaid
				}
			}
			return err
		}),
	}
}
