package fault

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A shorter environment value, such as "1" or "debug", would match ordinary words.
const shortestSecret = 6

var (
	webAddress = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b([a-z][a-z0-9+.-]*://)(?:[^\s/]*@)?([^\s?'"<>)]*)(?:\?[^\s'"<>)]*)?`)
	})
	absolutePath = sync.OnceValue(func() *regexp.Regexp {
		const rest = "[^\\s'\"`<>()\\[\\],;:]"
		// A space belongs to the path when more folders follow it.
		return regexp.MustCompile("(^|[\\s'\"`(\\[<=,:]|-[IL])((?:file://)?/[A-Za-z]:|file://|[A-Za-z]:[\\\\/]|\\\\\\\\\\w|/\\w)" +
			rest + `*(?: [\pL\pN]` + rest + `*[/\\]` + rest + `*)*`)
	})
)

// A Scrubber takes private paths and credentials out of a server's text.
type Scrubber struct{ known *strings.Replacer }

// NewScrubber returns a Scrubber that makes paths in the workspace relative, and hides the secrets.
func NewScrubber(workspace string, secrets []string) Scrubber {
	pairs := []string{"file://" + filepath.ToSlash(workspace) + "/", "", workspace + string(filepath.Separator), "", filepath.ToSlash(workspace) + "/", ""}
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			pairs = append(pairs, secret, "<hidden>")
		}
	}
	return Scrubber{strings.NewReplacer(pairs...)}
}

// Text scrubs text of any number of lines, and cuts it to limit bytes.
func (s Scrubber) Text(text string, limit int) string {
	text = Cut(s.known.Replace(text), 4*limit)
	if strings.Contains(text, "://") {
		text = webAddress().ReplaceAllString(text, "$1$2")
	}
	if strings.ContainsAny(text, `/\`) {
		text = absolutePath().ReplaceAllStringFunc(text, hidePath)
	}
	return Cut(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text), limit)
}

// Line is Text on one line.
func (s Scrubber) Line(text string, limit int) string {
	return strings.Join(strings.Fields(s.Text(text, limit)), " ")
}

// hidePath keeps what only looks like a path, as the route "/api/users" in a type error does.
func hidePath(match string) string {
	lead := absolutePath().FindStringSubmatch(match)[1]
	if path, unix := strings.CutPrefix(match[len(lead):], "/"); unix && !strings.Contains(path, ":") {
		top, _, _ := strings.Cut(path, "/")
		if _, err := os.Lstat("/" + top); err != nil && top != "Users" && top != "home" {
			return match
		}
	}
	return lead + "<path>"
}

// Cut shortens text to limit bytes at a character's end, and marks the cut.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
