package hermes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"linco-tray/bridge/agent/gateway"
	"linco-tray/bridge/event"
	"linco-tray/bridge/loopback"
)

const defaultPort = "8642"

// notServed is a gateway's answer that it does not serve a profile, or not with the key that we have.
type notServed struct{ error }

// reach calls use for the gateway that serves the profile. Hermes runs one for all of a user's profiles. Older versions
// run one for each, so a profile gets its own if it names a port, or if the shared one does not serve it.
func (a *hermes) reach(ctx context.Context, profile string, use func(gateway.Server, *client) error) error {
	server, c, err := a.locate(ctx, profile, false)
	if err != nil {
		return err
	}
	err = use(server, c)
	if _, elsewhere := errors.AsType[notServed](err); !elsewhere || !a.mayStartOwn() || !loopback.Is(server.URL.Hostname()) {
		return err
	}
	server, c, _ = a.locate(ctx, profile, true) // it has just succeeded
	if ownErr := use(server, c); ownErr != nil {
		return errors.Join(err, ownErr)
	}
	return nil
}

func (a *hermes) mayStartOwn() bool { return a.cfg.Gateway.PerProfile && a.cfg.Gateway.AutoStart }

// locate works out where the shared gateway or the profile's own is, or will be.
func (a *hermes) locate(ctx context.Context, name string, own bool) (gateway.Server, *client, error) {
	u, err := url.Parse(cmp.Or(a.cfg.Gateway.URL, "http://127.0.0.1:"+defaultPort))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return gateway.Server{}, nil, errors.New("Hermes's gatewayUrl is not an HTTP address. Write it like http://127.0.0.1:8642 in config.json.")
	}
	if err := gateway.Private(label, u); err != nil {
		return gateway.Server{}, nil, err
	}
	server := gateway.Server{Program: a.program, Settings: a.cfg.Gateway, URL: u, Args: []string{"gateway", "run"}}
	c := &client{key: a.cfg.Gateway.Key, profile: cmp.Or(strings.ToLower(name), defaultProfile)}
	if loopback.Is(u.Hostname()) { // this computer's profiles and keys are not another's
		// linco-connect saved "default" for whichever profile is active.
		profiles, _ := a.Profiles(ctx)
		i := slices.IndexFunc(profiles, func(p event.Profile) bool {
			return c.profile == defaultProfile && p.Default || c.profile != defaultProfile && p.ID == c.profile
		})
		if i < 0 {
			return server, nil, fmt.Errorf("Hermes has no profile called %s. Choose one with /profile.", name)
		}
		profile, theirs := profiles[i], readSettings(profiles[i].Dir)
		owner, port := profiles[0], cmp.Or(u.Port(), "80")
		if profile.ID != defaultProfile && (own || theirs.port != "" && (a.mayStartOwn() || a.cfg.Gateway.URL == "")) {
			base, _ := strconv.Atoi(port)
			owner, port = profile, cmp.Or(theirs.port, strconv.Itoa(base+1+int(crc32.ChecksumIEEE([]byte(profile.ID))%1000)))
		} else if a.cfg.Gateway.URL == "" {
			port = cmp.Or(readSettings(owner.Dir).port, port)
		}
		u.Host = net.JoinHostPort(u.Hostname(), port)
		c.profile, c.key, c.own = profile.ID, a.key(profile), owner == profile
		server.Env = []string{
			"HERMES_HOME=" + owner.Dir, "API_SERVER_ENABLED=true",
			"API_SERVER_HOST=" + u.Hostname(), "API_SERVER_PORT=" + port, "API_SERVER_KEY=" + a.key(owner),
		}
	}
	c.root, server.Probe = strings.TrimRight(u.String(), "/"), c.probe
	return server, c, nil
}

// key differs for each profile, so that one profile's gateway is never taken for another's.
func (a *hermes) key(profile event.Profile) string {
	return cmp.Or(a.cfg.Gateway.Key, readSettings(profile.Dir).key, a.ownKey()+"-"+profile.ID)
}
