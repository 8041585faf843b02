// Package plain makes outside text fit to show: cleaned by approval.Visible, and cut to size.
package plain

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"linco-tray/bridge/approval"
)

// Break stands for a line break where one could be missed.
const Break = "↵"

// Line is text as one line of at most width columns. It ends in "…" if it was cut.
func Line(text string, width int) string {
	line, _, _ := clip(strings.TrimSpace(text), width)
	return line
}

// Fit returns the first lines of text, without the empty ones, that fill at most rows rows of width columns.
func Fit(text string, width, rows int) (lines []string, whole bool) {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), " ")
		if line == "" {
			continue
		}
		if rows <= 0 {
			return lines, false
		}
		shown, used, whole := clip(line, width*rows)
		if lines = append(lines, shown); !whole {
			return lines, false
		}
		rows -= (used + width - 1) / width
	}
	return lines, true
}

// Wrap breaks lines that Fit returned into rows of at most width columns, after a space where one is near.
func Wrap(lines []string, width int) (rows []string) {
	for _, line := range lines {
		for line != "" {
			end, used := 0, 0
			for _, r := range line {
				if used += columns(r); used > width {
					break
				}
				end += utf8.RuneLen(r)
			}
			if space := strings.LastIndexByte(line[:end], ' '); end < len(line) && space > end/2 {
				end = space + 1
			}
			rows, line = append(rows, line[:end]), line[end:]
		}
	}
	return rows
}

// clip reads no more of text than it shows.
func clip(text string, width int) (shown string, used int, whole bool) {
	var b strings.Builder
	beforeEllipsis := 0
	for _, r := range text { // an invalid byte comes as U+FFFD
		piece := visible(r)
		for _, r := range piece {
			used += columns(r)
		}
		if used > width {
			return b.String()[:beforeEllipsis] + "…", width, false
		}
		b.WriteString(piece)
		if used < width {
			beforeEllipsis = b.Len()
		}
	}
	return b.String(), used, true
}

func visible(r rune) string {
	switch {
	case r == '\n':
		return " " + Break + " "
	case r == '\t':
		return "  "
	case unicode.Is(unicode.Noncharacter_Code_Point, r): // XML refuses these
		return string(utf8.RuneError)
	default:
		return approval.Visible(string(r))
	}
}

// columns is an estimate, since fonts are proportional: East Asian letters and emoji count double.
func columns(r rune) int {
	if r >= 0x2e80 {
		return 2
	}
	return 1
}
