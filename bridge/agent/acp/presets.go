package acp

import (
	"context"
	"os/exec"
	"strconv"
	"time"

	"linco-tray/bridge/agent/wire"
	"linco-tray/bridge/agent/workspace"
)

// preset is what is known of an agent beyond the protocol.
type preset struct {
	label, bin, install, oldest string
	args                        []string
	signIn                      string       // how to log in
	mode                        string       // the agent's mode in which it asks
	compact                     string       // a command that it takes but does not list
	unasked                     string       // see agent.Info
	takesShell                  bool         // prepare gives it the sandbox's shell
	handsOverWrites             bool         // if we offer to write its files, it never writes those of the project itself
	reports                     wire.Reports // its built-in commands that may run from a chat
	noCompaction                bool
	endsCommands                bool          // on a cancel; for the others a stop ends the program
	waitsForAnswer              time.Duration // after which it takes a request as denied, without a word; 0 means for ever
	// prepare sets the agent's policy and its trust in the folder. It returns the instructions that are still to be sent.
	prepare func(ctx context.Context, s *session, cmd *exec.Cmd) (instructions string, err error)
}

func presetFor(name string) preset {
	switch name {
	case "opencode":
		return preset{
			label: "OpenCode", bin: "opencode", args: []string{"acp", "--hostname", "127.0.0.1"},
			install: "npm install -g opencode-ai", oldest: "1.19.0", signIn: "run `opencode auth login`",
			mode: openCodeAgent, compact: "compact", endsCommands: true, takesShell: true, prepare: prepareOpenCode,
		}
	case "gemini":
		return preset{
			label: "Gemini CLI", bin: "gemini", args: []string{"--acp", "--approval-mode", "default"},
			install: "npm install -g @google/gemini-cli", oldest: "0.72.0", signIn: "run `gemini`",
			mode: "default", noCompaction: true, endsCommands: true, takesShell: true, handsOverWrites: true, prepare: prepareGemini,
			// Its /init writes a file unasked, /restore rewinds behind the chat's back, and the rest of /extensions installs code.
			reports: wire.Reports{"about": nil, "extensions": {"list"}, "memory": {"show", "list", "refresh", "inbox"}},
		}
	case "hermes-acp":
		return preset{
			label: "Hermes (ACP)", bin: "hermes", args: []string{"acp"}, signIn: "run `hermes setup`", mode: "default", unasked: "runs most commands",
			waitsForAnswer: 58 * time.Second, // of its 60, so that no approval arrives too late
		}
	default:
		return preset{label: name, bin: name, signIn: "start it in a terminal", mode: "default", unasked: "may edit files and run commands"}
	}
}

func prepareGemini(_ context.Context, s *session, cmd *exec.Cmd) (string, error) {
	if s.opts.RuntimeDir != "" { // or it refuses to read the chat's attachments
		cmd.Args = append(cmd.Args, "--include-directories", s.opts.RuntimeDir)
	}
	if err := s.shellOnPath(cmd); err != nil {
		return "", err
	}
	if err := askAboutCoreTools(s, cmd); err != nil {
		return "", err
	}
	// On a terminal it breaks a command's output at 80 columns, and a credential in two pieces would pass the filter.
	cmd.Env = append(cmd.Env, "GEMINI_PTY_INFO=child_process")
	// Either value overrules Gemini's own record of trusted folders.
	cmd.Env = append(cmd.Env, "GEMINI_CLI_TRUST_WORKSPACE="+strconv.FormatBool(s.opts.Trusted))
	if s.opts.Trusted {
		return s.opts.Instructions, nil
	}
	return workspace.Instructions(s.opts.Instructions, s.opts.Dir, "GEMINI.md"), nil
}
