package hermes

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"go.yaml.in/yaml/v3"

	"linco-tray/bridge/agent/stdio"
	"linco-tray/bridge/event"
)

const defaultProfile = "default"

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
