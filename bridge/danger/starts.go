package danger

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// withVerbs are the programs whose first argument says what they do, so that their name alone would cover too much.
	withVerbs = "git go npm pnpm yarn bun deno cargo rustup docker podman kubectl helm terraform make just task gradle gradlew mvn dotnet " +
		"pip uv poetry pdm pipenv bundle gem rake rails composer gh glab swift flutter dart mix zig brew apt systemctl aws gcloud az"
	// runsArguments are the programs that run code or commands from their arguments, beside wrappers.
	runsArguments = "sh bash zsh dash ksh mksh ash fish csh tcsh nu pwsh powershell cmd source . eval trap alias python pypy ipython py node nodejs " +
		"tsx ts-node perl ruby irb lua luajit php osascript rscript java julia awk gawk sed gsed find fd ssh su script tmux screen sqlite psql mysql " +
		"vi vim nvim emacs ex ed gdb lldb tar rsync curl wget nc ncat socat expect hash set shopt enable read printf start open xdg-open"
	// runningVerbs do the same, as in `go run` and `docker exec`, or set what runs later, as in `git config`.
	runningVerbs = "run exec x dlx eval repl shell tool env config alias bisect rebase submodule difftool mergetool compose container api create init"
	// runningOptions make an ordinary command run another, as in `go test -exec`.
	runningOptions = "exec toolexec vettool ldflags extld pre upload-pack receive-pack script-shell node-options eval config open-files-in-pager compress-program"
)

// Starts returns how each command of a line begins, such as "go test", for a person to approve all that begin so.
// It returns nil if that would say too little about the line: if it has a shell, an interpreter or a wrapper, sets or
// expands a variable, substitutes a command, redirects to or from a file, or runs in the background.
func Starts(line string) (starts []string) {
	file, err := parse(line)
	if err != nil {
		return nil
	}
	for todo := slices.Clone(file.Stmts); len(todo) > 0; {
		stmt := todo[0]
		todo = todo[1:]
		if stmt.Background || stmt.Coprocess || slices.ContainsFunc(stmt.Redirs, func(r *syntax.Redirect) bool { return !harmlessRedirect(r) }) {
			return nil
		}
		if list, ok := stmt.Cmd.(*syntax.BinaryCmd); ok {
			todo = append([]*syntax.Stmt{list.X, list.Y}, todo...)
			continue
		}
		start := startOf(plainWords(stmt.Cmd))
		if start == "" || len(todo) > maxStarts || len(starts) > maxStarts {
			return nil
		}
		if !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
	}
	return starts
}

// maxStarts is far more commands than a line that is typed by hand has.
const maxStarts = 100

// harmlessRedirect reports whether a redirect only joins or drops output.
func harmlessRedirect(r *syntax.Redirect) bool {
	target := r.Word.Lit()
	return r.Op == syntax.DplOut && oneOf(target, "1 2") || (r.Op == syntax.RdrOut || r.Op == syntax.RdrAll) && target == "/dev/null"
}

// startOf returns a program with the words that say what it does, or "".
func startOf(words []string) string {
	if len(words) == 0 || !isName(words[0]) || slices.ContainsFunc(words[1:], isRunningOption) {
		return ""
	}
	name, n := strings.TrimRight(programName(words[0]), "0123456789."), 1
	_, wraps := wrapperOptions(name)
	switch {
	case oneOf(name, "python py") && len(words) > 2 && words[1] == "-m" && oneOf(words[2], "pytest unittest mypy ruff"):
		n = 3
	case name == "", wraps, oneOf(name, runsArguments):
		return ""
	case oneOf(name, "npm pnpm yarn") && len(words) > 1 && words[1] == "run": // a script of the project's, by name
		n = 3
	case oneOf(name, withVerbs):
		n = 2
	}
	if len(words) < n || n > 1 && (!isName(words[n-1]) || oneOf(words[n-1], runningVerbs) || oneOf(words[n-1], runsArguments)) {
		return ""
	}
	// To make and its like, an argument can replace the recipe's shell.
	if oneOf(name, "make just task") && slices.ContainsFunc(words[n:], func(w string) bool { return strings.Contains(w, "=") || hasFlag([]string{w}, "fE", "") }) {
		return ""
	}
	return strings.Join(words[:n], " ")
}

// isName reports whether a word is a plain name or relative path, and no option or pattern.
func isName(word string) bool {
	const longest = 40
	return word != "" && len(word) <= longest && word[0] != '-' &&
		strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789-_.:/+") == ""
}

func isRunningOption(word string) bool {
	option, _, _ := strings.Cut(word, "=")
	return strings.HasPrefix(option, "-") && (oneOf(strings.TrimLeft(option, "-"), runningOptions) || strings.HasPrefix(option, "-O") && len(option) > len("-O2")) ||
		strings.HasPrefix(word, "{") && strings.Contains(word, ",") // the shell would make options of {-a,-b}
}
