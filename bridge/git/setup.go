package git

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"linco-tray/bridge/paths"
)

// Setup is where git finds the programs that it runs by itself in a repository.
type Setup struct {
	Hooks string   // the folder
	Files []string // the repository's config and all that it includes, which may be missing
	// Settings are those of the repository's own that are not known to be plain data, as "key=value".
	Settings []string
}

// plainKeys are what git itself writes on init, clone, branch and push. None names a program.
var plainKeys = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|worktree|sparsecheckout|sparsecheckoutcone)` +
		`|remote\..*\.(url|fetch|tagopt|mirror|promisor|partialclonefilter)|branch\..*\.(remote|merge|rebase)|submodule\..*\.(url|active)|user\.(name|email)|extensions\.\w+)$`)
})

// Setup reads that of the repository whose working tree, or whose own folder if it is bare, is top.
func (p Program) Setup(ctx context.Context, top, home string) (Setup, error) {
	out, err := p.Feed(ctx, top, "", "config", "-z", "--list", "--show-scope", "--show-origin")
	var s Setup
	for entry := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(entry) < 3 || entry[0] == "command" { // which is our own
			continue
		}
		file := paths.Abs(strings.TrimPrefix(entry[1], "file:"), top, home)
		key, value, _ := strings.Cut(entry[2], "\n")
		if key == "core.hookspath" && value != "" {
			s.Hooks = paths.Abs(value, top, home)
		}
		if entry[0] != "local" && entry[0] != "worktree" {
			continue
		}
		files := []string{file}
		if strings.HasPrefix(key, "include") && strings.HasSuffix(key, ".path") {
			files = append(files, paths.Abs(value, filepath.Dir(file), home))
		}
		for _, file := range files {
			if !slices.Contains(s.Files, file) {
				s.Files = append(s.Files, file)
			}
		}
		if !plainKeys().MatchString(key) {
			s.Settings = append(s.Settings, key+"="+value)
		}
	}
	if s.Hooks == "" && len(s.Files) > 0 {
		s.Hooks = filepath.Join(filepath.Dir(s.Files[0]), "hooks")
	} else if s.Hooks == "" {
		s.Hooks = filepath.Join(top, ".git", "hooks")
	}
	return s, err
}
