package danger

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A cd may fail, and a command after && or in a branch may not run. So the shell may be in any of several folders,
// and a relative path is judged from each. A variable that may or may not have been set is unknown.

// maxFolders is how many folders are followed at once.
const maxFolders = 16

// doubt is what may be the case in place of what the shell is taken to know.
type doubt struct {
	dirs, variables []string
}

// mark is the shell as it was when a node began.
type mark struct {
	shell
	optional bool // the node may not run
}

func (r *reach) enter(node syntax.Node, above []syntax.Node) {
	if r == nil {
		return
	}
	m := mark{}
	switch n := node.(type) {
	case *syntax.Stmt:
		list, _ := above[len(above)-1].(*syntax.BinaryCmd)
		follows := list != nil && list.Y == n
		m.optional = follows && (list.Op == syntax.OrStmt || list.Op == syntax.AndStmt && !r.arrived)
		if !follows || list.Op != syntax.AndStmt { // after &&, all that came before has succeeded
			r.widen(r.failed)
			r.failed = doubt{}
		}
		m.shell, r.failed, r.arrived = r.shell, doubt{}, false
	case *syntax.IfClause, *syntax.CaseItem:
		switch above[len(above)-1].(type) {
		case *syntax.IfClause, *syntax.CaseClause: // the branch before this one was not taken
			r.widen(r.since(r.marks[len(r.marks)-1].shell))
		}
		m.shell = r.shell
	case *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl:
		m.shell, r.repeats = r.shell, true
	case *syntax.CaseClause, *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
		m.shell = r.shell
	default:
		return
	}
	r.marks = append(r.marks, m)
	if pipe := pipeOf(above[len(above)-1]); pipe != nil && pipe.Y == node {
		r.listed = lists(pipe.X)
	}
}

func (r *reach) leave(node syntax.Node, above []syntax.Node) {
	if r == nil {
		return
	}
	pop := func() (m mark) {
		m, r.marks = r.marks[len(r.marks)-1], r.marks[:len(r.marks)-1]
		return m
	}
	switch n := node.(type) {
	case *syntax.Stmt:
		m := pop()
		list, _ := above[len(above)-1].(*syntax.BinaryCmd)
		_, simple := n.Cmd.(*syntax.CallExpr)
		r.arrived = r.arrived && simple && !n.Negated && !m.optional
		switch {
		case n.Background || pipeOf(list) != nil:
			r.shell, r.arrived = m.shell, false
		case n.Negated, m.optional && list.Op == syntax.OrStmt:
			r.widen(r.since(m.shell))
		case m.optional:
			skipped := r.since(m.shell)
			r.failed = doubt{r.join(m.failed.dirs, r.join(r.failed.dirs, skipped.dirs)), r.joinNames(m.failed.variables, skipped.variables)}
		}
	case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
		r.shell = pop().shell
	case *syntax.IfClause, *syntax.CaseClause, *syntax.CaseItem:
		r.widen(r.since(pop().shell))
	case *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl:
		r.again(pop().shell)
	}
}

// again ends code that may run any number of times. If it climbs, there is no telling how far.
func (r *reach) again(before shell) {
	for _, dir := range r.join(r.dirs, r.failed.dirs) {
		r.unsure = r.unsure || !slices.ContainsFunc(before.dirs, func(from string) bool {
			rel, err := filepath.Rel(from, dir)
			return err == nil && filepath.IsLocal(rel)
		})
	}
	r.widen(r.since(before))
	r.repeats = before.repeats
}

// later begins code that is run at another time, as by trap.
func (r *reach) later() (leave func()) {
	if r == nil {
		return func() {}
	}
	before := r.shell
	r.repeats = true
	return func() { r.again(before) }
}

// apart begins a program that another one starts, whose cd moves nothing else.
func (r *reach) apart() (leave func()) {
	if r == nil {
		return func() {}
	}
	before := r.shell
	return func() { r.shell = before }
}

// since returns the folders that the shell has been in from an earlier state on, and the variables that it has set.
func (r *reach) since(before shell) doubt {
	d := doubt{dirs: before.dirs}
	for b, n := r.variables, 0; b != nil && b != before.variables; b, n = b.older, n+1 {
		switch {
		case n == maxBindings: // what is older is not looked up anyway
			return d
		case b.name == wentTo:
			d.dirs = r.join(d.dirs, []string{b.value})
		default:
			d.variables = r.joinNames(d.variables, []string{b.name})
		}
	}
	return d
}

// widen makes a doubt part of what is known.
func (r *reach) widen(d doubt) {
	if dirs := r.join(r.dirs, d.dirs); len(dirs) > len(r.dirs) {
		r.dirs, r.previous, r.pushed = dirs, nil, nil
	}
	for _, name := range d.variables {
		if r.lookUp(name) != unknown {
			r.set(name, unknown)
		}
	}
}

func (r *reach) join(a, b []string) []string      { return r.union(a, b, maxFolders) }
func (r *reach) joinNames(a, b []string) []string { return r.union(a, b, maxBindings) }

func (r *reach) union(a, b []string, limit int) []string {
	for _, item := range b {
		switch {
		case slices.Contains(a, item):
		case len(a) >= limit:
			r.unsure = true
		default:
			a = append(slices.Clip(a), item)
		}
	}
	return a
}

// move follows cd, pushd and popd.
func (r *reach) move(name string, args []string) {
	from, to := r.dirs, "~"
	if rest := skipOptions(args, ""); len(rest) > 0 {
		to = rest[0]
	}
	var dirs []string
	// It is sure to arrive only where the folder exists, nothing has been removed, and this is its only run.
	arrives := !r.removes && !r.repeats
	switch {
	case name != "cd" && (len(args) > 0 && strings.ContainsAny(args[0][:min(1, len(args[0]))], "+-") || name == "pushd" && len(args) == 0):
		// These rearrange the stack of folders.
	case name == "popd":
		dirs, r.pushed, arrives = r.pushed, nil, !r.removes
	case slices.Contains(args, "-"):
		dirs, arrives = r.previous, !r.removes
	default:
		r.path(to)
		for _, dir := range from {
			dir = absolute(to, dir, r.home)
			arrives = arrives && r.mode(dir).IsDir()
			if len(dir) <= maxPath {
				dirs = r.join(dirs, []string{filepath.Clean(dir)})
			}
		}
	}
	if len(dirs) == 0 {
		r.unsure = true
		return
	}
	if name == "pushd" {
		r.pushed = from
	}
	r.dirs, r.previous, r.arrived = dirs, from, arrives
	for _, dir := range dirs {
		r.set(wentTo, dir)
	}
	if !arrives {
		r.failed.dirs = r.join(r.failed.dirs, from)
	}
}

// only returns the one folder of a list, if there is no doubt about it.
func only(dirs []string) string {
	if len(dirs) != 1 {
		return unknown
	}
	return dirs[0]
}
