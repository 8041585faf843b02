package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"linco-tray/app"
	"linco-tray/app/config"
	"linco-tray/app/control"
	"linco-tray/app/proc"
	"linco-tray/app/version"
)

const (
	// stopPatience is how long the app may take to shut down. Stopping its turns takes 3 s of that at most.
	stopPatience = 10 * time.Second
	// maxStderrBytes bounds the file that takes a daemon's crash reports.
	maxStderrBytes = 1 << 20
)

func startCommand() *cobra.Command {
	var opts app.Options
	var daemon, child bool
	cmd := &cobra.Command{
		Use: "start", Short: "Start, with a tray where there is a desktop", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, args []string) error {
			if daemon && !child {
				return timed(func(c call) error { return startDaemon(c, opts) })(cmd, args)
			}
			if !child {
				opts.Console = cmd.OutOrStdout()
			}
			// Without this, printing to a closed pipe would end the app. Ignoring the signal would be inherited.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			err := app.Run(cmd.Context(), opts)
			if errors.Is(err, control.ErrRunning) && opts.Welcome && !child {
				// This is what the applications menu runs, where nobody would see an error.
				return timed(func(c call) error {
					c.say("linco-tray is already running. Its test page:")
					return c.showPage(!opts.Headless)
				})(cmd, args)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&daemon, "daemon", false, "run in the background; if already running, reload the settings")
	flags.BoolVar(&opts.Headless, "headless", false, "show no tray")
	flags.BoolVar(&opts.Page, "local-im", false, "serve the test page, and print a link to it")
	flags.BoolVar(&opts.Welcome, "welcome", false, "open the test page if no account is set up")
	flags.BoolVar(&opts.Page, "mock-im", false, "")
	flags.BoolVar(&child, "daemon-child", false, "")
	flags.Lookup("mock-im").Hidden, flags.Lookup("daemon-child").Hidden = true, true
	acceptUnknownFlags(cmd)
	return cmd
}

func startDaemon(c call, opts app.Options) error {
	cfg, err := config.Load(c.home)
	if err != nil {
		return err
	}
	st, err := c.status()
	switch {
	case errors.Is(err, control.ErrNotRunning):
		if st, err = spawn(c, cfg, opts); err != nil {
			return err
		}
		c.say("linco-tray is running in the background (process %d). See `linco-tray status`.", st.PID)
	case err != nil:
		return err
	default:
		if err := c.app.Reload(c.ctx); err != nil {
			return err
		}
		c.say("linco-tray is already running (process %d), and has reloaded its settings.", st.PID)
		if st.Version != version.Version {
			c.say("It is version %s. To run %s, use `linco-tray stop` first.", st.Version, version.Version)
		}
	}
	c.sayWarnings(cfg)
	if opts.Page || cfg.Page.Enabled || opts.Welcome && len(cfg.Accounts) == 0 {
		url, err := c.app.PageURL(c.ctx)
		if err != nil {
			return err
		}
		c.say("Test page: %s", url)
		c.sayOtherPort(cfg, url)
	}
	return nil
}

// spawn starts a detached copy of this program, and waits until it answers or has failed.
func spawn(c call, cfg *config.Config, opts app.Options) (st control.Status, err error) {
	exe, err := os.Executable()
	if err != nil {
		return st, err
	}
	stderr, offset, err := openStderr(cfg.LogDir())
	if err != nil {
		return st, fmt.Errorf("Cannot write to the log folder: %w", err)
	}
	defer stderr.Close()
	child := exec.Command(exe, "start", "--daemon-child",
		fmt.Sprint("--headless=", opts.Headless), fmt.Sprint("--local-im=", opts.Page), fmt.Sprint("--welcome=", opts.Welcome))
	// It must not keep this terminal's folder busy.
	child.Dir, child.Stderr, child.SysProcAttr = cfg.DataDir, stderr, detached()
	child.Args = append(child.Args, config.HomeArgs(c.home)...)
	if err := child.Start(); err != nil {
		return st, fmt.Errorf("linco-tray did not start: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- child.Wait() }()
	for c.pause() == nil {
		if st, err = c.app.Status(c.ctx); err == nil {
			if st.PID != child.Process.Pid {
				_ = child.Process.Kill() // another start was quicker; ours must not take over after a stop
			}
			return st, nil
		}
		select {
		case how := <-exited:
			if st, err = c.status(); err == nil {
				return st, nil
			}
			said, _ := io.ReadAll(io.NewSectionReader(stderr, offset, 4<<10))
			return st, fmt.Errorf("linco-tray did not start (%w).\n%s", how, strings.TrimSpace(string(said)))
		default:
		}
	}
	_ = child.Process.Kill() // "did not start" must stay true
	return st, fmt.Errorf("linco-tray did not start (%w). Run `linco-tray start` to see why.", c.ctx.Err())
}

// openStderr opens the file for a daemon's crash report, and returns where that will begin.
func openStderr(dir string) (file *os.File, offset int64, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, 0, err
	}
	path := filepath.Join(dir, "stderr.log")
	if info, err := os.Stat(path); err == nil {
		if offset = info.Size(); offset > maxStderrBytes && os.Truncate(path, 0) == nil {
			offset = 0
		}
	}
	file, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	return file, offset, err
}

func stopCommand() *cobra.Command {
	return &cobra.Command{Use: "stop", Short: "Stop the app and its agents", Args: arguments(0, 0), RunE: timed(stop)}
}

func stop(c call) error {
	polite := c
	var cancel context.CancelFunc
	polite.ctx, cancel = context.WithTimeout(c.ctx, stopPatience)
	defer cancel()
	var process *os.Process
	for asked := false; control.Locked(c.home) && !gone(process); {
		if !asked {
			pid, err := control.PID(polite.ctx, c.home)
			if err != nil && !errors.Is(err, control.ErrNotRunning) {
				return err
			}
			if asked = err == nil; asked {
				if pid > 0 { // it is 0 for a process in another container
					process, _ = os.FindProcess(pid)
				}
				_ = c.app.Quit(polite.ctx) // the lock tells whether it worked
			}
		}
		if polite.pause() != nil {
			return kill(c, process)
		}
	}
	if process == nil {
		c.sayNotRunning(c.settingsOrDefaults(), "linco-tray is not running.")
	} else {
		c.say("linco-tray has stopped.")
	}
	return nil
}

// gone tells that the app has ended even if a service manager has already started the next.
func gone(process *os.Process) bool {
	return process != nil && errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

func kill(c call, process *os.Process) error {
	if c.ctx.Err() != nil {
		return errors.New("Interrupted. linco-tray may still be stopping.")
	}
	if process == nil {
		return c.unreachable()
	}
	err := process.Kill()
	for err == nil && control.Locked(c.home) && !gone(process) {
		err = c.pause()
	}
	if err != nil {
		return fmt.Errorf("linco-tray (process %d) does not stop, and could not be ended: %w", process.Pid, err)
	}
	proc.New(proc.Options{Home: c.home}).Sweep()
	c.say("linco-tray did not stop within %v, so it was ended by force.", stopPatience)
	return nil
}

func reloadCommand() *cobra.Command {
	return &cobra.Command{
		Use: "reload", Short: "Read config.json again; the app also does so by itself", Args: arguments(0, 0),
		RunE: timed(func(c call) error {
			if err := c.app.Reload(c.ctx); err != nil {
				return err
			}
			c.say("Reloaded %s.", config.File(c.home))
			if cfg, err := config.Load(c.home); err == nil {
				c.sayWarnings(cfg)
			}
			return nil
		}),
	}
}

func (c call) sayWarnings(cfg *config.Config) {
	for _, warning := range cfg.Warnings {
		c.say("%s", warning)
	}
}
