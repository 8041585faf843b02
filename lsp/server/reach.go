package server

import (
	"go/build/constraint"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"linco-tray/lsp/disk"
)

// parts tells which part of the repository a file belongs to, by the nearest of the markers, and which parts hold a find.
func (s *Sources) parts(found []string, markers ...string) (partOf func(path string) string, searched map[string]bool) {
	known := map[string]string{}
	partOf = func(path string) string {
		dir := filepath.Dir(path)
		if known[dir] == "" {
			known[dir] = disk.Root(s.feed.Root(), dir, markers)
		}
		return known[dir]
	}
	searched = map[string]bool{}
	for _, path := range found {
		if disk.Within(s.feed.Root(), path) {
			searched[partOf(path)] = true
		}
	}
	return partOf, searched
}

// GoSearched returns a test of whether a file can hold no use of a word beyond those that gopls found, in the given files.
// It searches one build: a module or the modules of a go.work, for one platform.
func (s *Sources) GoSearched(doc *Doc, word string, found []string) func(path string) bool {
	partOf, searched := s.parts(append(slices.Clip(found), doc.Path), "go.mod")
	work, _ := disk.Read(filepath.Join(s.spec.Root, "go.work"))
	inWork := func(module string) bool {
		return slices.ContainsFunc(strings.Fields(work), func(use string) bool { return filepath.Join(s.spec.Root, use) == module })
	}
	linked := func(module string) bool { // without such a line, a module uses only published copies of others
		text, _ := disk.Read(filepath.Join(module, "go.mod"))
		return strings.Contains(text, "=> .") || strings.Contains(text, "=> /")
	}
	initial, _ := utf8.DecodeRuneInString(word)
	own := partOf(doc.Path)
	_, native := builtHere(doc.Path)
	return func(path string) bool {
		if !unicode.IsUpper(initial) && filepath.Dir(path) != filepath.Dir(doc.Path) {
			return true
		}
		if module := partOf(path); !searched[module] && (!inWork(module) || !inWork(own)) {
			return !linked(module) && !linked(own)
		}
		always, here := builtHere(path)
		return always || here && native
	}
}

const platforms = " aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows zos" +
	" 386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm "

func isPlatform(tag string) bool { return strings.Contains(platforms, " "+tag+" ") }

// builtHere reports whether a Go file is in every build, and whether it is in this computer's default one.
// go/build knows this too, but brings the parser along and works at start-up.
func builtHere(path string) (always, here bool) {
	set := func(tag string) bool {
		return tag == runtime.GOOS || tag == runtime.GOARCH || tag == "gc" || tag == "unix" && runtime.GOOS != "windows" || strings.HasPrefix(tag, "go1.")
	}
	always, here = true, true
	for _, suffix := range slices.Backward(strings.Split(strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".go"), "_test"), "_")[1:]) {
		if !isPlatform(suffix) {
			break
		}
		always, here = false, here && set(suffix)
	}
	if rule := buildRule(path); rule != nil {
		always, here = false, here && rule.Eval(set)
	}
	return always, here
}

func buildRule(path string) (all constraint.Expr) {
	text, _ := disk.Read(path)
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if strings.HasPrefix(line, "package ") {
			break
		}
		if rule, err := constraint.Parse(strings.TrimSpace(line)); err == nil && all == nil {
			all = rule
		} else if err == nil {
			all = &constraint.AndExpr{X: all, Y: rule}
		}
	}
	return all
}

// TagsFor returns the build tags without which gopls leaves a Go file out. It finds a file's platform by itself.
func TagsFor(path string) string {
	var tags []string
	var collect func(constraint.Expr)
	collect = func(rule constraint.Expr) {
		switch rule := rule.(type) {
		case *constraint.AndExpr:
			collect(rule.X)
			collect(rule.Y)
		case *constraint.OrExpr:
			collect(rule.X)
			collect(rule.Y)
		case *constraint.TagExpr:
			if !isPlatform(rule.Tag) && !strings.HasPrefix(rule.Tag, "go1.") && !slices.Contains([]string{"unix", "cgo", "gc", "ignore"}, rule.Tag) {
				tags = append(tags, rule.Tag)
			}
		}
	}
	if _, here := builtHere(path); !here {
		collect(buildRule(path))
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(tags))), ",")
}
