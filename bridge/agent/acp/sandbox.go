package acp

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/sandbox"
)

// Unconfined implements agent.Confiner. ACP leaves it to the agent how it runs a command, so only a known one can be given our shell.
func (a *adapter) Unconfined() error {
	if !a.preset.takesShell {
		return fmt.Errorf("%s starts its commands in a way of its own, which linco-tray cannot confine. Use manual mode, or turn on its own sandbox.", a.program.Label)
	}
	return sandbox.Unavailable()
}

// openSandbox prepares the sandbox for an agent that can be told which shell to use.
func (s *session) openSandbox(cmd *exec.Cmd, chatDir string) (err error) {
	opts := s.opts
	if opts.RuntimeDir = chatDir; !s.preset.takesShell {
		return nil
	}
	if s.sandbox, err = sandbox.Open(s.sys, opts, s.host, cmd.Env); s.sandbox != nil {
		s.sandbox.EveryCommand = true
		s.opts.Instructions += "\n\n" + sandbox.Instructions
	}
	return err
}

// shellOnPath puts our stand-in for bash first on the PATH, which is where Gemini CLI looks.
func (s *session) shellOnPath(cmd *exec.Cmd) error {
	if s.sandbox == nil {
		return nil
	}
	shell, err := s.sandbox.Shell()
	path := filepath.Dir(shell) + string(filepath.ListSeparator) + stdio.Getenv(cmd.Env, "PATH")
	// It has each command list its jobs in a temporary file, which both sides of the sandbox must see.
	cmd.Env = append(cmd.Env, "PATH="+path, "TMPDIR="+s.sandbox.Temp())
	return err
}

// Background also counts a command that the agent itself keeps running, as Gemini CLI does, which only the sandbox shows.
func (s *session) Background(ctx context.Context) []string {
	work := s.Conn.Background(ctx)
	if len(work) == 0 && s.sandbox.Busy() {
		return []string{"a command in the sandbox"}
	}
	return work
}
