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
	// Read is the step that uses the agent's own tool to read a file, and Edit the one that changes part of it.
	// Each is nil if it has no such tool.
	Read func(path string) model.Step
	Edit func(Change) model.Step
	// AddCommand gives a project a command of the agent's own kind, which prompts with the text, and returns its name.
	// It is nil if the agent runs none.
	AddCommand func(t *testing.T, dir, text string) string
	// Loosen fills the user's own settings with those that would keep a request from us, but for their allow rules.
	Loosen func(t *testing.T, home string)
	// Adjust, if set, changes each chat's options, for example to name the scripted model.
	Adjust func(*agent.Options)

	Gateway           bool // a server of the adapter's outlives the sessions
	NoEditWatch       bool // what Options.Edits returns does not reach the model
	ThinkingHoldsText bool // text that follows thinking comes whole, not as it is written
	NoLineCounts      bool // its steps do not tell how many lines an edit changes
	NoContextSize     bool // it is an agent.Meter that does not tell how full its context is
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
		{"EarlyStart", s.earlyStart},
		{"DeniedAndApprovedCommands", s.commands},
		{"CommandThatLeavesTheProject", s.outside},
		{"DeniedAndApprovedEdits", s.edits},
		{"ShownDiffIsWritten", s.shownDiffs},
		{"FileChangesWhileItsRequestWaits", s.changedFile},
		{"Undo", s.undo},
		{"StepsForAPerson", s.steps},
		{"LooseSettings", s.looseSettings},
		{"Steering", s.steering},
		{"OwnCommands", s.ownCommands},
		{"Usage", s.usage},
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
