package awake

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

// hold runs caffeinate, which ends with this process. The system itself honours -s only on mains power.
func hold(ctx context.Context, _ string, mainsOnly bool, taken func()) error {
	assertion := "-i"
	if mainsOnly {
		assertion = "-s"
	}
	cmd := exec.CommandContext(ctx, "/usr/bin/caffeinate", assertion, "-w", strconv.Itoa(os.Getpid()))
	cmd.Env = []string{}
	if err := cmd.Start(); err != nil {
		return err
	}
	taken()
	_ = cmd.Wait() // any end is early, unless ctx brought it
	return fmt.Errorf("caffeinate ended (%v)", cmd.ProcessState)
}
