package secrets

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"linco-tray/bridge/danger"
	"linco-tray/bridge/safefile"
)

const (
	// A project is searched this many folders deep, which reaches apps/web/.env, and at most so often.
	searchDepth = 3
	maxFolders  = 300
	searchGap   = 10 * time.Second

	maxFileBytes = 256 << 10
)

// project is the credential files that were found in one.
type project struct {
	searched time.Time
	files    map[string]time.Time // when each had last been changed when it was read
}

// readProject learns what is new in a project's credential files. Its top folder is looked at every time.
func (k *Known) readProject(dir string) {
	if dir == "" {
		return
	}
	p, depth := k.projects[dir], 1
	if p == nil {
		p = &project{files: map[string]time.Time{}}
	}
	if time.Since(p.searched) > searchGap {
		p.searched, depth = time.Now(), searchDepth
	}
	for _, path := range credentialFiles(dir, depth) {
		if _, known := p.files[path]; !known {
			p.files[path] = time.Time{}
		}
	}
	for other, old := range k.projects {
		if len(old.files) == 0 && time.Since(old.searched) > searchGap {
			delete(k.projects, other)
		}
	}
	k.projects[dir] = p
	for path, read := range p.files {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
			continue
		}
		// A file that is this new may change again within the same tick of the clock.
		if changed := info.ModTime(); !changed.Equal(read) || time.Since(changed).Abs() < 2*time.Second {
			p.files[path] = changed
			text, _ := safefile.ReadText(path) // what cannot be read here, the agent cannot read either
			k.readSettings(string(text))
		}
	}
}

func credentialFiles(top string, depth int) (files []string) {
	level, budget := []string{""}, maxFolders
	for ; depth > 0; depth-- {
		var below []string
		for _, dir := range level[:min(len(level), budget)] {
			budget--
			entries, _ := os.ReadDir(filepath.Join(top, dir)) // what cannot be listed has none
			for _, e := range entries {
				switch name := filepath.Join(dir, e.Name()); {
				case !e.IsDir() && danger.Path(name) != "":
					files = append(files, filepath.Join(top, name))
				case e.IsDir() && e.Name()[0] != '.' && !slices.Contains([]string{"node_modules", "vendor", "target", "venv"}, e.Name()):
					below = append(below, name)
				}
			}
		}
		level = below
	}
	return files
}

// setting matches a line of a .env, TOML, YAML, INI or indented JSON file.
var setting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[ \t#]*(?:export +|//\S+/:)?"?([\w.-]+)"?[ \t]*[=:][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|(\S.*?)(?:[ \t]+#.*)?[ \t\r]*$)`)
})

func (k *Known) readSettings(text string) {
	for _, match := range setting().FindAllStringSubmatch(text, -1) {
		name, value := match[1], match[2]+match[3]+match[4]
		k.learn(name, value)
		k.learn(name, strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(match[2]))
		// In such a file, what looks random is taken for a secret under any name.
		for _, word := range randomWords(value) {
			k.add(name, word)
		}
	}
}
