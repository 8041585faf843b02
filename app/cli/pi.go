package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"linco-tray/app/config"
	"linco-tray/app/languages"
	"linco-tray/app/pi"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/policy"
)

func piCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pi", Short: "Give Pi in a terminal the language servers", Args: arguments(0, 0), RunE: withExtension(piStatus)}
	add := func(use, short string, run func(*cobra.Command, []string) error) {
		cmd.AddCommand(&cobra.Command{Use: use, Short: short, Hidden: short == "", Args: arguments(0, 0), RunE: run})
	}
	add("install", "Install the extension, or bring it up to date", withExtension(func(c call, e pi.Extension) error {
		if err := e.Install(); err != nil {
			return err
		}
		c.say("Installed %s. A running Pi loads it with /reload.", e.Path())
		sayMigration(c, e)
		return nil
	}))
	add("remove", "Delete the extension", withExtension(func(c call, e pi.Extension) error {
		err := e.Remove()
		if err == nil {
			c.say("The extension is not installed now. A running Pi drops it with /reload.")
		}
		return err
	}))
	add("status", "Say whether the extension is installed and up to date", cmd.RunE)
	add("serve", "", untimed(func(c call) error {
		workspace, err := realFolder(".")
		if err != nil {
			return err
		}
		link := languages.NewLink(c.home, workspace, "", os.Stderr)
		defer link.Close()
		return pi.Serve(c.ctx, os.Stdin, os.Stdout, link)
	}))
	return cmd
}

func withExtension(run func(call, pi.Extension) error) func(*cobra.Command, []string) error {
	return untimed(func(c call) error {
		program, err := os.Executable()
		if err != nil {
			return err
		}
		e, err := pi.Find(append([]string{program, "pi", "serve"}, config.HomeArgs(c.home)...)...)
		if err != nil {
			return err
		}
		return run(c, e)
	})
}

func piStatus(c call, e pi.Extension) error {
	switch state, err := e.State(); {
	case err != nil:
		return err
	case state == pi.Absent:
		c.say("The extension is not installed. Install it with `linco-tray pi install`.")
		return errSaid
	case state == pi.Outdated:
		c.say("%s is for another version or copy of linco-tray. Update it with `linco-tray pi install`.", e.Path())
		return errSaid
	}
	c.say("%s is installed and up to date.", e.Path())
	sayMigration(c, e)
	return nil
}

// sayMigration only advises: those settings can name programs to run, so a person should read them first.
func sayMigration(c call, e pi.Extension) {
	loaded, settings := e.Predecessor()
	if loaded {
		c.say("Pi also loads pi-lsp-manager, whose tools have the same names. Find it with `pi list`, and take it out with `pi remove`.")
	}
	if ours := filepath.Join(c.home, policy.GlobalFile); settings != "" && !disk.Exists(ours) {
		c.say("To keep pi-lsp-manager's settings, copy %s to %s.", settings, ours)
	}
}
