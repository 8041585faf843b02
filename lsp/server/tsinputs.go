package server

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
)

const faultyTypeScript = "The project's TypeScript configuration has errors, so it may not be in force. Run tsc to see them."

func concernsTypeScript(path string) bool {
	return filepath.Ext(path) == ".json" || disk.IsPackage(path)
}

// configuresTypeScript looks inside a JSON file too, because a configuration can extend one of any name.
func configuresTypeScript(s *Server, path string) bool {
	name := filepath.Base(path)
	if filepath.Ext(name) != ".json" {
		return false
	}
	if strings.Contains(name, "sconfig") { // also in a generated folder, such as .nuxt
		return true
	}
	if s.Sources.skipped(path) {
		return false
	}
	text, _ := disk.Read(path)
	return strings.Contains(text, `"compilerOptions"`) || name != "package.json" && strings.Contains(text, `"extends"`)
}

// follow asks tsserver which files have joined its projects. With none, the answer is a line for each project.
func (t *typescript) follow(ctx context.Context, s *Server, since time.Time) error {
	if s.Docs.clock == 0 { // nothing was ever opened, so tsserver has no project
		return nil
	}
	var projects []struct {
		Info    projectVersion
		Files   []string
		Changes struct{ Added []string }
	}
	if err := tsserver(ctx, s, "synchronizeProjectList", protocol.Object{"knownProjects": t.followed}, &projects); err != nil {
		return err
	}
	t.followed = t.followed[:0]
	for _, p := range projects {
		t.followed = append(t.followed, p.Info)
		followTypeScript(s, append(p.Files, p.Changes.Added...), since)
	}
	return nil
}

// projectVersion is tsserver's name for one state of a project's list of files.
type projectVersion struct {
	Name    string `json:"projectName"`
	Version int    `json:"version"`
}

func followTypeScript(s *Server, files []string, since time.Time) {
	for _, name := range files {
		path, _ := protocol.Path(protocol.URI(name)) // which spells a drive's letter as the feed does
		// The compiler's own declarations change only with its version.
		if filepath.IsAbs(name) && (!strings.HasPrefix(filepath.Base(path), "lib.") || filepath.Base(filepath.Dir(path)) != "lib") {
			s.Sources.followFile(path, since)
		}
	}
}
