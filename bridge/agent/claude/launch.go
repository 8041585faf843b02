package claude

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/agent/wording"
	"linco-tray/bridge/approval"
)

const (
	startTimeout     = 2 * time.Minute
	modelPunctuation = "-_.:/@[]"
)

func (c *claude) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	if err := checkSettings(opts.Settings); err != nil {
		return nil, err
	}
	if opts.Conversation != "" && !validID(opts.Conversation) {
		return nil, gone(opts.Conversation)
	}
	s := newSession(c, opts, host)
	if opts.Conversation != "" && c.openElsewhere(opts.Conversation, 0) {
		s.output.forking = true
		s.output.notices = append(s.output.notices, wording.InACopy)
	}
	cmd, err := c.program.Command(ctx, s.arguments()...)
	if err != nil {
		return nil, err
	}
	cmd.Dir = opts.Dir
	if err = s.confinement.open(cmd, c.sys, &s.opts); err == nil {
		err = s.start(c.program, cmd, stdio.Handler{Line: s.line, Skipped: s.skipped, Unhurried: isTextDelta})
	}
	if err != nil {
		s.cancel()
		return nil, err
	}

	limited, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := s.handshake(limited); err != nil {
		s.Close()
		if limited.Err() != nil && ctx.Err() == nil {
			err = errors.New(label + " did not start within two minutes. Run `claude` in a terminal to see why.")
		}
		return nil, err
	}
	return s, nil
}

// checkSettings keeps names that come from a chat fit for a command line.
func checkSettings(s agent.Settings) error {
	for _, name := range []string{s.Model, s.Effort} {
		if !plain(name, modelPunctuation) {
			return fmt.Errorf("%q is not the name of a model or an effort. Choose one with /model or /reasoning.", name)
		}
	}
	return nil
}

// plain reports whether s has only ASCII letters, digits and the extra characters.
func plain(s, extra string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune(extra, r) })
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// nativeBypass reports whether the mode is served by Claude Code's own bypass. Otherwise the host says yes for it.
func (c *claude) nativeBypass(mode approval.Mode) bool { return mode == approval.Yolo && !c.root }

// arguments is the command line. Other users can read it, so instructions and secrets go through the handshake.
func (s *session) arguments() []string {
	args := []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
		"--permission-prompt-tool", "stdio", "--thinking-display", "summarized",
	}
	// The mode is always named, or the user's own default would apply.
	if s.settings.launchedBypass {
		args = append(args, "--permission-mode", "bypassPermissions", "--allow-dangerously-skip-permissions")
	} else {
		args = append(args, "--permission-mode", "default")
	}
	if !s.opts.Trusted {
		args = append(args, "--setting-sources", "user")
	}
	option := func(name, value string) {
		if value != "" {
			args = append(args, name+"="+value)
		}
	}
	option("--resume", s.opts.Conversation)
	if s.output.forking {
		args = append(args, "--fork-session")
	}
	model := s.opts.Model
	if model == "" && s.opts.Conversation != "" {
		// Otherwise it comes back with the model that it last used, which may be a choice that has since been cleared.
		model = cmp.Or(s.agent.usualModel(s.opts.Dir, s.opts.Trusted), "default")
	}
	option("--model", model)
	option("--effort", s.opts.Effort)
	if s.agent.cfg.AddRuntimeDir {
		option("--add-dir", s.opts.RuntimeDir)
	}
	for _, tool := range s.opts.Tools {
		option("--allowedTools", "mcp__"+tool.Name)
	}
	return args
}

func (s *session) handshake(ctx context.Context) error {
	folder := readProject(s.opts.Dir, s.agent.sys.Home, s.opts.Trusted)
	hello, err := s.request(ctx, "initialize", object{
		"hooks":              s.approver.hooks(),
		"appendSystemPrompt": strings.TrimSpace(s.opts.Instructions + "\n\n" + folder.instructions),
		// Otherwise a resumed conversation keeps the instructions that it began with.
		"systemPromptSnapshot": false,
	})
	version := hello.Get("claude_code_version").Str
	if err != nil {
		s.output.mu.Lock()
		refusal := s.output.refusal
		s.output.mu.Unlock()
		if why := fmt.Sprint(refusal, err); strings.Contains(why, "No conversation found") || strings.Contains(why, "valid session ID") {
			return gone(s.opts.Conversation)
		}
		err = cmp.Or(refusal, err)
	}
	if version == "" { // old versions do not tell, or exit at a flag that they do not know
		version, _ = s.agent.program.Version(ctx)
	}
	if tooOld := s.agent.program.Supports(version); tooOld != nil {
		return tooOld
	}
	if err != nil {
		return err
	}
	s.pid = int(hello.Get("pid").Int())
	s.commands.set(hello.Get("commands"))
	s.confinement.choose(ctx)
	if err := s.settings.overrule(ctx, folder.rules); err != nil {
		return err
	}
	s.output.notices = append(append(s.output.notices, folder.problems...), s.connectTools(ctx)...)
	return errors.Join(ctx.Err(), s.Err())
}

// connectTools adds the session's MCP servers. The chat works without them, so it returns notices and no error.
func (s *session) connectTools(ctx context.Context) (notices []string) {
	if len(s.opts.Tools) == 0 {
		return nil
	}
	servers := object{}
	for _, tool := range s.opts.Tools {
		server := object{"type": "stdio", "command": tool.Command, "args": append([]string{}, tool.Args...), "alwaysLoad": true}
		if len(tool.Env) > 0 {
			server["env"] = tool.Env
		}
		servers[tool.Name] = server
	}
	reply, err := s.request(ctx, "mcp_set_servers", object{"servers": servers})
	if err != nil {
		return []string{"The extra tools are off. " + err.Error()}
	}
	for name, why := range reply.Get("errors").Map() {
		notices = append(notices, fmt.Sprintf("The %s tools are off: %s", name, why))
	}
	return notices
}

func isTextDelta(line []byte) bool { return bytes.Contains(line, []byte(`"type":"text_delta"`)) }
