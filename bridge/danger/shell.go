package danger

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxBindings is how many assignments back a variable is looked for.
const maxBindings = 256

// shell is what is known of the shell that runs a command. A subshell works on a copy.
type shell struct {
	dir, previous string
	variables     *binding
	listed        bool // its input is the names of files, from a program whose operands have been judged
}

type binding struct {
	name, value string
	older       *binding
}

// isSubshell reports whether a node runs in a shell of its own. above are the nodes that hold it.
func isSubshell(node syntax.Node, above []syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst, *syntax.FuncDecl:
		return true
	case *syntax.Stmt:
		return n.Background || pipeOf(above[len(above)-1]) != nil
	}
	return false
}

func pipeOf(node syntax.Node) *syntax.BinaryCmd {
	if pipe, ok := node.(*syntax.BinaryCmd); ok && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll) {
		return pipe
	}
	return nil
}

func (r *reach) enter(node syntax.Node, above []syntax.Node) {
	if r == nil || !isSubshell(node, above) {
		return
	}
	r.outer = append(r.outer, r.shell)
	if pipe := pipeOf(above[len(above)-1]); pipe != nil && pipe.Y == node {
		r.listed = lists(pipe.X)
	}
}

func (r *reach) leave(node syntax.Node, above []syntax.Node) {
	if r != nil && isSubshell(node, above) {
		r.shell, r.outer = r.outer[len(r.outer)-1], r.outer[:len(r.outer)-1]
	}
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
	// PATH and CC=/usr/bin/clang say what to run, which is no more a reach than naming the program is.
	if mode := r.mode(value); !strings.HasSuffix(a.Name.Value, "PATH") && (mode.IsDir() || mode&0o111 == 0) {
		r.quoted(value)
	}
	if call, ok := parent.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return // for that command alone
	}
	if a.Append || a.Array != nil || a.Index != nil {
		value = unknown
	}
	r.set(a.Name.Value, value)
}

// loop lets one item stand for all, which have been judged as operands.
func (r *reach) loop(name string, items []string) {
	if r == nil {
		return
	}
	if len(items) == 0 || slices.ContainsFunc(items, func(item string) bool { return strings.HasPrefix(item, unknown) }) {
		items = []string{unknown}
	}
	r.set(name, items[0])
}

func (r *reach) variable(p *syntax.ParamExp) string {
	if r == nil || p.Param == nil || p.Excl {
		return unknown
	}
	value := r.lookUp(p.Param.Value)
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
		return r.dir
	case name == "OLDPWD" && r.previous != "":
		return r.previous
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
		return r.spend(r.dir)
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
	case words[0] == "dirname":
		return r.spend(filepath.Dir(r.abs(arg)))
	}
	return r.spend(r.abs(arg))
}

// repository returns the top of the git work tree that holds the shell's folder.
func (r *reach) repository() string {
	for dir := r.dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if r.mode(filepath.Join(dir, ".git")) != 0 {
			return dir
		}
	}
	return unknown
}
