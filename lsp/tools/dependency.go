package tools

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// maxBody bounds the source that a result shows of declarations, in bytes.
const maxBody = 6000

// packageFolders matches a path up to the last of the folders in which package managers and toolchains keep their sources.
var packageFolders = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^.*/(?:node_modules|(?:site|dist)-packages|typeshed-fallback|lib/python3[.\d]*|pkg/mod|registry/src/[^/]+|` +
		`(?:rustlib/src/rust|rustc-[\d.]+)/library|(?:usr|usr/local|homebrew)/include)/`)
})

// packagePath returns a dependency's file from its package on, or nothing for any other file.
func packagePath(path string) string {
	slashed := filepath.ToSlash(path)
	if folder := packageFolders().FindString(slashed); folder != "" {
		return slashed[len(folder):]
	}
	if i := strings.LastIndex(slashed, "/src/"); i >= 0 && disk.Exists(path[:i], "src", "builtin", "builtin.go") { // Go's own library
		return slashed[i+len("/src/"):]
	}
	return ""
}

// readable returns the text of a file whose lines a result may show: the workspace's own, or the source of a dependency.
// A project can point a server at any file of the computer, and of the others it returns nothing.
func (v view) readable(s *server.Server, path string) (text protocol.Text, inPackage string) {
	path = disk.Real(path)
	if rel, own := disk.Rel(v.project.Workspace, path); own {
		inPackage = packagePath("/" + rel)
	} else if inPackage = packagePath(path); inPackage == "" || !s.Route.Reads(path) && !strings.HasPrefix(inPackage, "c++/") {
		return s.Text(""), ""
	}
	raw, _ := disk.Read(path)
	return s.Text(raw), inPackage
}

// declarationText returns the declaration that starts on a line, with the comment above it. It goes by indentation.
func declarationText(text protocol.Text, line int) string {
	indentation := func(n int) int { return len(text.Line(n)) - len(strings.TrimLeft(text.Line(n), " \t")) }
	startsWith := func(n int, marks string) bool {
		trimmed := strings.TrimSpace(text.Line(n))
		return trimmed != "" && strings.ContainsRune(marks, rune(trimmed[0]))
	}
	start, end := line, line
	for startsWith(start-1, "/*#@") && line-start < 30 {
		start--
	}
	for n := line + 1; n < text.Lines(); n++ {
		switch {
		case strings.TrimSpace(text.Line(n)) == "":
			continue
		case indentation(n) > indentation(line), indentation(n) == indentation(line) && startsWith(n, "{})]"):
			end = n
			continue
		}
		break
	}
	return lines(text, start, end)
}

// lines returns the lines from first to last, counted from 0.
func lines(text protocol.Text, first, last int) string {
	var all []string
	for n := first; n <= min(last, text.Lines()); n++ {
		all = append(all, text.Line(n))
	}
	return strings.TrimPrefix(strings.Join(all, "\n"), protocol.BOM)
}
