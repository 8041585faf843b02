package render

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"linco-tray/app/dev/testkit/need"
)

// written is what coding agents write outside backticks, and mean to the letter.
var written = []string{
	"3~5", "10~20 s", "~/.config", "~5 ms", "HEAD~1", "HEAD~~", "main.go~", "~~~~^^^",
	"logs/*.tmp", "cache/*.bin", "*.go", "*_test.go", "test_*", "**/*.ts", "src/**", "a/**/b/**/c", "**/dist/**", "*.test.*", "s3://b/*", ".*", "foo.*",
	"2*3*4", "a * b", "2**10", "x**-1", "COUNT(*)", "*args", "**kwargs", "f(*args, **kwargs)", "*ptr", "[]*node", "(*conn).Close", "/* note */", "* * * * *",
	"shop/__init__.py", "__init__", "__name__", "_private", "class_", "snake_case_name", "_id_", "MAX_",
	`C:\Users\.config`, `C:\logs\*.tmp`, `\\server\share`, `src\__init__.py`, `\d+\.\d+`, `\[0\]`, `\$HOME`, `\"`, `\;`,
	"&amp;", "&lt;div&gt;", "&#39;", "a&&b", "<T>", "Vec<String>", "<div>", "</p>", "a<b", "->", "<!-- c -->",
	"handlers[name](req)", "grid[i][j]", "[a-z](foo|bar)", `[0-9](\.[0-9]+)`, "[x](y)", "[WARN]", "#12", "$1", "50%", "提醒", "😀",
}

// anyAnswer returns an answer in Markdown, and its characters without the markup that was meant.
func anyAnswer(random *rand.Rand) (source, meant string) {
	both := func(text string) { source, meant = source+text, meant+text }
	for range 1 + random.IntN(3) {
		start := [][2]string{{"", ""}, {"## ", ""}, {"> ", ""}, {"- ", "• "}}[random.IntN(4)]
		source, meant = source+start[0], meant+start[1]
		both("Then")
		for range 1 + random.IntN(8) {
			both([]string{" ", " ", " and ", ", ", ". See "}[random.IntN(5)])
			word := written[random.IntN(len(written))]
			if random.IntN(6) == 0 {
				source, meant = source+"`"+word+"`", meant+word
			} else {
				both(word)
			}
		}
		both("\n\nNext ")
		mark := []string{"**", "*", "~~", "***"}[random.IntN(4)]
		source, meant = source+mark+"two words"+mark, meant+"two words"
		both(".\n\n")
	}
	return source, strings.TrimSpace(meant)
}

func TestNoCharacterThatAnAgentMeantIsLost(t *testing.T) {
	for seed := range uint64(3000) {
		source, meant := anyAnswer(rand.New(rand.NewPCG(seed, 0)))
		if got := Plain(source); got != meant {
			t.Fatalf("%q\nshows %q\n  not %q", source, got, meant)
		}
	}
}

// tagged shows a text's spans as tags.
func tagged(t Text) string {
	return t.Markup(func(text string, _ bool) string { return text }, func(s Span, inside string) string {
		return fmt.Sprintf("<%c>%s</>", " biscpaq"[s.Style], inside)
	})
}

func TestProseIsFormattedAndTheRestKept(t *testing.T) {
	for source, want := range map[string]string{
		"**提醒：**请先备份":                                                      "<b>提醒：</>请先备份",
		"请**先**备份":                                                         "请<b>先</>备份",
		"**Note:** run **`go test`**, **twice**.":                          "<b>Note:</> run <c>go test</>, <b>twice</>.",
		"(*really*) *Do not.* ***both***":                                  "(<i>really</>) <i>Do not.</> <i><b>both</></>",
		"**src/** and **/status** and **a**/**b**":                         "<b>src/</> and <b>/status</> and <b>a</>/<b>b</>",
		"**delete logs/*.tmp now**":                                        "<b>delete logs/*.tmp now</>",
		"see [it](https://a.example/?q=a+b), [b](src/b.go), [c](Makefile)": "see <a>it</>, b, c",
		"make \\\n  all":                                                   "make \\\nall",
		"[WARN]: deprecated":                                               "[WARN]: deprecated",
		"200. ok\n404. gone\n500. bad":                                     "200. ok\n404. gone\n500. bad",
		"- old\n+ new":                                                     "• old\n• + new",
		"|a|b|\n|-|-|\n|x \\| y|z|":                                        "<p>a     | b\n---------\nx | y | z</>",
		"|a|b|\n|-|-|\n|x || y|z|":                                         "<p>|a|b|\n|-|-|\n|x || y|z|</>",
	} {
		need.Equal(t, tagged(Markdown(source)), want)
	}
}

func TestShorteningKeepsWholeCharacters(t *testing.T) {
	need.Equal(t, []string{Shorten("añ😀", 3), Shorten("añ😀b", 3), Shorten("ab", 1), Shorten("", 1)}, []string{"añ😀", "añ😀…", "a…", ""})
	need.Equal(t, []string{Head("a😀b", 4), Head("a😀b", 5), Tail("a😀b", 4), Tail("a😀b", 5), Tail("a", 9)}, []string{"a", "a😀", "b", "😀b", "a"})
}
