package hermes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
	"go.yaml.in/yaml/v3"

	"linco-tray/bridge/agent/gateway"
	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/event"
	"linco-tray/bridge/loopback"
)

const (
	defaultProfile = "default"
	defaultPort    = "8642"
)

func (a *hermes) ProfileWord() string { return "profile" }

// Profiles reads the folders, because `hermes profile list` prints only a table for people.
func (a *hermes) Profiles(ctx context.Context) ([]event.Profile, error) {
	home := filepath.Clean(cmp.Or(a.cfg.Gateway.Home, stdio.Getenv(a.program.Environ(ctx), "HERMES_HOME"), filepath.Join(a.sys.Home, ".hermes")))
	active := strings.ToLower(strings.TrimSpace(readText(filepath.Join(home, "active_profile"))))
	if parent := filepath.Dir(home); filepath.Base(parent) == "profiles" {
		home, active = filepath.Dir(parent), filepath.Base(home)
	}
	profiles := []event.Profile{{ID: defaultProfile, Dir: home}}
	folders, _ := os.ReadDir(filepath.Join(home, "profiles"))
	for _, folder := range folders {
		dir := filepath.Join(home, "profiles", folder.Name())
		if info, err := os.Stat(dir); err == nil && info.IsDir() && !strings.HasPrefix(folder.Name(), ".") {
			profiles = append(profiles, event.Profile{ID: folder.Name(), Dir: dir})
		}
	}
	for i := range profiles {
		profiles[i].Model = readSettings(profiles[i].Dir).model
	}
	profiles[max(0, slices.IndexFunc(profiles, func(p event.Profile) bool { return p.ID == active }))].Default = true
	return profiles, nil
}

func readText(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimPrefix(string(data), "\ufeff")
}

// settings is the little that we need of a profile's own. Hermes itself reports a file that is broken.
type settings struct{ model, key, port string }

func readSettings(dir string) settings {
	var config map[string]any
	_ = yaml.Unmarshal([]byte(readText(filepath.Join(dir, "config.yaml"))), &config)
	get := func(path string) string {
		var value any = config
		for key := range strings.SplitSeq(path, ".") {
			members, _ := value.(map[string]any)
			value = members[key]
		}
		switch value.(type) {
		case string, int:
			return fmt.Sprint(value)
		}
		return ""
	}
	env, _ := godotenv.Unmarshal(readText(filepath.Join(dir, ".env")))
	s := settings{model: cmp.Or(get("model.default"), get("model")), key: env["API_SERVER_KEY"], port: env["API_SERVER_PORT"]}
	for _, section := range []string{"platforms.api_server.", "gateway.platforms.api_server."} {
		s.key = cmp.Or(s.key, get(section+"extra.key"), get(section+"key"))
		s.port = cmp.Or(s.port, get(section+"extra.port"), get(section+"port"))
	}
	return s
}

// locate works out where the profile's gateway is, or will be.
func (a *hermes) locate(ctx context.Context, name string) (gateway.Server, *client, error) {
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
		port := cmp.Or(u.Port(), "80")
		if profile.ID != defaultProfile && a.cfg.Gateway.PerProfile && a.cfg.Gateway.AutoStart {
			base, _ := strconv.Atoi(port)
			port = cmp.Or(theirs.port, strconv.Itoa(base+1+int(crc32.ChecksumIEEE([]byte(profile.ID))%1000)))
		} else if a.cfg.Gateway.URL == "" {
			port = cmp.Or(theirs.port, port)
		}
		u.Host = net.JoinHostPort(u.Hostname(), port)
		// A key for each profile, so that one profile's gateway is never taken for another's.
		c.profile, c.key = profile.ID, cmp.Or(c.key, theirs.key, a.ownKey()+"-"+profile.ID)
		server.Env = []string{
			"HERMES_HOME=" + profile.Dir, "API_SERVER_ENABLED=true",
			"API_SERVER_HOST=" + u.Hostname(), "API_SERVER_PORT=" + port, "API_SERVER_KEY=" + c.key,
		}
	}
	c.root, server.Probe = strings.TrimRight(u.String(), "/"), c.probe
	return server, c, nil
}
