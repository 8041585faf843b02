package postedit

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
	"linco-tray/lsp/server"
)

// importsFolder matches an import of a surrounding folder that does not name it.
var importsFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`['"]\.[./]*['"]|from \.+ |super::`) })

// dependents returns the files that may import the edited ones, the likeliest to be broken first.
// No request that all servers know tells, so it goes by the names under which a file is imported.
func dependents(ctx context.Context, s *server.Server, changes map[string]change) []string {
	var queue []string
	names := map[string]bool{}
	for path, c := range changes {
		if c.visible {
			queue = append(queue, path)
			maps.Copy(names, c.names)
		}
	}
	only, narrow := namers(ctx, s, changes)
	if only = slices.DeleteFunc(only, func(path string) bool { _, edited := changes[path]; return edited }); narrow && len(only) == 0 {
		return nil
	}
	slices.Sort(only)
	uses, users := map[string]map[string]bool{}, map[string]int{}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, path := range importers(ctx, s, queue[0]) {
			_, named := slices.BinarySearch(only, path)
			if _, edited := changes[path]; edited || narrow && !named || uses[path] != nil || ctx.Err() != nil {
				continue
			}
			uses[path] = map[string]bool{}
			text, _ := disk.Read(path)
			for word := range disk.Identifiers(text) {
				if names[word] && !uses[path][word] {
					uses[path][word] = true
					users[word]++
				}
			}
			if passesOn(path) {
				queue = append(queue, path)
			}
		}
	}
	// A changed name that few files use says more than one that all do.
	score := map[string]int{}
	for path, words := range uses {
		for word := range words {
			score[path] += 1000 * len(uses) / users[word]
		}
	}
	return slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(cmp.Compare(score[b], score[a]), cmp.Compare(a, b)) })
}

func stem(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), ".d")
}

func standsForFolder(path string) bool {
	return slices.Contains([]string{"index", "__init__", "mod"}, stem(path))
}

// passesOn reports whether a file commonly hands what it imports to its own importers.
func passesOn(path string) bool {
	return standsForFolder(path) || strings.HasPrefix(filepath.Ext(path), ".h")
}

func importers(ctx context.Context, s *server.Server, path string) (paths []string) {
	dir, words := filepath.Dir(path), []string{stem(path)}
	switch s.Route.Dialect {
	case catalog.Immediate:
		if !s.IsTypeScript() { // data and scripts stand alone
			return nil
		}
	case catalog.Clangd:
		words = []string{filepath.Base(path)}
	case catalog.Gopls:
		text, _ := disk.Read(path)
		paths, _ = s.Sources.Mentions(ctx, "package", func(other string) bool { return filepath.Dir(other) != dir })
		name := server.GoPackage(text)
		if name == "main" || strings.HasSuffix(path, "_test.go") {
			return paths
		}
		if words = []string{filepath.Base(dir) + `"`}; disk.Exists(dir, "go.mod") { // imported by the module's name
			words = append(words, name)
		}
	case catalog.Rust:
		if stem(path) == "lib" {
			words = []string{"use"}
		}
	}
	if standsForFolder(path) && s.Route.Dialect != catalog.Gopls {
		words = append(words, filepath.Base(dir))
		for _, keyword := range []string{"from", "require", "super"} {
			below, _ := s.Sources.Mentions(ctx, keyword, func(other string) bool { return !disk.Within(dir, other) })
			paths = append(paths, slices.DeleteFunc(below, func(other string) bool {
				text, _ := disk.Read(other)
				return !importsFolder().MatchString(text)
			})...)
		}
	}
	for _, word := range slices.Compact(words) {
		found, _ := s.Sources.Mentions(ctx, word, nil)
		paths = append(paths, found...)
	}
	return paths
}
