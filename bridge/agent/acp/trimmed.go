package acp

import (
	"fmt"
	"slices"
	"strings"
)

// trimmedDiff is the unified diff of one file, from whose lines OpenCode has cut the indentation that they all share.
type trimmedDiff []diffLine

type diffLine struct {
	mark byte   // ' ', '-' or '+'
	text string // with its line break, if it has one
	at   int    // how many lines of the old file come before it
}

func parseHunks(diff string) (lines trimmedDiff) {
	at := -1
	for line := range strings.Lines(diff) {
		switch {
		case strings.HasPrefix(line, "@@"):
			_, _ = fmt.Sscanf(line, "@@ -%d", &at)
			at = max(0, at-1)
		case at < 0: // the heading
		case line[0] == '\\' && len(lines) > 0:
			last := &lines[len(lines)-1]
			last.text = strings.TrimSuffix(last.text, "\n")
		case strings.ContainsRune(" -+", rune(line[0])):
			if lines = append(lines, diffLine{line[0], line[1:], at}); line[0] != '+' {
				at++
			}
		}
	}
	return lines
}

// extent returns the first old line that changes, and how many lines the file gains.
func (d trimmedDiff) extent() (first, growth int) {
	for _, line := range slices.Backward(d) {
		switch line.mark {
		case '+':
			first, growth = line.at, growth+1
		case '-':
			first, growth = line.at, growth-1
		}
	}
	return first, growth
}

// leadsTo reports whether this is the diff from before to after.
func (d trimmedDiff) leadsTo(before, after string) bool {
	lines := slices.Collect(strings.Lines(after))
	result, ok := d.apply(before, func(number int, fits func(string) bool) (string, bool) {
		if number >= len(lines) {
			return "", false
		}
		return lines[number], fits(lines[number])
	})
	return ok && result == after
}

// restore applies the diff. It takes each added line, whole, from the next of the given ones that fits.
func (d trimmedDiff) restore(before string, given []string) (string, bool) {
	next := 0
	return d.apply(before, func(_ int, fits func(string) bool) (string, bool) {
		for i := range given {
			if at := (next + i) % len(given); fits(given[at]) {
				next = at + 1
				return given[at], true
			}
		}
		return "", false
	})
}

// apply gets each added line from added, which is told its number in the new file and how to recognise it.
func (d trimmedDiff) apply(before string, added func(number int, fits func(whole string) bool) (string, bool)) (string, bool) {
	old := slices.Collect(strings.Lines(before))
	cut := -1 // the length of the shared indentation, once a line has shown it
	fits := func(line diffLine, whole string) bool {
		indentation, ends := strings.CutSuffix(whole, line.text)
		switch marked := string(line.mark) + whole; {
		case strings.HasPrefix(marked, "---") || strings.HasPrefix(marked, "+++"): // it takes these for headings
			return whole == line.text
		case !ends || strings.TrimSpace(indentation) != "":
			return false
		case strings.TrimSpace(whole) == "":
			return cut < 0 || len(indentation) == min(cut, len(strings.TrimSuffix(whole, "\n")))
		case cut < 0:
			cut = len(indentation)
		}
		return len(indentation) == cut
	}
	if slices.ContainsFunc(d, func(line diffLine) bool {
		return line.mark != '+' && (line.at >= len(old) || !fits(line, old[line.at]))
	}) {
		return "", false
	}
	var after []string
	done := 0
	for _, line := range d {
		if line.at < done || line.at > len(old) {
			return "", false
		}
		after, done = append(after, old[done:line.at]...), line.at
		switch line.mark {
		case '-':
			done++
		case '+':
			whole, ok := added(len(after), func(whole string) bool { return fits(line, whole) })
			if after = append(after, whole); !ok {
				return "", false
			}
		}
	}
	return strings.Join(append(after, old[done:]...), ""), true
}
