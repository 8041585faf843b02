package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"linco-tray/bridge/render"
)

// args are a command's arguments.
type args struct {
	words []string
	flags map[string]string // by name without the dashes; a switch has an empty value
}

// split cuts text at white space. Double quotes group, and inside them only \\ and \" are escapes, so that a Windows
// path needs none. Curly quotes group too, because a phone's keyboard types them.
func split(text string) ([]string, error) {
	var words []string
	var word strings.Builder
	var closer rune // the quote that ends the open group
	started := false
	runes := []rune(text)
	for i := 0; i < len(runes); i++ {
		switch c := runes[i]; {
		case closer != 0 && c == '\\' && escapes(runes[i+1:], word.Len() == 0):
			i++
			word.WriteRune(runes[i])
		case closer != 0 && c == closer:
			closer = 0
		case closer == 0 && c == '"':
			closer, started = '"', true
		case closer == 0 && c == '“' && !started:
			closer, started = '”', true
		case closer == 0 && unicode.IsSpace(c):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			started = false
		default:
			word.WriteRune(c)
			started = true
		}
	}
	if closer != 0 {
		return nil, fmt.Errorf("A quote is not closed. Add the missing %c.", closer)
	}
	if started {
		words = append(words, word.String())
	}
	return words, nil
}

// escapes reports whether a backslash escapes what follows it. The platform does not escape backslashes, so two
// stay two at the start of a path like "\\host\share", and one stays at the end of a path like "D:\".
func escapes(rest []rune, atStart bool) bool {
	switch {
	case len(rest) == 0:
		return false
	case rest[0] == '\\':
		return !atStart
	default:
		return rest[0] == '"' && slices.Contains(rest[1:], '"')
	}
}

// parse reads a call's arguments. Each name in allowed is a flag; one that ends in "=" takes a value.
func parse(call Call, allowed ...string) (args, error) {
	a := args{flags: map[string]string{}}
	words, err := split(call.Text)
	if err != nil {
		return a, err
	}
	for i := 0; i < len(words); i++ {
		// Phones turn two hyphens into a dash.
		flag, ok := strings.CutPrefix(words[i], "--")
		if !ok {
			flag, ok = strings.CutPrefix(words[i], "—")
		}
		if !ok {
			a.words = append(a.words, words[i])
			continue
		}
		name, value, joined := strings.Cut(flag, "=")
		name = strings.ToLower(name)
		switch {
		case slices.Contains(allowed, name) && !joined:
		case !slices.Contains(allowed, name+"="):
			return a, fmt.Errorf("`/%s` has no option %q. `/help` shows how to call it.", call.Name, render.Shorten(words[i], 40))
		case !joined && i+1 < len(words):
			i++
			value = words[i]
			fallthrough
		default:
			if value == "" {
				return a, fmt.Errorf("`--%s` needs a value after it.", name)
			}
		}
		a.flags[name] = value
	}
	return a, nil
}

func (a args) has(flag string) bool {
	_, ok := a.flags[flag]
	return ok
}

// maxListed bounds how many conversations or rounds one command returns.
const maxListed = 50

// count reads the arguments' only word as a number of items.
func (a args) count(fallback int) (int, error) {
	if len(a.words) == 0 {
		return fallback, nil
	}
	n, err := strconv.Atoi(a.words[0])
	if err != nil || len(a.words) > 1 || n < 1 || n > maxListed {
		return 0, fmt.Errorf("%q is not a count. Give one number from 1 to %d.", render.Shorten(strings.Join(a.words, " "), 40), maxListed)
	}
	return n, nil
}

// quote writes one argument so that split reads it back.
func quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`"\“`, c) }) {
		return word
	}
	escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word)
	if strings.HasPrefix(word, `\`) {
		return `\"` + escaped[2:] + `"` // see escapes: the first backslash stands before the quote
	}
	return `"` + escaped + `"`
}
