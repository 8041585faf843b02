package server

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"linco-tray/lsp/catalog"
	"linco-tray/lsp/disk"
)

// Sources are the files on disk that bear on a server's answers.
type Sources struct {
	spec    Spec
	feed    *disk.Feed
	outside *disk.Watchlist // what the server has read, and the feed does not cover
	skip    *disk.Skipper
	words   *disk.Words // nil until the first search
}

// note keeps the folders to skip and the index of words up to date.
func (s *Sources) note(changes disk.Changes) {
	for path, kind := range changes {
		if disk.DecidesSkipping(path) {
			s.skip, s.words = disk.NewSkipper(s.spec.Exclude), nil
		}
		if s.words != nil && s.has(path) {
			s.words.Update(path, kind)
		}
	}
}

func (s *Sources) close() {
	s.feed.Close()
	s.outside.Close()
}

// skipped reports whether a file lies in a folder that holds no source.
func (s *Sources) skipped(path string) bool {
	if disk.Within(s.spec.Root, path) {
		return s.skip.Below(s.spec.Root, path)
	}
	return s.skip.Below(s.feed.Root(), path)
}

// has reports whether a file of the repository is source in the server's language.
func (s *Sources) has(path string) bool { return s.spec.Route.Reads(path) && !s.skipped(path) }

// isOwn is has for the files under the server's root.
func (s *Sources) isOwn(path string) bool { return disk.Within(s.spec.Root, path) && s.has(path) }

func (s *Sources) own() []string {
	return slices.DeleteFunc(s.feed.Files(s.spec.Route.Reads), func(path string) bool { return !s.isOwn(path) })
}

func (s *Sources) index() *disk.Words {
	if s.words == nil {
		s.words = disk.NewWords(slices.DeleteFunc(s.feed.Files(s.spec.Route.Reads), s.skipped))
	}
	return s.words
}

// Mentions returns the files under the server's root that hold a word, less those to skip.
func (s *Sources) Mentions(ctx context.Context, word string, skip func(path string) bool) ([]string, error) {
	return s.index().Find(ctx, word, func(path string) bool { return skip != nil && skip(path) || !disk.Within(s.spec.Root, path) })
}

// Holding returns the sources that hold a word, less those to skip, in the whole repository and not only under the server's root.
// For TypeScript they include the components that the server cannot read.
func (s *Sources) Holding(ctx context.Context, word string, skip func(path string) bool) ([]string, error) {
	sources, err := s.index().Find(ctx, word, func(path string) bool { return skip != nil && skip(path) })
	if err != nil || !s.spec.IsTypeScript() {
		return sources, err
	}
	components, err := disk.NewWords(s.feed.Files(func(name string) bool {
		return slices.Contains([]string{".vue", ".svelte", ".astro"}, catalog.Extension(name)) && !s.spec.Route.Reads(name)
	})).Find(ctx, word, s.skipped)
	return append(sources, components...), err
}

// Files lists the repository's files by their names, generated ones too. Installed packages are left out.
func (s *Sources) Files(keep func(name string) bool) []string { return s.feed.Files(keep) }

// Repository is the folder whose changes the server hears of.
func (s *Sources) Repository() string { return s.feed.Root() }

// followFile follows a file of an installed package, with the folders above it, which hold the package's
// manifest and the packages that it can import.
func (s *Sources) followFile(path string, since time.Time) {
	for dir := filepath.Dir(path); !s.feed.Follows(dir) && s.outside.Add(dir, since); {
		if dir = filepath.Dir(dir); !strings.Contains(dir, "node_modules") {
			return
		}
	}
}
