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
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

const maxDependents = 1000

// importsFolder matches an import of a surrounding folder that does not name it.
var importsFolder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`['"]\.[./]*['"]|from \.+ |super::`) })

// dependents returns the files that may import the edited ones, those that use the changed names first.
// No server-neutral request tells, so it goes by the names under which a file is imported.
func dependents(ctx context.Context, s *server.Server, edited map[string]string, names map[string]bool) []string {
	likelihood := map[string]int{}
	for queue := slices.Sorted(maps.Keys(edited)); len(queue) > 0 && len(likelihood) < maxDependents; queue = queue[1:] {
		for _, path := range importers(ctx, s, queue[0]) {
			_, known := likelihood[path]
			if _, own := edited[path]; known || own || ctx.Err() != nil {
				continue
			}
			text, _ := disk.Read(path)
			if likelihood[path] = mentionsAny(text, names); passesOn(path) {
				queue = append(queue, path)
			}
		}
	}
	return slices.SortedFunc(maps.Keys(likelihood), func(a, b string) int { return cmp.Or(likelihood[b]-likelihood[a], cmp.Compare(a, b)) })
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
	case catalog.Prompt:
		if !s.IsTypeScript() { // data and scripts stand alone
			return nil
		}
	case catalog.Clangd:
		words = []string{filepath.Base(path)}
	case catalog.Gopls:
		text, _ := disk.Read(path)
		_, clause, _ := strings.Cut("\n"+strings.TrimPrefix(text, protocol.BOM), "\npackage ")
		paths, _ = s.Mentions(ctx, "package", func(other string) bool { return filepath.Dir(other) != dir })
		words = []string{filepath.Base(dir), protocol.Widen(clause, 0, 0)}
		if words[1] == "main" || strings.HasSuffix(path, "_test.go") {
			return paths
		}
	case catalog.Rust:
		if stem(path) == "lib" {
			words = []string{"use"}
		}
	}
	if standsForFolder(path) {
		words = append(words, filepath.Base(dir))
		for _, keyword := range []string{"from", "require", "super"} {
			below, _ := s.Mentions(ctx, keyword, func(other string) bool { return !disk.Within(dir, other) })
			paths = append(paths, slices.DeleteFunc(below, func(other string) bool {
				text, _ := disk.Read(other)
				return !importsFolder().MatchString(text)
			})...)
		}
	}
	for _, word := range slices.Compact(words) {
		found, _ := s.Mentions(ctx, word, nil)
		paths = append(paths, found...)
	}
	return paths
}
