package postedit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"linco-tray/lsp/disk"
	"linco-tray/lsp/fault"
	"linco-tray/lsp/protocol"
	"linco-tray/lsp/server"
)

// A problem is one error, with what identifies it when lines move.
type problem struct {
	path    string
	at      protocol.Position
	message string
	source  string // its line
}

// errorsIn returns a file's errors. One that is gone, or that the server leaves out, has none to report.
func errorsIn(path string, g server.FileResult) ([]problem, error) {
	doc, report, err := g.Doc, g.Report, g.Err
	if fault.Is(err, fault.InvalidFile) || server.Unchecked(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var problems []problem
	for _, d := range report.Findings {
		if d.Severity == protocol.Error {
			problems = append(problems, problem{path, doc.Text.Plain(d.Range.Start), d.Message, strings.TrimSpace(doc.Text.Line(d.Range.Start.Line))})
		}
	}
	return problems, nil
}

// introduced returns the errors that are there now, and were not when the edited files held their old content.
func introduced(ctx context.Context, s *server.Server, old map[string]*string) (found outcome, err error) {
	var broken [][]problem
	look := func(path string, g server.FileResult) error {
		problems, err := errorsIn(path, g)
		if len(problems) > 0 {
			broken = append(broken, problems)
		}
		return err
	}
	before, changes := map[string]string{}, map[string]change{}
	for _, path := range slices.Sorted(maps.Keys(old)) {
		doc, report, err := s.Diagnose(ctx, path)
		s.Docs.Trim()
		if err := look(path, server.FileResult{Doc: doc, Report: report, Err: err}); err != nil {
			return found, err
		}
		if old[path] != nil {
			before[path], changes[path] = *old[path], changeOf(path, *old[path])
		}
	}
	// Dependents get a third of the time that is left, since checking the old content can take as long again.
	deadline, _ := ctx.Deadline()
	search, cancel := context.WithTimeout(ctx, time.Until(deadline)/3)
	defer cancel()
	others := dependents(search, s, changes)
	found.partial = search.Err() != nil || slices.ContainsFunc(broken, func(p []problem) bool { return len(p) >= server.MaxFindings })
	others = slices.DeleteFunc(others, func(path string) bool { _, edited := old[path]; return edited })
	for path, g := range s.DiagnoseEach(search, others) {
		if look(path, g) != nil || path != others[len(others)-1] && (search.Err() != nil || len(broken) > maxShown) {
			found.partial = true
			break
		}
	}
	if len(broken) == 0 {
		return found, nil
	}
	rank := map[string]int{}
	for i, file := range broken {
		rank[file[0].path] = i
	}
	compare := func() error {
		var paths []string
		doubtful := map[string][]problem{}
		for _, now := range broken {
			path := now[0].path
			switch content, edited := old[path]; {
			case edited && (content == nil || *content == ""):
				found.errors = append(found.errors, now...)
			case !s.CanPretend():
				found.errors = append(found.errors, slices.DeleteFunc(now, func(p problem) bool { return !touched(p, before, changes) })...)
			default:
				paths, doubtful[path] = append(paths, path), now
			}
		}
		for path, g := range s.DiagnoseEach(ctx, paths) {
			then, err := errorsIn(path, g)
			if err != nil {
				return err
			}
			then = slices.DeleteFunc(then, func(p problem) bool { return importsDeleted(p, before) })
			found.errors = append(found.errors, without(doubtful[path], then)...)
		}
		return nil
	}
	if s.CanPretend() {
		err = s.Pretend(ctx, before, compare)
	} else {
		err = compare()
	}
	slices.SortStableFunc(found.errors, func(a, b problem) int { return cmp.Compare(rank[a.path], rank[b.path]) })
	if err != nil && len(found.errors) > 0 { // what is known by the deadline is worth telling
		found.partial, err = true, nil
	}
	return found, err
}

// importsDeleted reports whether an error's line names a file that the edit deleted. Servers look for
// imports on disk, so showing them its old content does not bring it back.
func importsDeleted(p problem, before map[string]string) bool {
	for path, content := range before {
		if content != "" && !disk.Exists(path) && protocol.FindWord(p.source, stem(path)) >= 0 {
			return true
		}
	}
	return false
}

// without pairs each old error with a present one, on the same line of source if it can, and returns the rest.
func without(now, then []problem) []problem {
	for _, key := range []func(problem) string{
		func(p problem) string { return p.message + "\n" + p.source },
		func(p problem) string { return p.message },
	} {
		now, then = subtract(now, then, key), subtract(then, now, key)
	}
	return now
}

func subtract(from, these []problem, key func(problem) string) (rest []problem) {
	counts := map[string]int{}
	for _, p := range these {
		counts[key(p)]++
	}
	for _, p := range from {
		if counts[key(p)]--; counts[key(p)] < 0 {
			rest = append(rest, p)
		}
	}
	return rest
}

// touched stands in for a comparison where a server cannot be shown old content. It reports whether
// an error is on a line that the edit wrote, or on one that uses a name from a line that it rewrote.
func touched(p problem, before map[string]string, changes map[string]change) bool {
	if old, edited := before[p.path]; edited && !strings.Contains(old, p.source) {
		return true
	}
	keywords := strings.Fields("pub fn let mut use mod self Self return const struct enum impl crate")
	for word := range disk.Identifiers(p.source) {
		for _, c := range changes {
			if c.removed[word] && !slices.Contains(keywords, word) {
				return true
			}
		}
	}
	return false
}
