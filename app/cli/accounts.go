package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"linco-tray/app/agents"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/proc"
)

func initCommand() *cobra.Command {
	var n config.NewAccount
	cmd := &cobra.Command{
		Use: "init --token APP_ID:APP_SECRET", Short: "Save a Linco account", Args: arguments(0, 0),
		RunE: untimed(func(c call) error { return addAccount(c, n) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&n.Token, "token", "", "the account's token, or - to read it from standard input (default $LINCO_TOKEN)")
	flags.StringVar(&n.AppID, "app-id", "", "the token's first half")
	flags.StringVar(&n.AppSecret, "app-secret", "", "the token's second half")
	flags.StringVar(&n.Channel, "channel", config.DefaultChannel, "linco, linco-demo, or a name of your own with --ws-url")
	flags.StringVar(&n.Name, "account", config.DefaultAccount, "a name for the account")
	flags.StringVar(&n.URL, "ws-url", "", "the server's address, if not the channel's usual one")
	flags.BoolVar(&n.AllowInsecure, "allow-insecure-ws", false, "allow an unencrypted ws:// address")
	flags.BoolVar(&n.Force, "force", false, "replace the account's token")
	agentFlag(cmd, &n.Agent, "the agent that answers (default "+config.DefaultAgent+")")
	acceptUnknownFlags(cmd)
	return cmd
}

func agentFlag(cmd *cobra.Command, agent *string, usage string) {
	cmd.Flags().StringVar(agent, "agent", "", usage)
	_ = cmd.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(config.BuiltinAgents(), cobra.ShellCompDirectiveNoFileComp))
}

func addAccount(c call, n config.NewAccount) error {
	if n.Token = cmp.Or(n.Token, os.Getenv("LINCO_TOKEN")); n.Token == "-" {
		select {
		case n.Token = <-inputLines(c):
		case <-c.ctx.Done():
			return errSaid
		}
	}
	cfg, err := config.Load(c.home)
	if errors.Is(err, config.ErrEmpty) {
		cfg = config.Defaults(c.home)
	} else if err != nil {
		return err
	}
	if err := checkInstalled(c, cfg, cmp.Or(strings.ToLower(strings.TrimSpace(n.Agent)), config.DefaultAgent)); err != nil {
		return err
	}
	account, err := config.AddAccount(c.home, n)
	if err != nil {
		return err
	}
	c.say("Saved the account %s in %s.", account.ID(), cfg.File())
	if cfg, err = config.Load(c.home); err != nil {
		return err
	}
	c.sayWarnings(cfg)
	if control.Locked(c.home) {
		c.say("linco-tray is running and will connect it. See `linco-tray status`.")
	} else {
		c.say("Next, run `linco-tray start --daemon`. `linco-tray doctor` checks the set-up.")
	}
	return nil
}

func checkInstalled(c call, cfg *config.Config, name string) error {
	settings, known := cfg.Agents[name]
	switch {
	case !known:
		return fmt.Errorf("There is no agent %q. Use one of %s, or first set agents.%[1]s.command in %[3]s.",
			name, strings.Join(config.BuiltinAgents(), ", "), cfg.File())
	case settings.Off:
		return fmt.Errorf("The agent %s is switched off. Remove \"enabled\": false from agents.%[1]s in %s.", name, cfg.File())
	case name == "hermes":
		return nil // its gateway may run elsewhere
	}
	runner := proc.New(proc.Options{Hide: cfg.Secrets()})
	defer runner.Close()
	agents := agents.All(cfg, runner)
	missing := func(name string) bool {
		_, err := runner.LookPath(c.ctx, agents[name].Info().Program)
		return err != nil
	}
	info := agents[name].Info()
	if info.Program == "" || !missing(name) {
		return nil
	}
	instead := "Or choose another agent with --agent."
	if found := slices.DeleteFunc(slices.Sorted(maps.Keys(agents)), missing); len(found) > 0 {
		instead = "Or choose one that is installed: --agent " + strings.Join(found, ", --agent ") + "."
	}
	if _, err := agents[name].Check(c.ctx); errors.Is(err, exec.ErrNotFound) { // it says how to install the agent
		return fmt.Errorf("%w %s", err, instead)
	}
	return fmt.Errorf("%s is not installed: %s was not found. Install it, or set agents.%s.bin in %s. %s", info.Label, info.Program, name, cfg.File(), instead)
}

func removeAccountCommand() *cobra.Command {
	var channel, agent, name string
	cmd := &cobra.Command{
		Use: "remove-account [NAME]", Aliases: []string{"delete-account"}, Short: "Delete an account; its chats stay on disk", Args: arguments(0, 1),
		RunE: untimed(func(c call) error {
			if len(c.args) > 0 {
				if c.cmd.Flags().Changed("account") {
					return usageError(c.cmd, "Name the account once.")
				}
				name = c.args[0]
			}
			if strings.TrimSpace(name) == "" { // a script's unset variable must not mean the default account
				return usageError(c.cmd, "The account's name is empty.")
			}
			removed, err := config.RemoveAccount(c.home, channel, agent, name)
			if err == nil {
				c.say("Removed the account %s.", removed.ID())
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&name, "account", config.DefaultAccount, "the account's name")
	cmd.Flags().StringVar(&channel, "channel", "", "its channel, if not the default one")
	agentFlag(cmd, &agent, "its agent, if several have an account of that name")
	return cmd
}

func wsPrefixCommand() *cobra.Command {
	var channel, agent string
	var reset bool
	cmd := &cobra.Command{
		Use: "ws-prefix HOST|URL|--clear", Short: "Point a channel's accounts at another server", Args: arguments(0, 1),
		RunE: untimed(func(c call) error {
			prefix := strings.Join(c.args, "")
			if reset == (prefix != "") {
				return usageError(c.cmd, "Give either an address or --clear.")
			}
			changed, err := config.SetURLPrefix(c.home, channel, agent, prefix)
			if err != nil {
				return err
			}
			if len(changed) == 0 {
				c.say("Nothing needed changing.")
			}
			for _, account := range changed {
				c.say("%s: %s", account.ID(), cmp.Or(account.Linco.URL, "the default address"))
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&reset, "clear", false, "go back to the default address")
	cmd.Flags().StringVar(&channel, "channel", "", "the channel, if not the default one")
	agentFlag(cmd, &agent, "change only this agent's accounts")
	return cmd
}
