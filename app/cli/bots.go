package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"linco-tray/app/accounts"
	"linco-tray/app/accounts/apps"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/bridge/channel/messenger"
)

// chatApp has the commands that every chat app gets under its name.
type chatApp struct{ messenger.Kind }

func botCommands() (commands []*cobra.Command) {
	for _, kind := range apps.All {
		commands = append(commands, chatApp{kind}.command())
	}
	return commands
}

func (k chatApp) command() *cobra.Command {
	cmd := &cobra.Command{Use: k.Name, Short: "Add a " + k.Label + " bot, and say who may use it", Args: arguments(0, 0), RunE: untimed(k.list)}
	var agent, bot string
	var revoke bool
	add := &cobra.Command{
		Use: "add", Short: "Check a bot's login, save it and pair your account", Args: arguments(0, 0),
		RunE: untimed(func(c call) error { return k.add(c, strings.ToLower(strings.TrimSpace(agent))) }),
	}
	for _, field := range k.Asked() {
		if usage := field.Label; field.Flag != "" {
			if field.Variable != "" {
				usage += " (default $" + field.Variable + ", or else read from standard input)"
			}
			add.Flags().String(field.Flag, "", strings.ToLower(usage[:1])+usage[1:])
		}
	}
	agentFlag(add, &agent, "the agent that chats start with (default "+config.DefaultAgent+")")
	unpair := &cobra.Command{
		Use: "unpair USER_ID", Short: "Stop hearing and answering a " + k.Label + " account", Args: arguments(1, 1),
		RunE: timed(func(c call) error { return k.unpair(c, bot) }),
	}
	unpair.Flags().StringVar(&bot, "bot", "", "only for this bot")
	allow := &cobra.Command{
		Use: "allow-group ID", Short: "Let the bot answer in a group that unpaired people can read", Args: arguments(1, 1),
		RunE: timed(func(c call) error { return k.allowGroup(c, bot, !revoke) }),
	}
	allow.Flags().StringVar(&bot, "bot", "", "the bot, if there are several")
	allow.Flags().BoolVar(&revoke, "revoke", false, "stop allowing it")
	cmd.AddCommand(add, &cobra.Command{
		Use: "pair [BOT]", Short: "Pair one more " + k.Label + " account", Args: arguments(0, 1),
		RunE: untimed(func(c call) error {
			cfg, bot, err := k.find(c, strings.Join(c.args, ""))
			if err != nil {
				return err
			}
			return pairUser(c, cfg, bot, inputLines(c))
		}),
	}, &cobra.Command{
		Use: "list", Short: "List the bots and who is paired with each", Args: arguments(0, 0), RunE: untimed(k.list),
	}, unpair, allow)
	return cmd
}

func (k chatApp) none() string {
	return fmt.Sprintf("No %s bot is in use. Add one with `linco-tray %s add`.", k.Label, k.Name)
}

// bots lists those in use, or the one with this name.
func (k chatApp) bots(cfg *config.Config, name string) (bots []config.Account) {
	for _, bot := range cfg.Accounts {
		if bot.Channel == k.Name && (name == "" || strings.EqualFold(name, bot.Name) || strings.EqualFold(name, k.Mention(bot.Name))) {
			bots = append(bots, bot)
		}
	}
	return bots
}

// find returns the bot of this name or, with none, the only one.
func (k chatApp) find(c call, name string) (cfg *config.Config, bot config.Account, err error) {
	if cfg, err = config.Load(c.home); err != nil {
		return nil, bot, err
	}
	switch bots := k.bots(cfg, name); {
	case len(bots) == 1:
		return cfg, bots[0], nil
	case len(bots) > 1:
		return nil, bot, fmt.Errorf("There are several bots. Name one from `linco-tray %s list`.", k.Name)
	case name != "":
		return nil, bot, fmt.Errorf("No such bot is in use. Add one with `linco-tray %s add`, or see `linco-tray %[1]s list`.", k.Name)
	}
	c.sayWarnings(cfg)
	return nil, bot, errors.New(k.none())
}

