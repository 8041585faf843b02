package wire

import (
	"fmt"
	"slices"
	"strings"
)

// Reports are those of an agent's built-in commands that change nothing, each with the arguments for which that holds.
type Reports map[string][]string

// Hint says which arguments a command takes.
func (r Reports) Hint(name string) string {
	if len(r[name]) == 0 {
		return ""
	}
	return "[" + strings.Join(r[name], "|") + "]"
}

// Line is the text that runs a command. It refuses any other arguments than those listed.
func (r Reports) Line(name, arguments string) (string, error) {
	if arguments = strings.ToLower(strings.TrimSpace(arguments)); arguments != "" && !slices.Contains(r[name], arguments) {
		return "", fmt.Errorf("From a chat, only `%s` can run. Do the rest on the computer.", strings.TrimSpace("/"+name+" "+r.Hint(name)))
	}
	return strings.TrimSpace("/" + name + " " + arguments), nil
}
