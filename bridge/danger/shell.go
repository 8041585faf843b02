package danger

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxBindings is how many assignments back a variable is looked for.
	maxBindings = 256
	// wentTo is the name under which each cd is listed among the assignments.
	wentTo = " cd"
)

// shell is what is known of the shell that runs a command. A subshell works on a copy.
type shell struct {
	dirs             []string // where it may be, if the last command succeeded
	failed           doubt    // what else may be so, if that failed
	previous, pushed []string // where `cd -` and popd lead, if that is known
	variables        *binding
	arrived          bool // the last command was a cd that cannot have failed
	repeats          bool // this code may run more than once
	listed           bool // its input is the names of files, from a program whose operands have been judged
}

type binding struct {
	name, value string
	older       *binding
}

func pipeOf(node syntax.Node) *syntax.BinaryCmd {
	if pipe, ok := node.(*syntax.BinaryCmd); ok && pipe != nil && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
		return pipe
	}
	return nil
}

// child begins another shell, with the arguments from $0 on. Which variables it inherits is not known.
func (r *reach) child(args []string) (leave func()) {
	if r == nil {
		return func() {}
	}
	parent := r.shell
	r.variables = nil
	for i, arg := range args {
		r.set(strconv.Itoa(i), arg)
	}
	if len(args) > 1 {
		r.set("@", args[1]) // the others are judged as operands
	}
	return func() { r.shell = parent }
}

// lists reports whether a statement prints the names of files below the folders that it is given.
func lists(stmt *syntax.Stmt) bool {
	const longestPipe = 8
	for range longestPipe {
		pipe := pipeOf(stmt.Cmd)
		if pipe == nil {
			break
		}
		if filter := literals(pipe.Y); len(filter) == 0 || !oneOf(filter[0], "grep egrep sort uniq head tail") {
			return false
		}
		stmt = pipe.X
	}
	words := literals(stmt)
	return len(words) > 0 && (oneOf(words[0], "find fd ls") || oneOf(words[0], "grep egrep rg ag gofmt") && hasFlag(words, "lL", "files") ||
		words[0] == "git" && anyOf(words, "ls-files --name-only -l"))
}

// literals returns the words of a simple command, with "" for each that is not plain text.
func literals(stmt *syntax.Stmt) (words []string) {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		for _, w := range call.Args {
			words = append(words, w.Lit())
		}
	}
	return words
}

// item is a line of the shell's input.
func (r *reach) item() string {
	if r.listed {
		return nearby
	}
	return unknown
}

func (r *reach) set(name, value string) { r.variables = &binding{name, value, r.variables} }

// assign judges a value where it is set, because any program may use it from then on.
func (r *reach) assign(a *syntax.Assign, value string, parent syntax.Node) {
	if r == nil || a.Name == nil || a.Naked {
		return
	}
	switch name := a.Name.Value; {
	case oneOf(name, "PATH IFS"), strings.HasPrefix(value, unknown):
	case isInstalled(value) && r.mode(value).IsRegular(): // as in CC=/usr/bin/clang
	case strings.HasSuffix(name, "PATH"):
		for _, entry := range filepath.SplitList(value) {
			r.quoted(entry)
		}
	default:
		r.operand(value)
		r.embedded("", value)
	}
	if call, ok := parent.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return // for that command alone
	}
	if a.Append || a.Array != nil || a.Index != nil {
		value = unknown
	}
	r.set(a.Name.Value, value)
}

// loop lets the shallowest item stand for all, which have been judged as operands.
func (r *reach) loop(name string, items []string) {
	if r == nil {
		return
	}
	if len(items) == 0 || slices.ContainsFunc(items, func(item string) bool { return strings.HasPrefix(item, unknown) }) {
		items = []string{unknown}
	}
	depth := func(item string) int {
		return strings.Count(filepath.Clean(absolute(item, r.start, r.home)), string(filepath.Separator))
	}
	r.set(name, slices.MinFunc(items, func(a, b string) int { return depth(a) - depth(b) }))
}

func (r *reach) variable(p *syntax.ParamExp) string {
	if r == nil || p.Param == nil || p.Excl {
		return unknown
	}
	value := r.lookUp(p.Param.Value)
	if p.Exp != nil && p.Exp.Word != nil && p.Exp.Op >= syntax.AlternateUnset && p.Exp.Op <= syntax.AssignUnsetOrNull {
		r.operand(p.Exp.Word.Lit()) // as in ${OUT:-/tmp}
	}
	// A part of a name in this folder, as in ${f%.c}.o, is taken to be here too.
	if p.Exp != nil || p.Repl != nil || p.Slice != nil {
		if !filepath.IsLocal(value) || strings.HasPrefix(value, "~") || strings.HasPrefix(value, unknown) {
			return unknown
		}
		return nearby
	}
	return r.spend(value)
}

// spend bounds what a command can grow to, as with a=$a$a.
func (r *reach) spend(value string) string {
	if r.budget -= len(value); r.budget < 0 {
		return unknown
	}
	return value
}

func (r *reach) lookUp(name string) string {
	for b, n := r.variables, 0; b != nil && n < maxBindings; b, n = b.older, n+1 {
		if b.name == name {
			return b.value
		}
	}
	switch {
	case name == "PWD":
		return only(r.dirs)
	case name == "OLDPWD":
		return only(r.previous)
	case oneOf(name, "$ ? ! RANDOM"):
		return "0"
	}
	return unknown
}

// output returns what a command substitution prints, for the few commands that paths are usually made with.
func (s *scan) output(sub *syntax.CmdSubst) string {
	r := s.reach
	if r == nil || len(sub.Stmts) != 1 {
		return unknown
	}
	words := literals(sub.Stmts[0])
	switch {
	case lists(sub.Stmts[0]):
		return nearby
	case len(words) == 0:
		return unknown
	case oneOf(words[0], "basename date"):
		return nearby
	case words[0] == "pwd":
		return r.spend(only(r.dirs))
	case words[0] == "mktemp": // new and empty, so as harmless as the project
		return r.spend(r.start)
	case slices.Equal(words, []string{"git", "rev-parse", "--show-toplevel"}):
		return r.spend(r.repository())
	case len(words) != 2 || !oneOf(words[0], "echo realpath dirname") || s.wrapped >= maxWrapped:
		return unknown
	}
	s.wrapped++
	defer func() { s.wrapped-- }()
	arg := s.render(sub.Stmts[0].Cmd.(*syntax.CallExpr).Args[1].Parts, func(byte) bool { return true })
	switch {
	case words[0] == "echo" || strings.HasPrefix(arg, unknown):
		return arg
	case len(r.dirs) > 1:
		return unknown
	case words[0] == "dirname":
		return r.spend(filepath.Dir(absolute(arg, r.dirs[0], r.home)))
	}
	return r.spend(absolute(arg, r.dirs[0], r.home))
}

// repository returns the top of the git work tree that holds the shell's folder.
func (r *reach) repository() string {
	for dir := only(r.dirs); filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if r.mode(filepath.Join(dir, ".git")) != 0 {
			return dir
		}
	}
	return unknown
}
