package cli

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"linco-tray/app/audit"
	"linco-tray/app/config"
	"linco-tray/app/trust"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/policy"
)

func allowedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "allowed", Short: "List the hosts, folders and tools that each project may use in auto mode", Args: arguments(0, 0),
		RunE: timed(listAllowed),
	}
	project := cmd.PersistentFlags().String("project", ".", "the project's `folder`")
	change := func(use, short, done string, do func(p *policy.Policy, project, name string, by approval.Origin) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: arguments(1, 1), RunE: timed(func(c call) error {
			p, err := c.policy()
			if err != nil {
				return err
			}
			dir, err := trust.Resolve(*project)
			if err != nil && c.cmd.Name() == "remove" {
				dir, err = filepath.Abs(*project) // it may be gone
			}
			if err == nil {
				err = do(p, dir, c.args[0], approval.Origin{Local: true, Via: "cli"})
			}
			if err == nil {
				c.say(done, c.args[0], dir)
			}
			return err
		})}
	}
	cmd.AddCommand(
		change("host NAME", "Let the project's commands connect to a host", "%s can now be reached from %s.", (*policy.Policy).AllowHost),
		change("folder PATH", "Let the project's agents write in another folder", "%s is now writable from %s.", allowFolder),
		change("remove NAME|PATH", "Withdraw a host, a folder or a tool", "%s is no longer allowed for %s.", (*policy.Policy).Withdraw),
	)
	return cmd
}

func allowFolder(p *policy.Policy, project, folder string, by approval.Origin) error {
	folder, err := filepath.Abs(folder)
	if err == nil {
		err = p.AllowFolder(project, folder, by)
	}
	return err
}

// policy works on the saved file, which a running app reads again at each use.
func (c call) policy() (*policy.Policy, error) {
	cfg, err := config.Load(c.home)
	if err != nil {
		return nil, err
	}
	record := func(r approval.Record) {
		if err := audit.Append(cfg.DataDir, r); err != nil {
			c.cmd.PrintErrf("The change is made, but could not be recorded in the audit: %v\n", err)
		}
	}
	user, err := os.UserHomeDir()
	return &policy.Policy{UserHome: user, Own: []string{cfg.DataDir, c.home}, Audit: record}, err
}

func listAllowed(c call) error {
	p, err := c.policy()
	if err != nil {
		return err
	}
	all, err := p.AllGrants()
	if err == nil && len(all) == 0 {
		c.cmd.PrintErrln("No host or folder is allowed. Add one with `linco-tray allowed host NAME` or `linco-tray allowed folder PATH`.")
	}
	for _, project := range slices.Sorted(maps.Keys(all)) {
		c.sayList(project, all[project].Names())
	}
	return err
}
