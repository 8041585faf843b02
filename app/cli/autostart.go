package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"linco-tray/app/config"
	"linco-tray/tray/autostart"
)

func autostartCommand() *cobra.Command {
	var headless bool
	cmd := &cobra.Command{
		Use: "autostart [on|off|status]", Short: "Start at login, or stop doing so", Args: arguments(0, 1),
		ValidArgs: []cobra.Completion{"on", "off", "status"},
		RunE: untimed(func(c call) (err error) {
			switch word := strings.ToLower(strings.Join(c.args, "")); word {
			case "on":
				err = enableAutostart(c.home, headless)
			case "off":
				err = autostart.Disable()
			case "status", "":
			default:
				err = usageError(c.cmd, fmt.Sprintf("%q is not on, off or status.", word))
			}
			switch {
			case err != nil:
			case autostart.Enabled():
				c.say("Start at login is on.")
			default:
				c.say("Start at login is off.")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&headless, "headless", false, "start without a tray")
	return cmd
}

func enableAutostart(home string, headless bool) error {
	exe, err := os.Executable()
	if err != nil {
		return err
	}
	args := config.HomeArgs(home)
	if headless {
		args = append(args, "--headless")
	}
	return autostart.Enable(exe, args...)
}
