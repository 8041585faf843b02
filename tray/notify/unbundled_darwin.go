package notify

import (
	"context"
	"os/exec"
	"time"

	"github.com/gen2brain/beeep"

	"linco-tray/icons"
)

// unbundled is what macOS allows a bare program: no buttons, and no way to take a notification back.
type unbundled struct{ asked time.Time }

func (*unbundled) start() {}

func (d *unbundled) show(p *popup) (handle, error) {
	if p.waits {
		if time.Since(d.asked) < 5*time.Second { // they all say the same
			return handle{}, nil
		}
		d.asked = time.Now()
		// A fixed text, because beeep's fallback writes it into a script.
		return handle{}, beeep.Notify(appName, "A request is waiting. Answer it in the menu.", icons.App())
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	// The texts are arguments of a fixed script. The first is ours, so that none is read as an option.
	return handle{}, exec.CommandContext(ctx, "/usr/bin/osascript", "-e", "on run argv",
		"-e", "display notification (item 3 of argv) with title (item 1 of argv) subtitle (item 2 of argv)", "-e", "end run",
		"--", appName, p.Title, p.Body).Run()
}

func (*unbundled) withdraw([]*popup) {}

func (*unbundled) close() {}
