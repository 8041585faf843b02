package sandbox

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"linco-tray/bridge/danger"
	"linco-tray/bridge/paths"
)

// The search for credentials is bounded, since each one that is found costs every command a mount.
const (
	searchDepth = 2
	maxSearched = 400 // folders
	maxFound    = 100
)

// findCredentials lists the known stores of credentials, and the files that are named like them near the home folder
// and beside the project, such as another project's .env.
func findCredentials(home, project string) (found []string) {
	for _, name := range danger.UsualCredentials() {
		found = append(found, paths.Real(filepath.Join(home, name)))
	}
	known := len(found)
	type folder struct {
		path  string
		depth int
	}
	queue := []folder{{home, 0}}
	if parent := filepath.Dir(project); parent != home && !paths.NearTop(parent) {
		queue = append(queue, folder{parent, 1})
	}
	for i := 0; i < min(len(queue), maxSearched); i++ {
		entries, _ := os.ReadDir(queue[i].path) // what we cannot list, a command cannot either
		for _, entry := range entries {
			switch path := filepath.Join(queue[i].path, entry.Name()); {
			case path == project:
			case danger.Path(entry.Name()) != "" && !exists(filepath.Join(path, "pyvenv.cfg")):
				if len(found) < known+maxFound && !missingOrEmpty(path) {
					found = append(found, paths.Real(path))
				}
			case entry.IsDir() && searchable(entry.Name()) && queue[i].depth < searchDepth:
				queue = append(queue, folder{path, queue[i].depth + 1})
			}
		}
	}
	secret := found[:0]
	for _, path := range found {
		if !onlySettings(path) && !within(home, path) {
			secret = append(secret, path)
		}
	}
	return secret
}

// searchable leaves out hidden folders, and those that make macOS ask the person when a program looks into them.
func searchable(name string) bool {
	return name[0] != '.' && !strings.Contains(" node_modules Library Desktop Documents Downloads Pictures Music Movies ", " "+name+" ")
}

// onlySettings reports whether a file that may hold credentials holds none, but something that installs need:
// a registry's address, or a company's certificates.
func onlySettings(path string) bool {
	switch {
	case filepath.Base(path) == ".npmrc":
		text := smallFile(path)
		return text != "" && !strings.Contains(text, "_auth") && !strings.Contains(text, "_password") && !strings.Contains(text, "@")
	case filepath.Ext(path) == ".pem":
		text := smallFile(path)
		return strings.Contains(text, "CERTIFICATE") && !strings.Contains(text, "PRIVATE KEY")
	}
	return false
}

// listeningSockets lists the Unix sockets of Linux programs outside the sandbox. A read-only mount does not stop a
// connection, and the session bus, Docker or tmux would run anything for a command.
func listeningSockets() (found []string) {
	const listening = "00010000"
	runtimeDir := "/run/user/" + strconv.Itoa(os.Getuid())
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if fields, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok && strings.Contains(fields, " "+listening+" ") {
			path = paths.Real("/" + path)
			if isSocket(path) && !within(path, runtimeDir) && !needsPrivilege(path) {
				found = append(found, path)
			}
		}
	}
	return append(found, runtimeDir, "/tmp/tmux-"+strconv.Itoa(os.Getuid()))
}
