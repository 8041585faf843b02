package codex

import (
	"regexp"
	"strings"
	"sync"
)

// Threads that began in Codex's desktop app have the model write lines such as ::git-commit{cwd="…"} for that app.
var directive = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^::(git-[a-z-]+|code-comment)\{.*\}\s*$`)
})

// directiveFilter drops those lines from a message, outside code blocks. It delays only a line that starts with a colon.
type directiveFilter struct {
	start  string          // of the current line: enough to tell a fence
	held   strings.Builder // the line so far, if it may be a directive
	fenced bool
}

func (p *directiveFilter) next(delta string) string {
	var out strings.Builder
	for piece := range strings.Lines(delta) {
		p.start += piece[:min(len(piece), len("```")-len(p.start))]
		if p.start[0] == ':' && !p.fenced {
			p.held.WriteString(piece)
		} else {
			out.WriteString(piece)
		}
		if strings.HasSuffix(piece, "\n") {
			out.WriteString(p.endLine())
		}
	}
	return out.String()
}

func (p *directiveFilter) endLine() string {
	line := p.held.String()
	*p = directiveFilter{fenced: p.fenced != (p.start == "```")}
	if line == "" || directive().MatchString(line) {
		return ""
	}
	return line
}

// end returns what was held back of the message's last line.
func (p *directiveFilter) end() string {
	line := p.endLine()
	p.fenced = false
	return line
}
