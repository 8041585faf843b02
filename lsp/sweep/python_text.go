package sweep

import (
	"strings"

	"linco-tray/lsp/protocol"
)

// These read Python's structure from its indentation, in a text whose comments and strings are blanked.

var (
	blockHead = pattern(`^\s*(?:async\s+)?(def|class)\s+`)
	classHead = pattern(`(?m)^[ \t]*class[ \t]+([\pL\pN_]+)`)
	baseName  = pattern(`^\s*(?:[\pL\pN_]+\.)*([\pL\pN_]+)\s*(=?)`)
)

// A block is a function or a class.
type block struct {
	class bool
	name  int // the offset of its name
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// blocksAround returns the functions and classes that hold an offset, from the inside out. A name is not in its own block.
func blocksAround(code string, offset int) (blocks []block) {
	depth := len(code)
	for end := offset; end >= 0 && depth > 0; end = strings.LastIndexByte(code[:end], '\n') {
		start := strings.LastIndexByte(code[:end], '\n') + 1
		line, _, _ := strings.Cut(code[start:], "\n")
		// A signature's closing bracket stands as far out as its def.
		if text := strings.TrimSpace(line); text == "" || text[0] == ')' || text[0] == ']' || indentation(line) >= depth {
			continue
		}
		depth = indentation(line)
		if head := blockHead().FindStringSubmatch(line); head != nil && start+len(head[0]) != offset {
			blocks = append(blocks, block{head[1] == "class", start + len(head[0])})
		}
	}
	return blocks
}

// pythonReach returns how the name that is declared at an offset can be reached, and the function that holds it.
func pythonReach(f *file, offset int) (reach, protocol.Range) {
	code := f.code()
	around := blocksAround(code, offset)
	switch {
	case dotted(f.text.Raw[:offset]) || len(around) > 0 && around[0].class:
		return member, protocol.Range{}
	case len(around) == 0:
		return topLevel, protocol.Range{}
	}
	outermost := around[0]
	for _, b := range around {
		if !b.class {
			outermost = b
		}
	}
	scope := protocol.Range{Start: f.text.Position(outermost.name), End: f.text.Position(blockEnd(code, outermost.name))}
	if lead, bracket := enclosing(code, offset); bracket == '(' && !strings.Contains(lead[min(len(lead), around[0].name):], "(") && len(lead) > around[0].name &&
		takesKeyword(code, offset) {
		return parameter, scope
	}
	return local, scope
}

// takesKeyword reports whether a call can name a parameter, as it cannot one after a star or before a slash.
func takesKeyword(code string, offset int) bool {
	for i, depth := offset, 0; i < len(code) && depth >= 0; i++ {
		switch code[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case ',':
			if depth == 0 && strings.HasPrefix(next(code[i+1:]), "/") {
				return false
			}
		}
	}
	return !strings.HasSuffix(code[:offset], "*")
}

func blockEnd(code string, name int) int {
	start := strings.LastIndexByte(code[:name], '\n') + 1
	end, depth := start, indentation(code[start:])
	for line := range strings.Lines(code[start:]) {
		if text := strings.TrimSpace(line); end > start && text != "" && text[0] != ')' && indentation(line) <= depth {
			break
		}
		end += len(line)
	}
	return end
}

// baseNames returns the offset of the last name of each base, for the class whose name is at an offset.
func baseNames(code string, name int) (offsets []int) {
	depth := 0
	var outer byte // the bracket that opened the list: ( for the bases, [ for type parameters
	for i := name; i < len(code) && (depth > 0 || code[i] != ':'); i++ {
		switch code[i] {
		case '(', '[':
			if depth++; depth == 1 {
				outer = code[i]
			}
		case ')', ']':
			depth--
			continue
		}
		if depth == 1 && outer == '(' && (code[i] == '(' || code[i] == ',') {
			if m := baseName().FindStringSubmatchIndex(code[i+1 : min(len(code), i+300)]); m != nil && m[4] == m[5] {
				offsets = append(offsets, i+1+m[2])
			}
		}
	}
	return offsets
}

func onSelf(before string) bool {
	return strings.HasSuffix(before, "self.") || strings.HasSuffix(before, "cls.")
}

// calledByName reports whether Python or pytest finds a declaration by its name: a special method, a fixture, or a parameter that asks for one.
func calledByName(code string, offset int, how reach) bool {
	name := protocol.Widen(code, offset, offset)
	if strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__") {
		return true
	}
	if how == parameter {
		offset = blocksAround(code, offset)[0].name
		if name != "self" && strings.HasPrefix(code[offset:], "test") {
			return true
		}
	}
	above := strings.TrimSuffix(code[:offset], lastLine(code[:offset]))
	for line := lastLine(strings.TrimSuffix(above, "\n")); strings.HasPrefix(strings.TrimSpace(line), "@"); line = lastLine(strings.TrimSuffix(above, "\n")) {
		if protocol.FindWord(line, "fixture") >= 0 {
			return name != "self"
		}
		above = strings.TrimSuffix(strings.TrimSuffix(above, "\n"), line)
	}
	return false
}

func inPythonExample(before string) bool {
	line := strings.TrimSpace(lastLine(before)) + " "
	return strings.HasPrefix(line, ">>> ") || strings.HasPrefix(line, "... ")
}

// mayQuoteType tells a short string, which can hold a type, from a comment or a docstring.
func mayQuoteType(prose string) bool {
	return !strings.HasPrefix(prose, "#") && !strings.HasPrefix(prose, `"""`) && !strings.HasPrefix(prose, "'''")
}

// takenFrom reports whether a name is imported from a module, or follows the module's name.
func takenFrom(code string, offset int, module string) bool {
	statement := lastLine(code[:offset])
	if lead, bracket := enclosing(code, offset); bracket == '(' && inImport(code, offset) {
		statement = lastLine(lead)
	}
	source, _, imports := strings.Cut(statement, " import")
	named := func(text string) bool { return protocol.Widen(text, len(text), len(text)) == module }
	return imports && named(source) || dotted(statement) && named(statement[:len(statement)-1])
}
