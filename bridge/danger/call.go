package danger

import (
	"path/filepath"
	"slices"
	"strings"
)

// call judges one program with its arguments, and whatever it runs in turn.
func (s *scan) call(args []string, in input) {
	if len(args) == 0 {
		return
	}
	if s.wrapped >= maxWrapped {
		s.add(unreadable)
		return
	}
	s.wrapped++
	defer func() { s.wrapped-- }()

	program, name, args := args[0], programName(args[0]), args[1:]
	s.addIf(strings.Contains(name, unknown) || name != "[" && strings.ContainsAny(name, "*?[{(") || strings.Contains(program, "{"), hidesName)
	s.addIf(name != program && s.fetched[base(program)], runsFetched)
	s.addIf(oneOf(name, "sudo sudoedit doas su pkexec run0 runuser runas gsudo"), elevates)
	s.app.call(program, args)
	s.addIf(isRelease(name, args), publishes)
	pattern := patterns(name, args)
	s.names.call(program, name, args, pattern)
	if s.wrapper(name, args, in) || s.interpreter(name, args, in) {
		return
	}
	s.effects(name, args)
	s.windowsEffects(name, args)
	for i, arg := range args {
		switch {
		case oneOf(name, "echo printf write-host write-output"):
			s.app.operand(arg)
			sentence := strings.Contains(arg, " ") && !strings.ContainsAny(arg, `/\`)
			if !sentence && (!in.toIgnoreFile || strings.ContainsAny(arg, "*?[")) { // the shell may list what a glob matches
				s.names.quoted(arg)
			}
		case oneOf(name, "cd pushd"), isSeparator(name, args, i):
			s.mention(arg) // a folder that has been followed
		case pattern[i]:
			s.pattern(name, arg)
		case !isProse(name, args, i):
			s.operand(arg)
			if _, file, _ := strings.Cut(arg, ":"); name == "git" && filepath.IsLocal(file) { // as in HEAD:.env
				s.operand(file)
			}
		}
	}
}

// wrapperOptions returns, for a program that runs its arguments, the options that take a value.
func wrapperOptions(name string) (valued string, ok bool) {
	switch name {
	case "sudo", "doas", "pkexec", "run0", "gsudo":
		return "-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir", true
	case "env":
		return "-u -C -P --unset --chdir", true
	case "xargs", "parallel":
		return "-a -d -E -I -J -j -L -n -P -s --arg-file --delimiter --max-args --max-procs", true
	case "timeout", "gtimeout":
		return "-k -s --kill-after --signal", true
	case "nice", "ionice", "watch":
		return "-n -c --adjustment --interval", true
	case "stdbuf":
		return "-i -o -e", true
	case "time", "strace", "ltrace":
		return "-o -e -s --format --output", true
	case "exec":
		return "-a", true
	case "flock":
		return "-w -E --timeout", true
	case "npx", "bunx", "pnpx", "uvx", "wsl", "xvfb-run":
		return "-p -d -u -s --package --from", true
	}
	return "", oneOf(name, "nohup setsid command builtin noglob busybox toybox caffeinate unbuffer chroot taskset chrt systemd-run")
}

// wrapper judges a program whose job is to run another, and reports whether it was one.
func (s *scan) wrapper(name string, args []string, in input) bool {
	switch {
	case name == "eval":
		s.script(strings.Join(skipOptions(args, ""), " "))
		return true
	case name == "trap" || name == "alias":
		for _, arg := range args {
			if name == "alias" {
				_, arg, _ = strings.Cut(arg, "=")
			}
			s.script(arg)
		}
		return true
	case name == "find" || name == "fd":
		s.find(args)
		return true
	case name == "command" && len(args) > 0 && oneOf(args[0], "-v -V"):
		return true
	case oneOf(name, "uv poetry pipenv pdm bundle pnpm npm yarn") && len(args) > 0 && oneOf(args[0], "run exec dlx"):
		if rest := skipOptions(args[1:], "--with --python"); args[0] != "run" || !oneOf(name, "pnpm npm yarn") {
			s.call(rest, in)
			return true
		}
	case name == "ssh":
		rest := skipOptions(args, "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w")
		s.operands(args[:len(args)-len(rest)])
		if len(rest) > 1 {
			s.script(strings.Join(rest[1:], " "))
		} else if len(rest) == 1 && !hasFlag(args, "NTG", "") {
			s.readsInput(in, s.script)
		}
		return true
	case oneOf(name, "su runuser script flock"):
		if i := slices.IndexFunc(args, func(a string) bool { return oneOf(a, "-c -lc -qc -qec --command") }); i >= 0 && i+1 < len(args) {
			s.script(args[i+1])
			return true
		}
		s.addIf(name == "script", takesInput)
	}
	valued, ok := wrapperOptions(name)
	if !ok {
		return false
	}
	rest := skipOptions(args, valued)
	options := args[:len(args)-len(rest)]
	if oneOf(name, "timeout gtimeout flock chroot taskset chrt") && len(rest) > 0 {
		rest = rest[1:]
	}
	split := name == "env" && hasFlag(options, "S", "split-string")
	for oneOf(name, "env sudo") && !split && len(rest) > 0 && strings.Contains(rest[0], "=") {
		rest = rest[1:]
	}
	s.operands(args[:len(args)-len(rest)])
	switch {
	case name == "watch":
		s.script(strings.Join(rest, " "))
	case split:
		attached := strings.TrimPrefix(strings.TrimPrefix(options[len(options)-1], "--split-string="), "-S")
		s.script(attached + " " + strings.Join(rest, " "))
	case oneOf(name, "xargs parallel") && len(rest) > 0:
		s.call(append(slices.Clip(rest), unknown), input{fixed: true})
	default:
		s.call(rest, in)
	}
	return true
}

func (s *scan) find(args []string) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "-delete":
			s.add(deletes)
		case oneOf(arg, "-exec -execdir -ok -okdir -x -X --exec --exec-batch"):
			end := slices.IndexFunc(args, func(a string) bool { return a == ";" || a == "+" })
			if end < 0 {
				end = len(args)
			}
			s.addIf(end > 0 && oneOf(programName(args[0]), "rm unlink"), deletes)
			s.call(args[:end], input{fixed: true})
			args = args[end:]
		case oneOf(arg, "-not !") && len(args) > 1 && oneOf(args[0], "-name -path"):
			args = args[2:]
		default:
			s.operand(arg)
		}
	}
}

func (s *scan) operands(args []string) {
	for _, arg := range args {
		s.operand(arg)
	}
}

// operand judges a word that may name a file, perhaps as in --file=PATH or curl's @PATH.
func (s *scan) operand(arg string) {
	s.names.operand(arg)
	s.mention(arg)
}

// mention is operand without the question of where the file lies.
func (s *scan) mention(arg string) {
	s.app.operand(arg)
	if !strings.HasPrefix(arg, "http://") && !strings.HasPrefix(arg, "https://") {
		s.addIf(credentials(arg[strings.LastIndexAny(arg, "=@")+1:], true) != "" || credentials(arg, true) != "", secrets)
	}
}
