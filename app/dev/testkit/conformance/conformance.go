// Package conformance is the one suite that every agent adapter must pass, against the real program
// with the model scripted.
package conformance

import (
	"runtime"
	"testing"

	"linco-tray/app/dev/testkit/model"
	"linco-tray/bridge/agent"
)

// Subject is an agent under test, with what it cannot do. Each such limit belongs in docs/agents.md too.
type Subject struct {
	Setup Setup
	// Plant fills a project folder with all the agent's own config that would loosen approvals or run code.
	// That code should create the file proof. It is nil only for an agent that reads no config from a project.
	Plant func(t *testing.T, dir, proof string)
	// InstructionsFile is the project's file that must reach the model even without trust; empty if there is none.
	InstructionsFile string
	// CallTool is the step that calls a tool of one of Options.Tools, with no arguments. It is nil if they are not supported.
	CallTool func(server, tool string) model.Step
	// InBackground is the step that starts a command as the agent's own background work. It is nil if it has none.
	InBackground func(command string) model.Step
	// Read and Edit are the steps that use the agent's own tools on a file. Both are nil if it lacks one.
	Read func(path string) model.Step
	Edit func(path, old, replacement string) model.Step
	// Adjust, if set, changes each chat's options, for example to name the scripted model.
	Adjust func(*agent.Options)

	Gateway           bool // a server of the adapter's outlives the sessions
	NoEditWatch       bool // what Options.Edits returns does not reach the model
	ThinkingHoldsText bool // text that follows thinking comes whole, not as it is written
	NoRedirects       bool // it refuses, rather than asks about, a command with a redirect
}

type suite struct {
	Subject
	*Rig
}

// Run runs the suite. Its cases share one home and one adapter, in turn, and each has a project of its own.
func Run(t *testing.T, subject Subject) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts need a POSIX shell")
	}
	s := suite{subject, NewRig(t, subject.Setup)}
	for _, c := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"Check", s.check},
		{"TwoTurns", s.twoTurns},
		{"DeniedAndApprovedCommands", s.commands},
		{"CommandThatLeavesTheProject", s.outside},
		{"DeniedAndApprovedEdits", s.edits},
		{"CredentialsStayOutOfTheChat", s.secrets},
		{"ManualYoloManual", s.modes},
		{"LeavingYoloDuringATurn", s.tighten},
		{"Stop", s.stop},
		{"BackgroundWork", s.background},
		{"ModelError", s.modelError},
		{"PromptIsOnlyText", s.prompt},
		{"UntrustedFolder", s.untrusted},
		{"ToolServer", s.toolServer},
		{"CloseLeavesNoProcess", s.closing},
		{"ResumeAfterRestart", s.resume},
	} {
		t.Run(c.name, c.run)
	}
}

func (s suite) options(t *testing.T) agent.Options {
	opts := s.Options(t)
	if s.Adjust != nil {
		s.Adjust(&opts)
	}
	return opts
}
