package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"linco-tray/app/accounts/apps"
	"linco-tray/app/choices"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/hooks"
	"linco-tray/bridge/render"
)

func hooksCommand() *cobra.Command {
	sub := func(verb, short string, run func(call, []hooks.Agent) error) *cobra.Command {
		return &cobra.Command{
			Use: verb + " [claude|codex]...", Short: short, ValidArgs: []cobra.Completion{"claude", "codex"},
			RunE: timed(func(c call) error {
				agents, err := namedAgents(c)
				if err != nil {
					return err
				}
				return run(c, agents)
			}),
		}
	}
	var chosen hooks.Options
	install := sub("install", "Add the hook to each agent's settings, or bring it up to date", func(c call, agents []hooks.Agent) error {
		return installHooks(c, agents, chosen)
	})
	chosen.Flags(install.Flags())
	status := sub("status", "Say which hooks are installed; exits 1 if one cannot work", sayHooks)
	cmd := &cobra.Command{
		Use: "hooks [install|remove|status]", Short: "Answer Claude Code and Codex from here when you start them in a terminal",
		Args: arguments(0, 0), RunE: status.RunE,
	}
	cmd.AddCommand(install, sub("remove", "Take the hook out again", removeHooks), status)
	return cmd
}

// namedAgents returns those among the arguments, or else all.
func namedAgents(c call) ([]hooks.Agent, error) {
	all := hooks.Agents()
	if len(c.args) == 0 {
		return all, nil
	}
	var named []hooks.Agent
	for _, name := range c.args {
		i := slices.IndexFunc(all, func(a hooks.Agent) bool { return strings.EqualFold(a.Name, name) })
		if i < 0 {
			return nil, usageError(c.cmd, fmt.Sprintf("There are hooks for claude and codex, and none for %q.", render.Shorten(name, 20)))
		}
		named = append(named, all[i])
	}
	return named, nil
}

func installHooks(c call, agents []hooks.Agent, chosen hooks.Options) error {
	if len(c.args) == 0 {
		agents = slices.DeleteFunc(agents, func(a hooks.Agent) bool {
			_, err := os.Stat(a.Dir())
			return errors.Is(err, os.ErrNotExist)
		})
	}
	if len(agents) == 0 {
		return errors.New("Neither Claude Code nor Codex has a settings folder yet. Start one once, or name it: `linco-tray hooks install claude`.")
	}
	if chosen.Wait < hooks.MinWait || chosen.Wait > hooks.MaxWait {
		return usageError(c.cmd, "--wait must be from 1s to 10m.")
	}
	program, err := hooks.Program()
	if err != nil {
		return err
	}
	if chosen.Chat, err = pairedChat(c, chosen.Chat); err != nil {
		return err
	}
	var failures []error
	for _, a := range agents {
		command := hooks.Command{Program: program, Options: chosen}
		if config.HomeArgs(c.home) != nil {
			command.Home = c.home
		}
		if old, _ := a.Status(c.home); old.Installed { // Install reports a broken file
			if !c.cmd.Flags().Changed("chat") {
				command.Chat = old.Chat
			}
			if !c.cmd.Flags().Changed("wait") {
				command.Wait = min(max(old.Wait, hooks.MinWait), hooks.MaxWait)
			}
		}
		changed, err := a.Install(c.home, command)
		if err == nil {
			err = sayHook(c, a, changed)
		}
		failures = append(failures, err)
	}
	if chosen.Chat != "" && slices.Contains(failures, nil) {
		_, err := c.flip(choices.Switches{TurnNotices: new(true)})
		if failures = append(failures, err); err == nil {
			c.say("Each finished turn goes to the chat, where a reply continues it. `linco-tray notify off` keeps only the requests.")
		}
	}
	if !control.Locked(c.home) {
		c.say("linco-tray is not running, so terminals ask as before. Start it with `linco-tray start --daemon`.")
	}
	return together(failures)
}

