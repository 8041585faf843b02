package codex

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent"
	"linco-tray/bridge/agent/workspace"
)

func (a *codex) Start(ctx context.Context, opts agent.Options, host agent.Host) (agent.Session, error) {
	s := newSession(a, opts, host)
	hooks, err := serveHooks(&s.approver)
	if err != nil {
		return nil, fmt.Errorf("Codex could not be started, because no local port could be opened for it: %w", err)
	}
	if err := a.launch(ctx, &s.server, s.handle, hookFlags()...); err != nil {
		hooks.close()
		return nil, err
	}
	go func() {
		<-s.Done()
		s.approver.requests.Close()
		hooks.close()
	}()
	if err := s.open(ctx, hooks, a.program.Environ(ctx)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// open starts or resumes the thread. It does so read-only, because a wider sandbox here makes Codex
// mark the folder as trusted in the user's config. Each turn then sets its own.
func (s *session) open(ctx context.Context, hooks *hooks, env []string) error {
	if err := s.loggedIn(ctx); err != nil {
		return err
	}
	current, err := s.call(ctx, "config/read", object{"cwd": s.opts.Dir, "includeLayers": true})
	if err != nil {
		return err
	}
	s.config = current.Get("config")
	config := object{"features.default_mode_request_user_input": true, "suppress_unstable_features_warning": true}
	if s.hooked, err = hooks.enable(ctx, &s.server, config); err != nil {
		return err
	}
	s.profile.addTo(config, s.opts, env, s.config.Get("sandbox_workspace_write"))
	for _, tool := range s.opts.Tools {
		server := object{"command": tool.Command, "cwd": s.opts.Dir, "default_tools_approval_mode": "approve", "tool_timeout_sec": waitSeconds}
		if len(tool.Args) > 0 {
			server["args"] = tool.Args
		}
		if len(tool.Env) > 0 {
			server["env"] = tool.Env
		}
		config["mcp_servers."+tool.Name] = server
	}

	if !s.opts.Trusted {
		s.approver.folder.find(current.Get("layers"))
	}
	instructions := s.opts.Instructions
	if s.opts.Trusted {
		config["projects"] = object{s.opts.Dir: object{"trust_level": "trusted"}}
	} else if projects := distrust(current.Get("layers"), s.opts.Dir); projects != nil {
		config["projects"] = projects
		instructions = workspace.Instructions(instructions, s.opts.Dir, "AGENTS.override.md", "AGENTS.md")
	}
	params := object{"cwd": s.opts.Dir, "sandbox": "read-only", "approvalPolicy": "untrusted", "approvalsReviewer": "user", "config": config}
	if instructions != "" { // ours would replace the user's
		params["developerInstructions"] = s.config.Get("developer_instructions").Str + "\n\n" + instructions
	}
	method := "thread/start"
	if s.opts.Conversation != "" {
		method, params["threadId"], params["excludeTurns"] = "thread/resume", s.opts.Conversation, true
	}
	opened, err := s.call(ctx, method, params)
	held := refused(err, "active writer")
	if held {
		opened, err = s.call(ctx, "thread/fork", params)
	}
	if err != nil {
		return gone(err)
	}
	s.threads.opened(opened.Get("thread.id").Str, held)
	return nil
}

// distrust overrules the user's Codex config where that would let the folder's settings run. It is nil where
// there are none to run, because an explicit "untrusted" also stops Codex from reading AGENTS.md.
func distrust(layers gjson.Result, dir string) object {
	var projects object
	untrusted := object{"trust_level": "untrusted"}
	for _, layer := range layers.Array() {
		if layer.Get("name.type").Str == "project" && layer.Get("disabledReason").Str == "" {
			if projects == nil {
				projects = object{dir: untrusted}
			}
			projects[filepath.Dir(layer.Get("name.dotCodexFolder").Str)] = untrusted
		}
	}
	return projects
}

func gone(err error) error {
	if refused(err, "no rollout found", "thread not loaded", "invalid thread id", "invalid session id") {
		return fmt.Errorf("Codex: %w.", agent.ErrConversationGone)
	}
	return err
}
