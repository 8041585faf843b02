package danger

import (
	"slices"
	"strings"
)

// interpreter judges a shell or a language's interpreter, and reports whether it was one.
func (s *scan) interpreter(name string, args []string, in input) bool {
	run, inline, valued := s.code, "", ""
	switch strings.TrimRight(name, "0123456789.") {
	case "sh", "bash", "zsh", "dash", "ksh", "mksh", "ash", "fish", "csh", "tcsh", "nu":
		run, inline, valued = s.script, "c", "-o -O +o +O --rcfile --init-file"
	case "source":
		run = s.script
	case "python", "pypy", "ipython":
		inline, valued = "c", "-W -X"
	case "node", "nodejs", "deno", "bun", "tsx", "ts-node":
		inline, valued = "ep", "-r --require --import"
	case "perl", "ruby", "irb", "lua", "osascript":
		inline = "eE"
	case "php":
		inline, valued = "r", "-d"
	default:
		if name != "." {
			return s.windowsShell(name, args, in)
		}
		run = s.script
	}
	shell := strings.HasPrefix(valued, "-o")
	var given, stdin, other bool
	for len(args) > 0 && args[0] != "-" && (strings.HasPrefix(args[0], "-") || shell && strings.HasPrefix(args[0], "+")) {
		option := args[:1]
		args = args[1:]
		if long, text, ok := strings.Cut(option[0], "="); ok && oneOf(long, "--eval --print --command") {
			run(text)
			other = true
			continue
		}
		s.operand(option[0])
		given = given || hasFlag(option, inline, "") || oneOf(option[0], "--eval --print --command")
		// To Perl and Ruby, -i means editing in place.
		prompts := oneOf(option[0], "-i --interactive") && !shell && !oneOf(name, "perl ruby")
		stdin = stdin || prompts || hasFlag(option, "s", "") && shell
		other = other || oneOf(option[0], "--version -V --help -h --test") || !shell && (option[0] == "-v" || strings.HasPrefix(option[0], "-m"))
		if len(args) > 0 && (oneOf(option[0], valued) || shell && option[0][1:] != "" && option[0][1] != '-' && strings.HasSuffix(option[0], "o")) {
			args = args[1:]
		}
	}
	switch {
	case given && len(args) > 0:
		run(args[0])
		args = args[1:]
		s.addIf(stdin && !shell, takesInput)
	case stdin || !other && (len(args) == 0 || isStream(args[0])):
		s.readsInput(in, run)
	case len(args) > 0:
		s.addIf(s.fetched[base(args[0])], runsFetched)
	}
	for _, arg := range args {
		s.operand(arg)
	}
	return true
}

func (s *scan) readsInput(in input, run func(string)) {
	s.addIf(!in.fixed, takesInput)
	run(in.text)
}

func isStream(path string) bool {
	return path == "-" || path == "/dev/stdin" || path == "/dev/tty" ||
		slices.ContainsFunc([]string{"/dev/fd/", "/dev/tcp/", "/proc/self/fd/"}, func(p string) bool { return strings.HasPrefix(path, p) })
}

// code judges source in a language that we do not parse, by the paths and few calls that stand out in it.
func (s *scan) code(text string) {
	s.addIf(strings.TrimSpace(text) == unknown, hidesName)
	s.addIf(strings.Contains(text, "rmtree") || strings.Contains(text, "rm_rf") || strings.Contains(text, "rm -rf") ||
		strings.Contains(text, "rmSync") && strings.Contains(text, "recursive"), deletes)
	s.app.code(text)
	s.literals(text)
}

// literals judges the strings in source code. A stray apostrophe shifts the quotes, so any piece after one may be a path.
func (s *scan) literals(code string) {
	writes := hasAny(code, "write Write append put dump set_key file= >")
	for i, piece := range strings.Split(strings.NewReplacer(`"`, "'", "`", "'").Replace(code), "'") {
		if i == 0 {
			continue
		}
		if i%2 == 1 {
			s.mention(piece)
		}
		s.names.quoted(piece)
		if writes {
			s.names.fill(piece)
		}
	}
}
