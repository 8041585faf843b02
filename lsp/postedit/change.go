package postedit

import (
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"linco-tray/lsp/disk"
)

// A change is what an edit did that other files can notice.
type change struct {
	visible bool            // it is more than comments, or the body of a Go function
	names   map[string]bool // the identifiers on its lines, and on the declarations around them
	removed map[string]bool // the identifiers on the lines that it removed or rewrote
	values  map[string]bool // the Go functions, variables and constants whose declarations it changed
	wide    bool            // it changed more than those
}

func changeOf(path, old string) change {
	now, _ := disk.Read(path)
	c := change{names: map[string]bool{}, removed: map[string]bool{}, values: map[string]bool{}, wide: filepath.Ext(path) != ".go"}
	shift := 0
	for _, e := range udiff.Lines(old, now) {
		c.add(path, old, e.Start, e.End, true)
		c.add(path, now, e.Start+shift, e.Start+shift+len(e.New), false)
		shift += len(e.New) - (e.End - e.Start)
	}
	return c
}

func (c *change) add(path, text string, start, end int, removed bool) {
	above, goBody := enclosing(text[:start], text[start:end]), false
	if len(above) > 0 {
		goBody = filepath.Ext(path) == ".go" && strings.HasPrefix(above[len(above)-1], "func ") && !strings.HasSuffix(strings.TrimSpace(above[len(above)-1]), "(")
	}
	noticed := false
	for line := range strings.Lines(text[start:end]) {
		if goBody = goBody && (indent(line) > 0 || isComment(path, line)); goBody || isComment(path, line) {
			continue
		}
		noticed = true
		for word := range disk.Identifiers(line) {
			c.names[word] = true
			c.removed[word] = c.removed[word] || removed
		}
	}
	if noticed {
		if c.visible = true; !c.wide {
			c.addValues(path, text, start, end, removed)
		}
		for word := range disk.Identifiers(strings.Join(above, " ")) {
			c.names[word] = true
		}
	}
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// enclosing returns the lines before a piece of text that are each indented less than the last, innermost first.
func enclosing(before, piece string) (lines []string) {
	for depth := indent(strings.TrimLeft(piece, "\r\n")); depth > 0 && before != ""; {
		cut := strings.LastIndexByte(before[:len(before)-1], '\n') + 1
		if line := before[cut:]; strings.TrimSpace(line) != "" && indent(line) < depth {
			lines, depth = append(lines, line), indent(line)
		}
		before = before[:cut]
	}
	return lines
}

// isComment reports whether a line is blank or a comment that no compiler reads.
func isComment(path, line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line == "//" || strings.HasPrefix(line, "// ") || strings.HasPrefix(line, "# ") && filepath.Ext(path) == ".py"
}
