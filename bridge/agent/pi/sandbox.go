package pi

import (
	"linco-tray/bridge/sandbox"
)

// runInstead begins the gate's answer for a command that is to be confined. The rest is the line that does so.
const runInstead = "run:"

// Unconfined implements agent.Confiner.
func (*pi) Unconfined() error { return sandbox.Unavailable() }

func (s *session) openSandbox(env []string) (err error) {
	if s.sandbox, err = sandbox.Open(s.sys, s.opts, s.host, env); s.sandbox == nil {
		return err
	}
	s.opts.Instructions += "\n\n" + sandbox.Instructions
	if s.shell, err = s.sandbox.Shell(); err != nil {
		s.sandbox.Close()
	}
	return err
}

func (s *session) Close() {
	s.Conn.Close()
	s.sandbox.Close()
}
