// Package cli is the command line. Each file holds one group of commands, and root lists the groups.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/version"
	"linco-tray/bridge/approval"
)

// errSaid makes the exit code 1 when the command's output has already said why.
var errSaid error = exitCode(1)

// exitCode is the error of a command that has said all that it has to.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit %d", int(c)) }

// Main runs the command line on the main goroutine, and returns the exit code.
func Main() int {
	attachConsole()
	cobra.MousetrapHelpText = "" // a double click on Windows starts the app
	cobra.EnableCommandSorting = false
	ctx, stop := signalContext()
	defer stop()
	err := root().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, said := errors.AsType[exitCode](err); said {
		return int(code)
	}
	if strings.HasPrefix(err.Error(), "unknown command") { // cobra's, which has no type
		err = fmt.Errorf("%s\nSee `linco-tray --help`.", strings.TrimSpace(err.Error()))
	}
	fmt.Fprintln(os.Stderr, approval.Visible(err.Error()))
	showUnseen(approval.Visible(err.Error()))
	return 1
}

// signalContext ends at the first request to stop. A second one ends the process at once.
func signalContext() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func root() *cobra.Command {
	// Alone, the program is `start`.
	cmd := startCommand()
	cmd.Use, cmd.Args, cmd.FParseErrWhitelist = "linco-tray", nil, cobra.FParseErrWhitelist{}
	cmd.Short = "Talk to the coding agents on this computer from a chat, and approve their work from the tray"
	cmd.Long = cmd.Short + ".\nWith no command it starts in the foreground."
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return usageError(c, err.Error()) })

	cmd.PersistentFlags().Func("home", "the `folder` of settings and chats (default $LINCO_HOME, or ~/.linco)",
		func(dir string) error { return os.Setenv("LINCO_HOME", dir) })

	showVersion, start := cmd.Flags().BoolP("version", "v", false, "print the version"), cmd.RunE
	cmd.RunE = func(c *cobra.Command, args []string) error {
		if *showVersion {
			return versionCommand().RunE(c, args)
		}
		return start(c, args)
	}

	group := func(title string, commands ...*cobra.Command) {
		cmd.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, c := range commands {
			c.GroupID = title
			cmd.AddCommand(c)
		}
	}
	group("Set up", slices.Concat([]*cobra.Command{initCommand()}, botCommands(), []*cobra.Command{
		removeAccountCommand(), wsPrefixCommand(), autostartCommand(), hooksCommand(), keepAwakeCommand(), notifyCommand(), doctorCommand(), updateCommand(),
	})...)
	group("Run", startCommand(), stopCommand(), statusCommand(), reloadCommand(), pageCommand())
	group("Approve", approvalsCommand(), approveCommand(), denyCommand(), answerCommand(), modeCommand(), trustCommand(), allowedCommand())
	group("Language servers", lspCommand(), mcpCommand(), piCommand())
	cmd.AddCommand(versionCommand(), hookCommand())

	cmd.InitDefaultHelpCmd()
	help, _, _ := cmd.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error { // by itself, cobra takes an unknown one for a success
		_, _, err := cmd.Find(topic)
		return err
	}
	cmd.InitDefaultCompletionCmd()
	completion, _, _ := cmd.Find([]string{"completion"})
	// Cobra checks no arguments of a command that does not run.
	completion.Args, completion.RunE = arguments(0, 0), func(c *cobra.Command, _ []string) error { return c.Help() }
	return cmd
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), version.Version)
			return err
		},
	}
}

// call is one run of a command.
type call struct {
	ctx  context.Context
	cmd  *cobra.Command
	args []string
	home string
	app  control.Client
}

// untimed makes a command's RunE.
func untimed(run func(call) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		home, err := config.Home()
		if err != nil {
			return err
		}
		return run(call{cmd.Context(), cmd, args, home, control.Client{Home: home}})
	}
}

// patience is how long a command waits for the app.
const patience = time.Minute

// timed is untimed for a command that must not hang with the app.
func timed(run func(call) error) func(*cobra.Command, []string) error {
	return untimed(func(c call) error {
		ctx, cancel := context.WithTimeout(c.ctx, patience)
		defer cancel()
		c.ctx = ctx
		return run(c)
	})
}

// say prints one line. Outside text in it can neither add a line nor steer the terminal.
func (c call) say(format string, args ...any) {
	fmt.Fprintln(c.cmd.OutOrStdout(), strings.ReplaceAll(approval.Visible(fmt.Sprintf(format, args...)), "\n", `\n`))
}

func (c call) sayJSON(value any) error {
	enc := json.NewEncoder(c.cmd.OutOrStdout())
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

// settingsOrDefaults is for a command that must work while config.json is broken.
func (c call) settingsOrDefaults() *config.Config {
	cfg, err := config.Load(c.home)
	if err != nil {
		return config.Defaults(c.home)
	}
	return cfg
}

// pause is one step of waiting for another process, which has no way to signal us.
func (c call) pause() error {
	select {
	case <-c.ctx.Done():
		return c.ctx.Err()
	case <-time.After(5 * time.Millisecond):
		return nil
	}
}

// status asks the app for its state. It waits for one that is starting or stopping, so that
// control.ErrNotRunning means that the home's files are free to change.
func (c call) status() (control.Status, error) {
	for {
		st, err := c.app.Status(c.ctx)
		if err == nil || c.ctx.Err() != nil {
			return st, err
		}
		if !control.Locked(c.home) {
			return st, control.ErrNotRunning
		}
		if !errors.Is(err, control.ErrNotRunning) && !errors.Is(err, control.ErrHungUp) {
			return st, err
		}
		if c.pause() != nil {
			return st, c.unreachable()
		}
	}
}

func (c call) unreachable() error {
	return fmt.Errorf("A linco-tray holds %s, but its control socket is gone. Quit it from the tray, or end its process.", c.home)
}

func usageError(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s\nUsage: %s\nSee `%s --help`.", problem, cmd.UseLine(), cmd.CommandPath())
}

const anyNumber = 1 << 30

// arguments accepts from least to most of them. Its errors never repeat one, which may be a misplaced token.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, "An argument is missing.")
		case len(args) > 0 && cmd.HasAvailableSubCommands():
			var names []string
			for _, sub := range cmd.Commands() {
				if sub.IsAvailableCommand() {
					names = append(names, sub.Name())
				}
			}
			return fmt.Errorf("`%s` has no such command. Use one of %s.", cmd.CommandPath(), strings.Join(names, ", "))
		case len(args) > most:
			return usageError(cmd, "There are too many arguments.")
		}
		return nil
	}
}

// acceptUnknownFlags is for the commands that a chat service has people paste, which may be written for a later
// linco-connect. Each such flag is named, since it may be a typo.
func acceptUnknownFlags(cmd *cobra.Command) {
	cmd.FParseErrWhitelist.UnknownFlags = true
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		for _, arg := range os.Args[1:] {
			flag, _, _ := strings.Cut(arg, "=")
			if name, ok := strings.CutPrefix(flag, "--"); ok && name != "" && cmd.Flags().Lookup(name) == nil {
				cmd.PrintErrf("Ignoring the unknown flag %q.\n", flag)
			}
		}
	}
}
