//go:build !linux

package desktop

import (
	"os"
	"os/exec"
)

// Start refuses on other systems. These let the tests that use the rig compile there.

func isolate(*exec.Cmd) {}

func killGroup(p *os.Process) { _ = p.Kill() }
