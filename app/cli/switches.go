package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"linco-tray/app/choices"
	"linco-tray/app/control"
	"linco-tray/tray"
)

func (c call) flip(change choices.Switches) (now choices.Switches, err error) {
	err = c.viaAppOrFiles(func() (err error) {
		now, err = control.Call[choices.Switches](c.ctx, c.home, choices.SwitchesCall, change)
		return err
	}, func() (err error) {
		now, err = choices.FlipSwitches(c.home, change)
		return err
	})
	return now, err
}

func keepAwakeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "keep-awake [working|connected|never]", Short: "Show or set when this computer is kept from sleeping", Args: arguments(0, 1),
		Long: `Show or set when this computer is kept from sleeping.

  working    while a turn runs, or a request waits for you
  connected  also on mains power while an account is connected
  never      it sleeps as the system is set to`,
		ValidArgs: []cobra.Completion{string(tray.AwakeWorking), string(tray.AwakeConnected), string(tray.AwakeNever)},
		RunE: timed(func(c call) error {
			now, err := c.flip(choices.Switches{KeepAwake: tray.Awake(strings.ToLower(strings.Join(c.args, "")))})
			if err != nil {
				return err
			}
			c.say("Keep awake: %s.", map[tray.Awake]string{
				tray.AwakeWorking:   "while a turn runs",
				tray.AwakeConnected: "while a turn runs, and on mains power while connected",
				tray.AwakeNever:     "never",
			}[now.KeepAwake])
			if now.Problem != "" && now.KeepAwake != tray.AwakeNever {
				c.say("%s", now.Problem)
			}
			return nil
		}),
	}
}

func notifyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "notify [on|off]", Short: "Show or set whether a finished turn raises a notification", Args: arguments(0, 1),
		ValidArgs: []cobra.Completion{"on", "off"},
		RunE: timed(func(c call) error {
			var change choices.Switches
			switch word := strings.ToLower(strings.Join(c.args, "")); word {
			case "on", "off":
				change.TurnNotices = new(word == "on")
			case "status", "":
			default:
				return usageError(c.cmd, fmt.Sprintf("%q is not on or off.", word))
			}
			now, err := c.flip(change)
			if err == nil {
				c.say("Notify when a turn finishes is %s.", map[bool]string{true: "on", false: "off"}[*now.TurnNotices])
			}
			return err
		}),
	}
}
