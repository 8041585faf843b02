package sweep

import (
	"regexp"
	"strings"
	"sync"
)

// These look at the text around a name. Where one takes code, its comments and strings are blanked.

const space = " \t\r\n"

var (
	importHead   = pattern(`(?:^|[\s;])(?:import|export)(?:\s+type|\s+[\w$]+\s*,)?$`)
	importLine   = pattern(`^\s*(?:from\s+\S+\s+)?import\s[\w$\s,.*]*$`)
	listOfNames  = pattern("^[\"'`][\\w$.:]+(?:, ?[\\w$.:]+)*[\"'`]$")
	titleOrPath  = pattern(`(?:\b(?:describe|context|suite|it|test|require|import)(?:\.\w+)?\s*\(|\bfrom|\bimport)\s*$`)
	typeHead     = pattern(`\b(?:class|interface|enum|type)\s+[\w$][^{}()]*$`)
	typeThenName = pattern(`([\w>*&\]])\s*(?:\w+::)*$`)
)

// pattern compiles a regular expression at its first use, which keeps it out of the program's start.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// tail is as much of a text's end as a pattern is tried on, so that a minified file costs no more than another.
func tail(text string) string { return text[max(0, len(text)-500):] }

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

// inBracesAfter reports whether a name stands directly between braces, and the code before them ends in a pattern.
func inBracesAfter(head *regexp.Regexp, code string, offset int) bool {
	lead, bracket := enclosing(code, offset)
	return bracket == '{' && head.MatchString(tail(lead))
}

// dotted reports whether a name follows a value, given the text before it.
func dotted(before string) bool {
	return strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "..") || strings.HasSuffix(before, "->")
}

func next(text string) string { return strings.TrimLeft(text, space) }

// isCall reports whether arguments follow a name, given the text after it.
func isCall(after string) bool {
	return strings.HasPrefix(after, "(") || strings.HasPrefix(after, " (") || strings.HasPrefix(after, "?.(") || strings.HasPrefix(after, "<")
}

func isAssigned(after string) bool {
	after = strings.TrimLeft(after, " ")
	return strings.HasPrefix(after, ":") || strings.HasPrefix(after, "=") && !strings.HasPrefix(after, "==")
}

// followsType reports whether a name may be a function's in its declaration, in a language that puts the type first.
func followsType(before string) bool {
	return typeThenName().MatchString(tail(before))
}

// enclosing returns the innermost bracket that is open at an offset, and the code before it. The bracket is 0 if there is none.
func enclosing(code string, offset int) (lead string, bracket byte) {
	for i, depth := offset-1, 0; i >= 0; i-- {
		switch code[i] {
		case ')', ']', '}':
			depth++
		case '(', '[', '{':
			if depth--; depth < 0 {
				return strings.TrimRight(code[:i], space), code[i]
			}
		}
	}
	return "", 0
}

func inParentheses(code string, offset int) bool {
	_, bracket := enclosing(code, offset)
	return bracket == '('
}

// inImport reports whether a name is in the list of an import, or of JavaScript's export { }.
func inImport(code string, offset int) bool {
	lead, bracket := enclosing(code, offset)
	return bracket != 0 && importHead().MatchString(tail(lead)) || importLine().MatchString(lastLine(tail(code[:offset])))
}

// startsEntry reports whether a name comes first in an entry of an object or a pattern, as opposed to a type.
func startsEntry(code string, offset int) bool {
	before := strings.TrimRight(code[:offset], space)
	lead, bracket := enclosing(code, offset)
	return bracket == '{' && !typeHead().MatchString(lastLine(tail(lead))) && (strings.HasSuffix(before, "{") || strings.HasSuffix(before, ","))
}

// looksShorthand reports whether a name stands alone between braces, as in {name} or {a, name = 1}.
func looksShorthand(code string, offset, length int) bool {
	after := next(code[offset+length:])
	return after != "" && code[offset] != ' ' && (after[0] == ',' || after[0] == '}' || after[0] == '=' && isAssigned(after)) && startsEntry(code, offset)
}

// isKey reports whether a name is the key of an entry between braces.
func isKey(code string, offset, length int) bool {
	return looksShorthand(code, offset, length) || strings.HasPrefix(next(code[offset+length:]), ":") && startsEntry(code, offset)
}

// isMethodHead reports whether a declared name is a method's, and not a function's.
func isMethodHead(code string, offset, length int) bool {
	return isCall(code[offset+length:]) && !strings.Contains(lastLine(code[:offset]), "function")
}

// namesSymbols reports whether the string between two offsets is only a name, a path of names or a list of them.
// A test's title, a module's name, Python's bytes and a docstring are not counted.
func namesSymbols(text string, start, end int) bool {
	before := lastLine(tail(text[:start]))
	after, _, _ := strings.Cut(text[end:], "\n")
	return listOfNames().MatchString(text[start:end]) && !strings.HasSuffix(before, "b") && !titleOrPath().MatchString(before) && strings.TrimSpace(before+after) != ""
}

// declaresFunction reports whether a name with parentheses after it is, in a script, a function's or a method's declaration.
func declaresFunction(code string, offset, length int) bool {
	before, depth := strings.TrimRight(code[:offset], space+"*"), 0
	if dotted(before) || strings.HasSuffix(before, "function") {
		return !dotted(before)
	}
	for i := offset + length; i < len(code); i++ {
		if code[i] == '(' {
			depth++
		} else if code[i] == ')' && depth > 1 {
			depth--
		} else if code[i] == ')' { // a body or a type follows a declaration's parameters
			after := strings.TrimLeft(code[i+1:], " ")
			return strings.HasPrefix(after, "{") || strings.HasPrefix(after, ":") && !strings.HasSuffix(before, "?")
		}
	}
	return false
}
