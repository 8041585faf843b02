package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linco-tray/bridge/jsonedit"
	"linco-tray/bridge/render"
)

// maxTypos keeps one typo that was copied to every account from filling the screen.
const maxTypos = 20

// typoFinder finds the keys that were probably meant as others. A key that resembles none is someone's own, and passes.
type typoFinder struct {
	file    string
	loosely func(key string) string // gives the same for the spellings that the file's reader takes for one
	found   []string
	known   map[place]map[string]bool
	guesses map[[2]string]string // by a place's keys and an unknown one
}

func (s *typoFinder) check(o *Object, at place, path ...string) {
	if o == nil {
		return
	}
	keys, first := s.knownAt(at), map[string]*jsonedit.Value{}
	for _, m := range o.members() {
		key, advice := s.loosely(m.Key), ""
		switch twin := first[key]; {
		case !keys[key]:
			advice = s.guess(m.Key, at)
		case twin != nil:
			advice = fmt.Sprintf("repeats %q on line %d, and only one of them counts. Remove the other.", twin.Key, twin.Line)
		default:
			first[key] = m
		}
		if advice == "" || len(s.found) > maxTypos {
			continue
		}
		where := ""
		if len(path) > 0 {
			where = " in " + strings.Trim(strconv.Quote(render.Shorten(strings.Join(path, "."), 200)), `"`)
		}
		if s.found = append(s.found, fmt.Sprintf("%s, line %d: %q%s %s", s.file, m.Line, m.Key, where, advice)); len(s.found) > maxTypos {
			s.found[maxTypos] = "More keys look misspelt. Correct those above, and run `linco-tray doctor`."
		}
	}
}

func (s *typoFinder) knownAt(at place) map[string]bool {
	if s.known == nil {
		s.known, s.guesses = map[place]map[string]bool{}, map[[2]string]string{}
	}
	if s.known[at] == nil {
		s.known[at] = map[string]bool{}
		for key := range strings.FieldsSeq(at.keys) {
			s.known[at][s.loosely(key)] = true
		}
	}
	return s.known[at]
}

func (s *typoFinder) guess(key string, at place) string {
	advice, ok := s.guesses[[2]string{at.keys, key}]
	if !ok {
		advice = guess(key, at)
		s.guesses[[2]string{at.keys, key}] = advice
	}
	return advice
}

// guess says what an unknown key was meant to be, or nothing. The nearest wins, and of equals the one that belongs here.
func guess(key string, at place) (advice string) {
	if key == "" || len(key) > 60 || strings.ContainsAny(key[:1], "_#/$") { // the usual marks of a comment
		return ""
	}
	// The manual writes a nested key as im.heartbeatMs.
	outer, inner, dotted := strings.Cut(key, ".")
	if dotted && slices.Contains(strings.Fields(at.keys), outer) {
		return fmt.Sprintf("is ignored. Write it as %q: {%q: …}.", outer, inner)
	}
	typed, best := bare(key), 3
	for i, p := range append([]place{at}, homes()...) {
		for name := range strings.FieldsSeq(p.keys) {
			// Short words are near each other by chance, the more so among the keys of all places.
			most := min(len(name)/4, 2)
			if i > 0 {
				most = min(len(name)/6, 2)
			}
			d := distance(typed, bare(name), min(most, best-1))
			switch {
			case d < 0:
				continue
			case i == 0:
				advice = fmt.Sprintf("is ignored. Did you mean %q?", name)
			case name == key:
				advice = fmt.Sprintf("is ignored. It %s.", p.advice)
			default:
				advice = fmt.Sprintf("is ignored. Did you mean %q? That %s.", name, p.advice)
			}
			if best = d; d == 0 {
				return advice
			}
		}
	}
	return advice
}

// bare drops what differs between styles of naming.
func bare(key string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_- \t", r) {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// distance counts the typos that turn name into typed: a letter added, dropped, changed or swapped with the next, or the
// unit left off. It is -1 if there are more than most.
func distance(typed, name string, most int) int {
	if unit, ok := strings.CutPrefix(name, typed); ok && most > 0 && slices.Contains([]string{"ms", "days", "bytes"}, unit) {
		return 1
	}
	for n := range most + 1 {
		if within(typed, name, n) {
			return n
		}
	}
	return -1
}

func within(a, b string, typos int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || typos == 0 {
		return len(a)+len(b) <= typos
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return within(a[1:], b, typos-1) || within(a, b[1:], typos-1) || within(a[1:], b[1:], typos-1) || swapped && within(a[2:], b[2:], typos-1)
}
