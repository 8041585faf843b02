package sandbox

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
)

const sandboxExec = "/usr/bin/sandbox-exec"

func probe() error {
	sample := Rules{Writable: []string{"/private/tmp/a"}, ReadOnly: []string{"/private/tmp/a/b"}, Hidden: []string{"/private/tmp/c"}}
	if out, err := exec.Command(sandboxExec, append(seatbelt(sample), "/usr/bin/true")...).CombinedOutput(); err != nil {
		return fmt.Errorf("macOS refused the sandbox (%w: %s). Start linco-tray from outside any other sandbox.", err, strings.TrimSpace(string(out)))
	}
	return nil
}

// system is Seatbelt, which needs nothing kept between commands. They share the computer's loopback and its /tmp.
type system struct{ proxy string }

func (sys *system) prepare(s *Sandbox, rules Rules, _ string) (prefix []string, proxy string, err error) {
	if sys.proxy == "" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, "", err
		}
		sys.proxy = s.proxy.serve(listener)
	}
	return append([]string{sandboxExec}, seatbelt(rules)...), sys.proxy, nil
}

func (*system) temp(*Sandbox) string { return "/private/tmp" }
func (*system) idle() bool           { return true }
func (*system) hasJobs() bool        { return false }
func (*system) close()               {}

// HasBubblewrap is false: that is a Linux program.
func HasBubblewrap() bool { return false }
