package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"linco-tray/app/control"
	"linco-tray/app/update"
)

// restartGap is the longest that no instance holds the home while an update restarts the app.
const restartGap = 90 * time.Second

func updateCommand() *cobra.Command {
	var force, asJSON bool
	var limit int
	cmd := &cobra.Command{
		Use: "update [check|list|status|latest|VERSION]", Short: "Check for a newer version, or install one",
		Args: arguments(0, 2), ValidArgs: []cobra.Completion{"check", "list", "status", "latest"},
		RunE: untimed(func(c call) error {
			r, err := update.Parse(fmt.Sprint(strings.Join(c.args, " "), " --limit=", limit))
			if err != nil {
				return err
			}
			r.Force = force
			if asJSON && r.Action == update.Install {
				return usageError(c.cmd, "--json goes with check, list and status.")
			}
			answer, err := runUpdate(c, r)
			if err != nil {
				return err
			}
			if asJSON {
				return c.sayJSON(answer.Data)
			}
			for line := range strings.SplitSeq(answer.Text, "\n\n") {
				c.say("%s", line)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "install even the version that is installed")
	cmd.Flags().IntVar(&limit, "limit", 20, "how many versions to list")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func runUpdate(c call, r update.Request) (answer update.Answer, err error) {
	u := update.For(c.settingsOrDefaults()) // another version may be the cure
	if _, err = c.status(); errors.Is(err, control.ErrNotRunning) {
		return updateStopped(c, u, r)
	}
	answer, err = control.Call[update.Answer](c.ctx, c.home, "update", r)
	if err != nil || r.Action != update.Install || answer.Install.Needless {
		return answer, err
	}
	c.say("%s", answer.Text)
	return outcome(c, u)
}

// outcome waits until the app has restarted and said how the update ended.
func outcome(c call, u update.Updater) (update.Answer, error) {
	for seen := time.Now(); time.Since(seen) < restartGap; {
		if s, _ := u.Status(); s.Told && s.State == update.Failed {
			return update.Answer{}, errors.New(s.String())
		} else if s.Told {
			return update.Answer{Text: s.String()}, nil
		}
		if control.Locked(c.home) {
			seen = time.Now()
		} else if s, _ := u.Status(); s.State == update.Failed && time.Since(seen) > stopPatience {
			break
		}
		select {
		case <-c.ctx.Done():
			return update.Answer{}, errors.New("The update goes on. See `linco-tray update status`.")
		case <-time.After(100 * time.Millisecond):
		}
	}
	return update.Answer{}, errors.New("linco-tray stopped during the update. Start it again, then see `linco-tray update status`.")
}

func updateStopped(c call, u update.Updater, r update.Request) (update.Answer, error) {
	if r.Action != update.Install {
		return u.Look(c.ctx, r, "linco-tray update")
	}
	up, err := u.Choose(c.ctx, r)
	if err != nil {
		return update.Answer{}, err
	}
	if !up.Needless() {
		c.say("Downloading %s.", up.Target)
		if err = up.Fetch(c.ctx); err == nil {
			err = up.Replace(c.ctx)
		}
	}
	return up.Answer(), err
}
