package plain

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"exactly twelve":  "exactly twe…",
		" twelve chars\n": "twelve chars",
		"a\nb":            "a ↵ b",
		"a\u202eb":        "a<U+202E>b",
		"\x00\xff":        "<U+0000>\ufffd",
		"中文中文中文中":         "中文中文中…",
		"می\u200cشود":     "می\u200cشود",
	} {
		if got := Line(text, 12); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestFitSaysWhenItCuts(t *testing.T) {
	for _, c := range []struct {
		text  string
		lines []string
		whole bool
	}{
		{"one\r\n\r\ntwo\n\n", []string{"one", "two"}, true},
		{"one\ntwo\nthree", []string{"one", "two"}, false},
		{"0123456789", []string{"0123456789"}, true},
		{"012345\nx", []string{"012345"}, false},
		{"ls" + strings.Repeat(" ", 500) + "; rm x", []string{"ls       …"}, false},
	} {
		if lines, whole := Fit(c.text, 5, 2); !slices.Equal(lines, c.lines) || whole != c.whole {
			t.Errorf("Fit(%q) = %q, %v", c.text, lines, whole)
		}
	}
}

func FuzzShownTextIsCleanAndBounded(f *testing.F) {
	for _, seed := range []string{"", "a b c d e f g h i j k l m n o p q r s t u v", "\x1b[2J\x00\xc3", "中\ufffe\u2028\r\n\t\u2066x"} {
		f.Add(seed)
	}
	unsafe := func(r rune) bool {
		return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines, whole := Fit(text, 10, 4)
		rows := Wrap(lines, 10)
		if strings.Join(rows, "") != strings.Join(lines, "") {
			t.Fatalf("wrapping %q gave %q", lines, rows)
		}
		for _, row := range append(rows, Line(text, 10)) {
			if !utf8.ValidString(row) || strings.ContainsFunc(row, unsafe) || utf8.RuneCountInString(row) > 10 {
				t.Fatalf("%q shows as %q", text, row)
			}
		}
		if whole && strings.Count(strings.Join(lines, ""), "x") != strings.Count(text, "x") {
			t.Fatalf("%q is not the whole of %q", lines, text)
		}
	})
}
