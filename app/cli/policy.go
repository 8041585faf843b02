package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"linco-tray/app/choices"
	"linco-tray/app/control"
	"linco-tray/app/trust"
	"linco-tray/bridge/approval"
)

// viaAppOrFiles makes a change through the running app, so that it applies at once, or else in the home's files.
func (c call) viaAppOrFiles(running, stopped func() error) error {
	_, err := c.status()
	switch {
	case errors.Is(err, control.ErrNotRunning):
		return stopped()
	case err != nil:
		return err
	}
	return running()
}

func modeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "mode [manual|auto|yolo]", Short: "Print the approval mode, or set it for every chat", Args: arguments(0, 1),
		Long: `Print the approval mode, or set it for every chat.

  manual  every request waits for you
  auto    commands run in a sandbox, and only what would leave it waits
  yolo    agents do anything without asking`,
		ValidArgs: []cobra.Completion{string(approval.Manual), string(approval.Auto), string(approval.Yolo)},
		RunE: timed(func(c call) error {
			if len(c.args) == 0 {
				return sayMode(c)
			}
			mode, err := approval.ParseMode(c.args[0])
			if err == nil {
				err = c.viaAppOrFiles(func() error { return c.app.SetMode(c.ctx, mode) }, func() error { return choices.SaveMode(c.home, mode) })
			}
			if err == nil {
				c.say("The approval mode is now %s, for every chat.", mode)
			}
			return err
		}),
	}
}

func sayMode(c call) error {
	st, err := c.status()
	if errors.Is(err, control.ErrNotRunning) {
		st.Mode, err = choices.SavedMode(c.home), nil
	}
	if err == nil {
		c.say("%s", st.Mode)
	}
	return err
}

func trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use: "trust [DIR...]", Short: "Let a project's own hooks, servers and settings run, or list the folders that may",
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: timed(func(c call) error {
			store, err := trust.Open(c.home)
			switch {
			case err != nil:
				return err
			case revoke:
				return revokeTrust(c, store)
			case len(c.args) > 0:
				return grantTrust(c, store)
			}
			folders := store.List()
			if len(folders) == 0 {
				c.cmd.PrintErrln("No folder is trusted. Trust one with `linco-tray trust DIR`.")
			}
			for _, folder := range folders {
				c.say("%s", folder)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "end the trust in these folders and all below them")
	return cmd
}

func grantTrust(c call, store *trust.Store) (err error) {
	dirs := make([]string, len(c.args))
	for i, dir := range c.args {
		if dirs[i], err = trust.Resolve(dir); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("There is no folder %s. Name a project's folder.", dir)
		} else if err != nil {
			return err
		}
	}
	if err := c.viaAppOrFiles(func() error { return c.app.Trust(c.ctx, dirs...) }, func() error { return store.Grant(dirs...) }); err != nil {
		return err
	}
	c.sayList("Trusted, with everything below:", dirs)
	return nil
}

// revokeTrust goes on after a failure, so that one mistyped name leaves no other folder trusted.
func revokeTrust(c call, store *trust.Store) error {
	if len(c.args) == 0 {
		return usageError(c.cmd, "Name the folder to revoke.")
	}
	var failures []error
	for _, arg := range c.args {
		dir, err := trust.Resolve(arg)
		if err != nil {
			dir, err = filepath.Abs(arg) // it may be gone
		}
		if err == nil {
			err = c.viaAppOrFiles(func() error { return c.app.Revoke(c.ctx, dir) }, func() error { return store.Revoke(dir) })
		}
		if err == nil {
			c.say("%s is no longer trusted.", dir)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