// pairedChat turns the value of --chat into a chat's id.
func pairedChat(c call, name string) (string, error) {
	if name == "" || strings.EqualFold(name, "none") {
		return "", nil
	}
	chats, err := control.Call[map[string]string](c.ctx, c.home, hooks.ChatsCall, struct{}{})
	if err != nil {
		return "", fmt.Errorf("Choosing a chat needs the running app. %w", err)
	}
	var options []string
	_, namesApp := apps.Find(name)
	for _, id := range slices.Sorted(maps.Keys(chats)) {
		if strings.EqualFold(name, id) || namesApp && len(chats) == 1 {
			return id, nil
		}
		options = append(options, fmt.Sprintf("--chat %s for %s", id, chats[id]))
	}
	if len(options) == 0 {
		return "", fmt.Errorf("No chat is paired. Pair one with %s, and try again.", apps.AddCommand())
	}
	return "", fmt.Errorf("Name one of the paired chats: %s.", strings.Join(options, ", or "))
}

func removeHooks(c call, agents []hooks.Agent) error {
	var failures []error
	for _, a := range agents {
		found, err := a.Remove(c.home)
		switch {
		case err != nil:
			failures = append(failures, err)
		case found:
			c.say("%s: the hook is removed from %s.", a.Label, a.File())
		default:
			c.say("%s: there is no hook in %s.", a.Label, a.File())
		}
	}
	return together(failures)
}

func sayHooks(c call, agents []hooks.Agent) error {
	var failures []error
	for _, a := range agents {
		failures = append(failures, sayHook(c, a, false))
	}
	return together(failures)
}

// together joins errors, without letting errSaid hide one that has not been said.
func together(failures []error) error {
	if err := errors.Join(slices.DeleteFunc(slices.Clone(failures), func(err error) bool { return errors.Is(err, errSaid) })...); err != nil {
		return err
	}
	return errors.Join(failures...)
}

func sayHook(c call, a hooks.Agent, changed bool) error {
	s, err := a.Status(c.home)
	if err != nil {
		return err
	}
	if !s.Installed {
		c.say("%s: there is no hook in %s. Add it with `linco-tray hooks install %s`.", a.Label, a.File(), a.Name)
		return nil
	}
	c.say("%s: the hook is installed in %s.", a.Label, a.File())
	if s.Chat != "" {
		chats, err := control.Call[map[string]string](c.ctx, c.home, hooks.ChatsCall, struct{}{})
		if _, paired := chats[s.Chat]; paired || err != nil {
			c.say("  It also asks in the chat %s.", s.Chat)
		} else {
			c.say("  Its chat, %s, is no longer paired. Choose another with `linco-tray hooks install --chat %s`.", s.Chat, apps.All[0].Name)
		}
	}
	if a.HoldsDialog {
		c.say("  %s shows its own dialog after %s without an answer.", a.Label, s.Wait)
	}
	if a.ReviewsHooks && changed {
		s.Note = hooks.TrustNote
	}
	if s.Problem != "" {
		c.say("  %s", s.Problem)
		return errSaid
	}
	if s.Note != "" {
		c.say("  %s", s.Note)
	}
	return nil
}

// hookCommand is what the agents run. They take exit code 2, which is that of a panic, as an order to block.
func hookCommand() *cobra.Command {
	var chosen hooks.Options
	cmd := &cobra.Command{
		Use: hooks.Verb + " AGENT", Hidden: true, Args: arguments(1, 1),
		RunE: untimed(func(c call) (err error) {
			defer func() {
				if problem := recover(); problem != nil {
					err = fmt.Errorf("linco-tray's hook failed: %v", problem)
				}
			}()
			agents, err := namedAgents(c)
			if err == nil {
				agents[0].Run(c.ctx, c.home, chosen, c.cmd.InOrStdin(), c.cmd.OutOrStdout())
			}
			return err
		}),
	}
	chosen.Flags(cmd.Flags())
	return cmd
}
