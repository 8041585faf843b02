package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"linco-tray/bridge/git"
	"linco-tray/bridge/paths"
)

// A survey runs twice in a turn, so it is bounded. It looks at the nearest folders first.
const (
	surveyedFolders      = 10_000
	surveyedRepositories = 100
)

// Survey is all that git would run by itself in some folders: each hook and each setting, with the file that holds it.
// No mount can protect a repository that a command has only just made, so a turn's end compares two surveys.
type Survey map[string]string

// TakeSurvey looks at the repositories in and around the folders.
func TakeSurvey(ctx context.Context, program git.Program, home string, folders []string) Survey {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	survey := Survey{}
	for _, dir := range folders {
		dir = paths.Real(dir)
		tops := findRepositories(dir, surveyedFolders, func(path string) bool {
			return filepath.Base(path) != "node_modules" && (filepath.Dir(path) != paths.Real(home) || searchable(filepath.Base(path)))
		})
		if top := topOf(dir, paths.Real(home)); top != "" {
			tops = slices.Insert(tops, 0, top)
		}
		for _, top := range tops[:min(len(tops), surveyedRepositories)] {
			survey.add(ctx, program, top, home)
		}
	}
	return survey
}

func (s Survey) add(ctx context.Context, program git.Program, top, home string) {
	setup, err := program.Setup(ctx, top, home)
	if err != nil && !errors.Is(err, git.ErrMissing) {
		s["unreadable "+top] = filepath.Join(top, ".git")
	}
	for _, setting := range setup.Settings {
		s[setup.Files[0]+"\x00"+setting] = setup.Files[0]
	}
	for _, hook := range hooksIn(setup.Hooks) {
		info, _ := os.Stat(hook)
		if info != nil && info.Mode().IsRegular() {
			s[fmt.Sprint(hook, info.Mode(), info.Size(), sha256.Sum256([]byte(smallFile(hook))))] = hook
		}
	}
}

// Since lists the files that hold something which an earlier survey did not find.
func (s Survey) Since(earlier Survey) []string {
	added := maps.Clone(s)
	maps.DeleteFunc(added, func(item, _ string) bool { return earlier[item] != "" })
	return slices.Compact(slices.Sorted(maps.Values(added)))
}
