// Package danger says what is risky about a command or a path, so that a person sees it before approving.
//
// It reads commands and never runs them. What a script or a build file does is unseen: that is for the sandbox to stop.
package danger

import (
	"errors"
	"io"
	"runtime"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// Past any of these limits a command is called unreadable.
const (
	maxCommand = 1 << 20 // bytes
	maxWrapped = 12      // commands that run commands, which bounds how often a byte is read
	maxDepth   = 4000    // levels of syntax, and frames of the parser's stack
)

// The reasons.
const (
	deletes     = "deletes recursively"
	forcePush   = "overwrites or deletes remote history"
	publishes   = "publishes or deletes a release"
	discards    = "discards work in git"
	elevates    = "runs as another user or administrator"
	runsFetched = "runs downloaded code"
	writesDisk  = "writes directly to a disk"
	shreds      = "destroys files beyond recovery"
	opensUp     = "lets every user write or run as the owner"
	forkBomb    = "starts processes without end"
	haltsSystem = "shuts down the computer or ends every process"
	altersOS    = "changes system settings"
	takesInput  = "runs whatever it is given as input"
	hidesName   = "runs a command that is only known when it runs"
	unreadable  = "could not be read as a shell command"
	secrets     = "touches credentials"
)

// Command returns short reasons why a shell command is dangerous, or none.
func Command(cmd string) []string {
	var s scan
	s.script(cmd)
	if s.downloads && (s.has(takesInput) || s.has(hidesName)) {
		s.reasons = slices.DeleteFunc(s.reasons, func(r string) bool { return r == takesInput || r == hidesName })
		s.add(runsFetched)
	}
	return s.reasons
}

// Irreversible reports whether any of the reasons is for something that lands beyond this computer and cannot be taken back.
func Irreversible(reasons []string) bool {
	return slices.Contains(reasons, forcePush) || slices.Contains(reasons, publishes)
}

// scan gathers what one command does.
type scan struct {
	reasons   []string
	wrapped   int
	downloads bool
	fetched   map[string]bool // names of files that a download may have made
	app       *appGuard       // set only by ControlsApp
	names     *names          // set only by Names
}

func (s *scan) has(reason string) bool { return slices.Contains(s.reasons, reason) }

func (s *scan) add(reason string) {
	if !s.has(reason) {
		s.reasons = append(s.reasons, reason)
	}
}

func (s *scan) addIf(condition bool, reason string) {
	if condition {
		s.add(reason)
	}
}

// script judges shell source.
func (s *scan) script(text string) {
	if len(text) > maxCommand {
		s.add(unreadable)
		return
	}
	file, err := parse(text)
	if err != nil {
		s.add(unreadable)
		s.windowsScript(text) // its loose reading may still find a better reason
		return
	}
	var open []syntax.Node
	inside := map[string]int{} // the functions being defined
	forks := 0                 // the pipes and background jobs around the node, within a function
	track := func(node syntax.Node, step int) {
		switch n := node.(type) {
		case *syntax.FuncDecl:
			if n.Name != nil {
				inside[n.Name.Value] += step
			}
		case *syntax.BinaryCmd:
			if len(inside) > 0 && (n.Op == syntax.Pipe || n.Op == syntax.PipeAll) {
				forks = max(0, forks+step)
			}
		case *syntax.Stmt:
			if len(inside) > 0 && n.Background {
				forks = max(0, forks+step)
			}
		}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			track(open[len(open)-1], -1)
			open = open[:len(open)-1]
			return true
		}
		if len(open) > maxDepth {
			s.add(unreadable)
			return false
		}
		open = append(open, node)
		track(node, 1)
		switch n := node.(type) {
		case *syntax.Stmt:
			args := s.statement(n)
			s.addIf(forks > 0 && len(args) > 0 && inside[args[0]] > 0, forkBomb)
		case *syntax.Assign:
			if value := s.word(n.Value); n.Name != nil && n.Name.Value == "PATH" || isInstalled(value) {
				s.mention(value)
			} else {
				s.operand(value)
			}
		case *syntax.ArrayElem:
			s.operand(s.word(n.Value))
		case *syntax.WordIter:
			s.operands(s.words(n.Items))
		}
		return true
	})
}

// input is what a command reads, where the statement fixes it.
type input struct {
	fixed bool
	text  string // of a here-document

	toIgnoreFile bool // what it prints becomes patterns
}

// statement judges a statement's redirections and, if it is a simple command, that command, whose words it returns.
func (s *scan) statement(stmt *syntax.Stmt) []string {
	var in input
	for _, r := range stmt.Redirs {
		target, stdin := s.word(r.Word), r.N == nil || r.N.Value == "0"
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
			if r.Op != syntax.WordHdoc {
				target = s.hereDocument(r)
			}
			s.app.text(target)
			if stdin {
				in = input{fixed: true, text: target}
			}
			continue
		case syntax.RdrIn:
			if stdin {
				in = input{fixed: !isStream(target)}
			}
		default:
			s.addIf(isDisk(target), writesDisk)
			s.names.target(target)
			s.names.fill(target)
			in.toIgnoreFile = len(stmt.Redirs) == 1 && r.N == nil && isIgnoreFile(target)
		}
		s.operand(target)
	}
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	args := s.words(call.Args)
	s.call(args, in)
	return args
}

// shallow fails once its caller's stack is deep. The parser has no limit of its own, but comes back for each kilobyte.
type shallow struct{ io.Reader }

func (r shallow) Read(p []byte) (int, error) {
	if runtime.Callers(maxDepth, make([]uintptr, 1)) > 0 {
		return 0, errors.New("nested too deeply")
	}
	return r.Reader.Read(p)
}
