package sweep

import "strings"

var (
	useHead    = pattern(`(?m)^\s*(?:pub(?:\([\w: ]+\))?\s+)?use\s[\pL\pN_\s:,{}*]*\z`)
	structName = pattern(`\b[A-Z]\w*$`)
)

// inUse reports whether a name is part of a use declaration, given the text before it.
func inUse(before string) bool { return useHead().MatchString(tail(before)) }

// rustMember reports whether a name can only be a field, as in a.name and S { name: 1 }, or only a method, as in a.name().
func rustMember(code string, offset, length int) (field, method bool) {
	after := next(code[offset+length:])
	if dotted(code[:offset]) && code[offset-1] == '.' {
		method = strings.HasPrefix(after, "(") || strings.HasPrefix(after, "::")
		return !method, method
	}
	return strings.HasPrefix(after, ":") && !strings.HasPrefix(after, "::") && startsEntry(code, offset) && inBracesAfter(structName(), code, offset), false
}

// inMacro reports whether an offset lies in the arguments of a macro.
func inMacro(code string, offset int) bool {
	for lead, bracket := enclosing(code, offset); bracket != 0; lead, bracket = enclosing(code, len(lead)) {
		if strings.HasSuffix(lead, "!") {
			return true
		}
	}
	return false
}
