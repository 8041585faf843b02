package linco

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"linco-tray/bridge/channel"
)

// rivalMemory is how long being replaced counts against taking the token back again.
const rivalMemory = 10 * time.Minute

// verdict is what to say and do after a link has ended.
type verdict struct {
	state   channel.LinkState
	detail  string
	wait    time.Duration // 0 is never to try again
	deleted bool
}

// httpRefusal is the status with which a server declined the upgrade.
type httpRefusal int

func (s httpRefusal) Error() string {
	return fmt.Sprintf("the server answered HTTP %d %s", int(s), http.StatusText(int(s)))
}

type retryPolicy struct {
	cfg      Config
	slow     time.Duration
	backoff  time.Duration
	replaced time.Time
}

// after judges a link's end. Only a link on which the server proved that it accepts us resets the back-off,
// because the platform completes the upgrade before it looks at the token.
func (p *retryPolicy) after(proven bool, err error, now time.Time) verdict {
	if proven {
		p.backoff = 0
	}
	p.backoff = min(max(2*p.backoff, p.cfg.ReconnectMin), p.cfg.ReconnectMax)

	var closed *websocket.CloseError
	var network net.Error
	var certificate *tls.CertificateVerificationError
	switch {
	case errors.As(err, &closed) && closed.Code == websocket.ClosePolicyViolation:
		return p.refused(closed.Text, now)
	case errors.Is(err, httpRefusal(http.StatusUnauthorized)), errors.Is(err, httpRefusal(http.StatusForbidden)):
		return p.refused(err.Error(), now)
	case errors.As(err, &certificate):
		return verdict{state: channel.Offline, wait: p.backoff, detail: fmt.Sprintf("The server's certificate is not trusted (%v). "+
			"Check the address and this computer's clock, and sign in to the network if it asks. "+
			"Add a private authority to the system's, or on Linux name it in SSL_CERT_FILE. Trying again.", certificate.Err)}
	case errors.As(err, &network) && network.Timeout():
		return verdict{state: channel.Offline, wait: p.backoff, detail: "The server does not answer. Trying again."}
	default:
		return verdict{state: channel.Offline, wait: p.backoff, detail: fmt.Sprintf("No connection (%v). Trying again.", err)}
	}
}

func (p *retryPolicy) refused(reason string, now time.Time) verdict {
	// With less than all three names, --force would replace another account's token.
	setUp := fmt.Sprintf("Get a new token from the chat service, and run `linco-tray init --force --channel %s --agent %s --account %q --token TOKEN`.",
		p.cfg.Channel, p.cfg.Agent, p.cfg.Account)
	switch lower := strings.ToLower(reason); {
	case strings.Contains(lower, "deleted"):
		return verdict{state: channel.Rejected, deleted: true, detail: "The connection was deleted in the chat service. " + setUp}
	case strings.Contains(lower, "too many"):
		return verdict{state: channel.Offline, wait: p.slow,
			detail: "The server has locked this address out after too many wrong tokens. Trying again in two minutes."}
	case !strings.Contains(lower, "replaced"):
		return verdict{state: channel.Rejected, wait: p.slow, detail: fmt.Sprintf("The token was rejected (%q). %s", reason, setUp)}
	case now.Sub(p.replaced) < rivalMemory:
		return verdict{state: channel.Rejected,
			detail: "Replaced by another program that uses this token. Stop that one, then restart linco-tray."}
	default: // once may be a dial of our own that arrived late
		p.replaced = now
		return verdict{state: channel.Rejected, wait: p.cfg.ReconnectMax,
			detail: "Replaced by another program that uses this token. Trying once more."}
	}
}
