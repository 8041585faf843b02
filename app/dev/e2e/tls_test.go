//go:build linux

package e2e

import (
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/harness"
	"linco-tray/app/dev/testkit/platform"
	"linco-tray/bridge/channel"
)

func TestTheTokenGoesOnlyToAServerWithATrustedCertificate(t *testing.T) {
	t.Parallel()
	server := platform.NewSecure(t)
	u := &user{App: harness.New(t), t: t, server: server}
	u.Run("init", "--token", platform.Token, "--agent", "demo", "--channel", "linco-demo", "--account", "demo_1", "--ws-url", server.URL)
	u.Start("--headless")
	if detail := u.waitLink(channel.Offline); !strings.Contains(detail, "SSL_CERT_FILE") || len(server.Dials()) > 0 {
		t.Errorf("the server was reached %d times, and the detail is %q", len(server.Dials()), detail)
	}
	u.Stop()

	u.Env = append(u.Env, "SSL_CERT_FILE="+u.Write("server.pem", string(server.Certificate)))
	u.Start("--headless")
	u.waitLink(channel.Connected)
	u.expect(server.Say("chat", "/status"), "completed", "Demo")
}
