package postedit

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/server"
)

// In Go a function, variable or constant can break only the files that name it, unless another declaration takes
// its type or value from it. A type or a method can break any file that gets hold of a value.

var declaresValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:func|var|const) (\w+)[ (\[]`) })

// valueOf returns the name of the function, variable or constant that a top-level line declares.
func valueOf(head string) string {
	if match := declaresValue().FindStringSubmatch(head); match != nil {
		return match[1]
	}
	return ""
}

func opensBody(head string) bool {
	return strings.HasPrefix(head, "func ") && strings.HasSuffix(strings.TrimSpace(head), "{")
}

// addValues records the values that some lines of a Go file belong to, or that they may belong to something else.
func (c *change) addValues(path, text string, start, end int, removed bool) {
	head := ""
	if above := enclosing(text[:start], text[start:end]); len(above) > 0 {
		head = above[len(above)-1]
	}
	for line := range strings.Lines(text[start:end]) {
		if isComment(path, line) {
			continue
		}
		if indent(line) == 0 {
			head = line
		}
		switch name := valueOf(head); {
		case indent(line) > 0 && opensBody(head), strings.TrimRight(line, "\r\n") == "}":
		case name != "":
			c.values[name] = true
		case !removed && strings.HasPrefix(head, "import "): // only one that replaces another can change a type
		default:
			c.wide = true
		}
	}
}

// passesOnValue reports whether a mention is part of what a declaration other than the changed ones shows to others.
func passesOnValue(text string, m server.Mention, changed map[string]bool) bool {
	start := strings.LastIndexByte(text[:m.Offset], '\n') + 1
	above := append([]string{text[start:]}, enclosing(text[:start], text[start:])...)
	head := above[len(above)-1]
	return !m.Prose && (len(above) == 1 || !opensBody(head)) && !changed[valueOf(head)]
}

// namers returns the only files that the changes can break, if that is known.
func namers(ctx context.Context, s *server.Server, changes map[string]change) (paths []string, known bool) {
	values := map[string]bool{}
	for _, c := range changes {
		if c.wide {
			return nil, false
		}
		maps.Copy(values, c.values)
	}
	for value := range values {
		found, err := s.Sources.Mentions(ctx, value, nil)
		if err != nil {
			return nil, false
		}
		for _, path := range found {
			text, _ := disk.Read(path)
			if slices.ContainsFunc(server.Mentioned(path, text, value), func(m server.Mention) bool { return passesOnValue(text, m, values) }) {
				return nil, false
			}
		}
		paths = append(paths, found...)
	}
	return paths, true
}