// askLogin takes each field from its flag or its variable, and asks for those that are needed and missing.
func (k chatApp) askLogin(c call, input <-chan string) (messenger.Login, error) {
	login, help := messenger.Login{}, k.Help
	for _, field := range k.Asked() {
		value, _ := c.cmd.Flags().GetString(field.Flag) // a field without a flag has no value there
		if value = cmp.Or(value, os.Getenv(field.Variable)); value == "-" || value == "" && !field.Optional {
			for line := range strings.Lines(help) {
				c.say("%s", strings.TrimSpace(line))
			}
			help = ""
			c.say("%s:", field.Label)
			select {
			case value = <-input:
			case <-c.ctx.Done():
				return nil, errSaid
			}
		}
		login[field.Key] = strings.TrimSpace(value)
	}
	return login, nil
}

func (k chatApp) add(c call, agent string) error {
	cfg, err := config.Load(c.home)
	if errors.Is(err, config.ErrEmpty) {
		cfg = config.Defaults(c.home)
	} else if err != nil {
		return err
	}
	if agent != "" {
		if err := checkInstalled(c, cfg, agent); err != nil {
			return err
		}
	}
	input := inputLines(c)
	login, err := k.askLogin(c, input)
	if err != nil {
		return err
	}
	// A bot that is saved keeps its agent, and AddBot explains a login that cannot be read.
	_, _, unreadable := k.Read(login)
	if _, saved := config.SavedBot(c.home, k.Kind, login); agent == "" && unreadable == nil && !saved {
		if err := checkInstalled(c, cfg, config.DefaultAgent); err != nil {
			return err
		}
	}
	bot, err := accounts.AddBot(c.ctx, c.home, k.Kind, login, agent)
	if err != nil {
		return err
	}
	c.say("The token works. Saved the bot %s, for %s, in %s.", k.Mention(bot.Name), bot.Agent, cfg.File())
	if cfg, err = config.Load(c.home); err != nil {
		return err
	}
	if len(cfg.Paired[bot.ID()]) > 0 {
		c.say("Those who were paired still are. `linco-tray %s pair` adds another.", k.Name)
		return nil
	}
	return pairUser(c, cfg, bot, input)
}

func (k chatApp) list(c call) error {
	cfg, err := config.Load(c.home)
	if err != nil {
		return err
	}
	bots := k.bots(cfg, "")
	if len(bots) == 0 {
		c.say("%s", k.none())
	}
	for _, bot := range bots {
		c.say("%s, for %s", k.Mention(bot.Name), bot.Agent)
		for _, p := range cfg.Paired[bot.ID()] {
			c.say("  %s  %s", p.ID, p.Name)
		}
		for _, group := range cfg.Groups[bot.ID()] {
			c.say("  %s  (an allowed group)", group)
		}
	}
	c.sayWarnings(cfg)
	return nil
}

func (k chatApp) unpair(c call, bot string) error {
	id := strings.TrimSpace(c.args[0])
	if !k.ValidUser(id) {
		return usageError(c.cmd, "Give the user's id, from `linco-tray "+k.Name+" list`.")
	}
	if _, named, err := k.find(c, bot); bot != "" && err == nil {
		bot = named.Name
	}
	bots, err := config.Unpair(c.home, k.Name, bot, id)
	if err == nil {
		err = putInForce(c)
	}
	if err != nil {
		return err
	}
	for i, name := range bots {
		bots[i] = k.Mention(name)
	}
	c.say("The user %s is no longer paired with %s.", id, strings.Join(bots, ", "))
	return nil
}

func (k chatApp) allowGroup(c call, name string, allow bool) error {
	group := strings.TrimSpace(c.args[0])
	_, bot, err := k.find(c, name)
	if err == nil {
		err = config.AllowGroup(c.home, bot, group, allow)
	}
	if err == nil {
		err = putInForce(c)
	}
	if err == nil && allow {
		c.say("%s now answers paired people in %s. Everyone there can read the answers, commands and diffs.", k.Mention(bot.Name), group)
	} else if err == nil {
		c.say("%s now answers in %s only while all who can read it are paired.", k.Mention(bot.Name), group)
	}
	return err
}

// putInForce tells a running app of a saved change, which is true only once that knows.
func putInForce(c call) error {
	if err := c.app.Reload(c.ctx); err != nil && !errors.Is(err, control.ErrNotRunning) {
		return fmt.Errorf("The change is saved, but not yet in force: %w", err)
	}
	return nil
}
