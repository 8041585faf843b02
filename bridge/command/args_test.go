package command

import (
	"slices"
	"testing"
	"unicode/utf8"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		` a  b　c `:                    {"a", "b", "c"},
		`--project "/my shop" 5`:      {"--project", "/my shop", "5"},
		`--project="/my shop"`:        {"--project=/my shop"},
		`"D:\work\app" "say \"hi\""`:  {`D:\work\app`, `say "hi"`},
		`"D:\\work" "\\host\share" x`: {`D:\work`, `\\host\share`, "x"},
		`"D:\" 5`:                     {`D:\`, "5"},
		`“my shop” it's`:              {"my shop", "it's"},
		`"open`:                       nil,
	} {
		if got, err := split(text); !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%s gave %q, %v", text, got, err)
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add(`\\host\my "share"\`, `\x`)
	f.Add("--project=", "")
	f.Fuzz(func(t *testing.T, a, b string) {
		_, _ = parse(Call{Text: a + b}, "project=", "list")
		if !utf8.ValidString(a) || !utf8.ValidString(b) {
			return
		}
		if got, err := split(quote(a) + " " + quote(b)); err != nil || !slices.Equal(got, []string{a, b}) {
			t.Errorf("%q and %q came back as %q, %v", a, b, got, err)
		}
	})
}
