package danger

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// patterns marks the arguments that are a search's pattern, or a script of sed or awk, and so no file.
func patterns(name string, args []string) []bool {
	marked := make([]bool, len(args))
	start, valued := 0, ""
	switch name {
	case "git":
		rest := skipOptions(args, gitOptions)
		if len(rest) == 0 || rest[0] != "grep" {
			return marked
		}
		start, valued = len(args)-len(rest)+1, "-A -B -C -m"
	case "grep", "egrep", "fgrep":
		valued = "-A -B -C -m"
	case "rg":
		valued = "-A -B -C -m -g -t -T --glob --type"
	case "awk", "gawk":
		valued = "-F -v"
	case "ag", "sed", "gsed", "jq", "yq", "perl":
	default:
		return marked
	}
	// Without -e, it is the first operand. But not after an option such as -f or --files, which makes that one a file.
	first := name != "perl" && (name != "yq" || len(args) > 1)
	for i := start; i < len(args) && args[i] != "--"; i++ {
		option, _, joined := strings.Cut(args[i], "=")
		long := strings.HasPrefix(option, "--")
		switch {
		case !strings.HasPrefix(option, "-"):
		case !oneOf(name, "jq yq ag") && (oneOf(option, "--regexp --expression") || !long && strings.Contains(option, "e")):
			if first = false; !joined && i+1 < len(args) && (long || strings.Index(option, "e") == len(option)-1 && !strings.Contains(option, "f")) {
				i++
				marked[i] = true
			}
		case long && (strings.Contains(option, "file") || strings.Contains(option, "from") || oneOf(option, "--pre --include --load") && name != "grep"),
			!long && strings.Contains(option, "f"), name == "jq" && option == "-L", strings.HasSuffix(name, "awk") && oneOf(option, "-i -l -E"):
			first = false
		}
	}
	if rest := skipOptions(args[start:], valued); first && len(rest) > 0 {
		i := len(args) - len(rest)
		if args[i] == "" && len(rest) > 1 && name == "sed" { // as in BSD's sed -i ''
			i++
		}
		marked[i] = true
	}
	return marked
}

// sedFile finds the file of a command that reads or writes one.
var sedFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[rRwW] +([~/.][^\n]*)`) })

// pattern judges what patterns marked. A script can still name files of its own.
func (s *scan) pattern(name, text string) {
	switch name {
	case "sed", "gsed":
		s.app.operand(text)
		for _, match := range sedFile().FindAllStringSubmatch(text, -1) {
			s.mention(match[1])
			s.names.quoted(match[1])
		}
	case "awk", "gawk":
		s.app.operand(text)
		s.literals(text)
	}
}

// isProse reports whether an argument is an exclusion or a message, which may name a file without touching it.
func isProse(name string, args []string, i int) bool {
	before := ""
	if i > 0 {
		before = args[i-1]
	}
	const excluding = "--exclude --exclude-dir --ignore"
	if option, _, _ := strings.Cut(args[i], "="); oneOf(option, excluding) || oneOf(before, excluding) {
		return true
	}
	if pattern := strings.TrimPrefix(args[i], ":"); oneOf(name, "git rg") && (strings.HasPrefix(pattern, "!") || strings.HasPrefix(pattern, "(exclude)")) {
		return true
	}
	if name == "git" && args[0] == "log" {
		return oneOf(before, "-S -G --grep") || strings.HasPrefix(args[i], "-S") || strings.HasPrefix(args[i], "-G")
	}
	return oneOf(name, "git gh") && (oneOf(before, "-m -am -qm --message --title --body --grep") || args[0] == "check-ignore")
}

// isIgnoreFile reports whether a file, such as .gitignore, holds patterns.
func isIgnoreFile(path string) bool {
	return strings.HasPrefix(base(path), ".") && strings.HasSuffix(path, "ignore")
}

// isSeparator reports whether an argument is a character to split or divide by.
func isSeparator(name string, args []string, i int) bool {
	return oneOf(name, "tr expr") || i > 0 && slices.Contains([]string{"cut -d", "sort -t", "awk -F"}, name+" "+args[i-1])
}
