//go:build linux

package e2e

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/desktop"
	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/need"
	"linco-tray/bridge/approval"
	"linco-tray/bridge/channel"
)

// Every system call is traced, so a name lookup, a datagram or a connection that fails counts too.
// Tracing ends where an agent's program begins: what that contacts is its own affair.
func TestNothingIsContactedButTheChatService(t *testing.T) {
	strace := need.Program(t, "strace", "strace")
	rig := desktop.New(t, desktop.Options{})
	u := newUser(t, "linco-demo", realClaude)
	u.Env = append(append(u.Env, rig.Env()...), "LINCO_IM_HEARTBEAT_MS=200")
	trace := filepath.Join(t.TempDir(), "trace")
	cmd := exec.Command(strace, "-f", "-b", "execve", "-qq", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-e", "signal=none", "-s", "0", "-o", trace,
		harness.Binary(t), "start", "--local-im")
	cmd.Env, cmd.Dir = u.Env, u.UserHome
	u.Launch(cmd)
	u.waitLink(channel.Connected)
	need.Must(t, rig.WaitIcon())

	u.expect(u.server.Say("chat", "/cd "+u.project), "completed", u.project)
	turn := u.touch("made")
	u.Run("approve", u.Requests(approval.Permission, 1)[0].ID)
	u.expect(turn, "completed", "All done.")
	u.expect(u.server.Say("chat", "/get absent"), "error", "absent")
	u.server.Cut()
	u.server.WaitDials(2)
	beats := len(u.server.Frames("ping"))
	need.Until(t, "it has rested for ten heartbeats", func() bool { return len(u.server.Frames("ping")) >= beats+10 })
	u.Stop()

	service, err := url.Parse(u.server.URL)
	need.Must(t, err)
	calls, err := os.ReadFile(trace)
	need.Must(t, err)
	addresses := regexp.MustCompile(`\{sa_family=AF_INET[^}]*`).FindAllString(string(calls), -1)
	for _, address := range addresses {
		if !strings.Contains(address, "htons("+service.Port()+")") || !strings.Contains(address, `"`+service.Hostname()+`"`) {
			t.Errorf("it contacted %s", address)
		}
	}
	if len(addresses) < 2 {
		t.Errorf("the trace lacks the two connections to the service:\n%.2000s", calls)
	}
}
