package acp

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/sandbox"
)

// Unconfined implements agent.Confiner.
func (a *adapter) Unconfined() error {
	if a.cfg.NoSandbox && !a.preset.takesShell {
		return fmt.Errorf("The sandbox is turned off for %s. To have one, remove agents.%s.sandbox from config.json, or its variable.", a.program.Label, a.cfg.Name)
	}
	return sandbox.Unavailable()
}

// enclosedIn reports whether the whole agent runs in the sandbox in a mode. ACP leaves it to the agent how it runs
// a command, so only a known one can be given our shell instead.
func (a *adapter) enclosedIn(mode approval.Mode) bool {
	return mode == approval.Auto && !a.preset.takesShell && a.Unconfined() == nil
}

// openSandbox prepares the sandbox for the agent's commands, or puts the agent in it.
func (s *session) openSandbox(cmd *exec.Cmd, chatDir string) (err error) {
	opts := s.opts
	if opts.RuntimeDir = chatDir; !s.preset.takesShell && !s.enclosedIn(opts.Mode) {
		return nil
	}
	if s.sandbox, err = sandbox.Open(s.sys, opts, s.host, cmd.Env); s.sandbox == nil {
		return err
	}
	if s.preset.takesShell {
		s.sandbox.EveryCommand = true
		s.opts.Instructions += "\n\n" + sandbox.Instructions
		return nil
	}
	state := sandbox.AgentState{Names: []string{s.cfg.Name}, Folders: s.cfg.StateDirs}
	if program := filepath.Base(s.program.Bin); strings.Contains(s.cfg.Name, program) { // not a launcher, such as npx
		state.Names = append(state.Names, program)
	}
	s.opts.Instructions += "\n\n" + sandbox.EnclosedInstructions
	if s.opts.Tools, err = s.sandbox.Enclose(cmd, state); err != nil {
		s.sandbox.Close()
	}
	return err
}

// configureSandbox asks for a restart where the agent runs on the wrong side of the sandbox, or under old rules.
func (s *session) configureSandbox(mode approval.Mode) error {
	if s.enclosedIn(mode) != s.sandbox.Encloses() || s.sandbox.Outdated() {
		return agent.ErrRestart
	}
	s.sandbox.Configure(mode)
	return nil
}

// orSandboxed adds the likely cause to a failure of an agent that runs in the sandbox.
func (s *session) orSandboxed(err error) error {
	if !s.sandbox.Encloses() {
		return err
	}
	return fmt.Errorf("%w In auto mode it runs in the sandbox. If it keeps its state in a folder of another name, list that in agents.%s.stateDirs in config.json. If it cannot run there at all, set its sandbox to false.", err, s.cfg.Name)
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
