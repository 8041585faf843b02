package acp

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"linco-tray/bridge/agent/preview"
)

// shownDiff is the diff of a request, as true to what the agent will write as it lets us be.
func (s *session) shownDiff(content, input gjson.Result) (diff string) {
	switch s.cfg.Name {
	case "opencode":
		// Its content lacks each file to which its own diff does not apply, as when it has trimmed the indentation.
		for line := range strings.Lines(input.Get("diff").Str) {
			if !strings.HasPrefix(line, "Index: ") && !strings.HasPrefix(line, "====") {
				diff += line
			}
		}
	case "gemini":
		// It shows plain newlines, but if a file has any CRLF, it writes all of it so.
		d := content.Get(`#(type=="diff")`)
		diff, _ = preview.EditDiff(s.opts.Dir, d.Get("path").Str, func(before string) (string, bool) {
			plain := strings.NewReplacer("\r\n", "\n").Replace
			current := plain(before) == plain(d.Get("oldText").Str)
			return strings.ReplaceAll(plain(d.Get("newText").Str), "\n", "\r\n"), current && strings.Contains(before, "\r\n")
		})
	}
	return cmp.Or(diff, diffOf(content))
}
