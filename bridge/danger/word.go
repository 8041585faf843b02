package danger

import (
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for text that only exists at run time. It is a private-use letter, so it survives another parse.
const unknown = "\uE000"

// word returns a word as the program would get it.
func (s *scan) word(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	text := s.render(w.Parts, func(byte) bool { return true })
	// Meant for PowerShell or cmd, its backslashes would part folders.
	if windows := s.render(w.Parts, nil); windows != text {
		s.mention(windows)
		if runtime.GOOS == "windows" {
			s.names.operand(windows)
		}
	}
	s.app.notice(text)
	return text
}

func (s *scan) words(list []*syntax.Word) []string {
	args := make([]string, len(list))
	for i, w := range list {
		args[i] = s.word(w)
	}
	return args
}

func (s *scan) hereDocument(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	if end := r.Word.Lit(); end == "" || strings.Contains(end, `\`) { // a quoted delimiter turns escapes off
		return s.render(r.Hdoc.Parts, nil)
	}
	return s.render(r.Hdoc.Parts, func(c byte) bool { return c != '"' && escapedInQuotes(c) })
}

func escapedInQuotes(c byte) bool { return strings.IndexByte("$`\"\\", c) >= 0 }

// render joins the parts, dropping each backslash that escapes the next byte.
func (s *scan) render(parts []syntax.WordPart, escapes func(byte) bool) string {
	var b strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			for i := 0; i < len(p.Value); i++ {
				if p.Value[i] == '\\' && escapes != nil && i+1 < len(p.Value) && escapes(p.Value[i+1]) {
					i++
				}
				b.WriteByte(p.Value[i])
			}
		case *syntax.SglQuoted:
			text := p.Value
			if p.Dollar {
				text, _, _ = expand.Format(&expand.Config{}, text, nil)
			}
			b.WriteString(text)
		case *syntax.DblQuoted:
			b.WriteString(s.render(p.Parts, escapedInQuotes))
		case *syntax.ProcSubst:
			b.WriteString("/dev/fd/63")
		case *syntax.ParamExp:
			switch {
			case p.Param != nil && p.Param.Value == "HOME":
				b.WriteString("~")
			case p.Param != nil && p.Param.Value == "LINCO_HOME":
				b.WriteString("~/" + usualHome)
			case p.Param != nil && p.Param.Value == "PWD" && p.Exp == nil && p.Repl == nil && p.Slice == nil:
				b.WriteString(".")
			default:
				b.WriteString(unknown)
			}
		default:
			b.WriteString(unknown)
		}
	}
	return b.String()
}

func base(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// programName reduces the ways to name a program to one: "C:\Git\GIT.EXE" is "git".
func programName(arg string) string {
	name := strings.ToLower(base(arg))
	for _, ext := range []string{".exe", ".cmd", ".bat", ".com"} {
		name = strings.TrimSuffix(name, ext)
	}
	return name
}

// oneOf reports whether the word is in a list that spaces part.
func oneOf(word, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == word {
			return list != ""
		}
	}
	return false
}

// hasAny reports whether the text holds any item of such a list.
func hasAny(text, list string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if strings.Contains(text, item) {
			return true
		}
	}
	return false
}

func anyOf(args []string, list string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return oneOf(strings.ToLower(arg), list) })
}

// hasFlag looks for any of the short letters, alone or grouped, or for the long option, which may be shortened.
func hasFlag(args []string, letters, long string) bool {
	for _, arg := range args {
		name, isLong := strings.CutPrefix(arg, "--")
		name, _, _ = strings.Cut(name, "=")
		switch {
		case arg == "--":
			return false
		case isLong && name != "" && strings.HasPrefix(long, name):
			return true
		case !isLong && strings.HasPrefix(arg, "-") && strings.ContainsAny(name, letters):
			return true
		}
	}
	return false
}

// skipOptions returns the arguments from the first operand on. valued lists the options that take the next word.
func skipOptions(args []string, valued string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option := args[0]
		args = args[1:]
		if option == "--" {
			break
		}
		grouped := len(option) == 3 && option[1] != '-' && !oneOf(option[:2], valued) && oneOf("-"+option[2:], valued)
		if len(args) > 0 && (grouped || oneOf(option, valued)) {
			args = args[1:]
		}
	}
	return args
}
