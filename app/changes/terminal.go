package changes

import (
	"context"
	"os"

	"linco-tray/bridge/nudge"
	"linco-tray/bridge/paths"
)

// RecordTerminal implements hooks.Recorder. It records only in a git repository: people start an agent in any folder,
// and would not expect a copy of their downloads.
func (c *Changes) RecordTerminal(ctx context.Context, id, dir string) (end func()) {
	userHome, _ := os.UserHomeDir()
	if _, err := c.git.Run(ctx, dir, "rev-parse", "--git-dir"); err != nil || paths.Inside(userHome, dir) || paths.Inside(c.dir, dir) {
		return func() {}
	}
	open, err := c.store.Begin(ctx, id, dir)
	if err != nil {
		c.log.Warn("no checkpoint for a terminal", "error", err)
		return func() {}
	}
	if ctx.Err() != nil { // the agent did not wait, so the checkpoint may hold some of its changes
		open.Abandon()
		return func() {}
	}
	return func() {
		defer nudge.Send(c.used)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		turn, err := open.End(ctx, id)
		if err == nil && turn != nil {
			_, err = c.measure(ctx, dir, turn)
		}
		if err != nil {
			c.log.Warn("no checkpoint for a terminal", "error", err)
		}
	}
}
