package fault

import (
	"errors"
	"strings"
	"testing"
)

func TestScrubbing(t *testing.T) {
	s := NewScrubber("/home/me/my shop", []string{"hunter2-token", "1"})
	for text, want := range map[string]string{
		`Module '"/home/me/my shop/src/a"' has no member`: `Module '"src/a"' has no member`,
		"see file:///home/me/my shop/a.ts":                "see a.ts",
		"open /home/me/other/a.go:3: denied":              "open <path>:3: denied",
		"in /Users/Jo Doe/lib/a.h, and (/home/x)":         "in <path>, and (<path>)",
		`at C:\Users\me\a.ts and \\nas\share\b`:           "at <path> and <path>",
		"[doc](file:///home/me/a.d.ts#L3)":                "[doc](<path>)",
		"flag -I/home/me/include":                         "flag -I<path>",
		"GET https://me:pw@example.test/a?token=x failed": "GET https://example.test/a failed",
		"key hunter2-token, 1\x1b[0m\r\nmore":             "key <hidden>, 1[0m more",
		`Type '"/api/users"' is not a / b, nor src/a.ts`:  `Type '"/api/users"' is not a / b, nor src/a.ts`,
		strings.Repeat("中", 100):                          strings.Repeat("中", 33) + "…",
	} {
		if got := s.Line(text, 100); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestAForeignErrorIsNotShown(t *testing.T) {
	if got := Public(errors.New("open /home/me/a")); got.Code != RuntimeFailed || strings.Contains(got.Hint, "home") {
		t.Error(got)
	}
}
