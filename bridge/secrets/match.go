package secrets

import (
	"regexp"
	"strings"
	"sync"
)

const (
	// enoughOfIt is how much of a value's start gives it away, as when an output was cut in the middle of one.
	enoughOfIt = 16
	// maxKeyBlock bounds the search for the end of a private key.
	maxKeyBlock = 16 << 10
	keyHeader   = "-----BEGIN "
)

// pattern is a known value, or with a measure the start of a well-known kind of token.
type pattern struct {
	text, name string
	// measure gets what follows text. It returns how much of that is the token, or 0, and whether more text could change that.
	measure func(rest string) (n int, open bool)
}

// matcher holds the patterns by their first byte. It never changes.
type matcher [256][]pattern

// shapes are the tokens that their form gives away.
var shapes = func() (all []pattern) {
	for _, shape := range []struct {
		starts string
		least  int
	}{
		{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ npm_ hf_ AIza pypi-AgE :AA", 30}, // the last is the middle of a chat bot's token
		{"sk- sk_live_ sk_test_ rk_live_ whsec_ glpat- xoxb- xoxp- xapp- syt_", 20},
		{"AKIA ASIA", 16},
	} {
		for start := range strings.FieldsSeq(shape.starts) {
			all = append(all, pattern{start, "token", func(rest string) (int, bool) {
				n := span(rest, "-_")
				if n < shape.least || strings.ToLower(rest[:n]) == rest[:n] && !hasLongWord(rest[:n]) { // such as sk-learn-is-a-python-library
					return 0, n == len(rest)
				}
				return n, n == len(rest)
			}})
		}
	}
	return append(all, pattern{"eyJ", "token", measureJWT}, pattern{keyHeader, "private key", measureKey})
}()

func isAlphanumeric(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }

// span counts the letters, digits and other given bytes at a text's start.
func span(text, others string) (n int) {
	for n < len(text) && (isAlphanumeric(text[n]) || strings.IndexByte(others, text[n]) >= 0) {
		n++
	}
	return n
}

func hasLongWord(text string) bool { return len(randomWords(text)) > 0 }

// randomWords returns the long runs that mix letters and digits, as no word of a language does.
func randomWords(text string) (words []string) {
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return c > 127 || !isAlphanumeric(byte(c)) }) {
		if len(word) >= enoughOfIt && strings.ContainsAny(word, "0123456789") && strings.Trim(word, "0123456789") != "" {
			words = append(words, word)
		}
	}
	return words
}

func measureJWT(rest string) (int, bool) {
	n := span(rest, "-_.")
	token := strings.TrimRight(rest[:n], ".")
	if strings.Count(token, ".") < 2 || len(token) < 40 {
		return 0, n == len(rest)
	}
	return len(token), n == len(rest)
}

var keyLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z0-9+/=]{40,}`) })

func measureKey(rest string) (int, bool) {
	label := span(rest, " ")
	if !strings.Contains(rest[:label], "PRIVATE KEY") {
		return 0, label == len(rest) && label < 40
	}
	block, _, ended := strings.Cut(rest[:min(len(rest), maxKeyBlock)], "-----END ")
	lines := keyLine().FindAllStringIndex(block, -1)
	open := !ended && len(rest) < maxKeyBlock
	switch {
	case len(lines) == 0: // only talk of a key
		return 0, open && len(block) < 500
	case ended:
		return len(block), false
	}
	end := lines[len(lines)-1][1] // the key was cut short, perhaps in the middle of its next line
	return end + span(block[end:], "\r\n+/="), open
}

func newMatcher(values []pattern) *matcher {
	m := new(matcher)
	for _, list := range [][]pattern{values, shapes} {
		for _, p := range list {
			m[p.text[0]] = append(m[p.text[0]], p)
		}
	}
	return m
}

// at returns the longest secret that begins at i, and whether more text could give another answer.
func (m *matcher) at(text string, i int) (length int, name string, open bool) {
	rest := text[i:]
	for _, p := range m[rest[0]] {
		same, covered, more := p.compare(rest)
		n := 0
		switch {
		case p.measure == nil:
			if same >= min(len(p.text), enoughOfIt) {
				n = covered
			}
		case isAlphanumeric(rest[0]) && !startsWord(text, i):
			continue
		case same == len(p.text):
			if n, more = p.measure(rest[same:]); n > 0 {
				n += same
			}
		}
		if open = open || more; n > length {
			length, name = n, p.name
		}
	}
	return length, name, open
}

// compare returns how much of the pattern begins a text, how much of the text that covers, and whether the text ended
// first. A value may go on in the next line, for a program on a terminal breaks its lines anywhere.
func (p *pattern) compare(text string) (same, covered int, open bool) {
	for i := 0; same < len(p.text); i++ {
		switch {
		case i == len(text):
			return same, covered, true
		case text[i] == p.text[same]:
			same, covered = same+1, i+1
		case p.measure != nil || text[i] != '\n' && text[i] != '\r' || i-covered == len("\r\n"):
			return same, covered, false
		}
	}
	return same, covered, false
}

// startsWord counts an escape such as \n, which JSON has for a line break, as a gap.
func startsWord(text string, i int) bool {
	return i == 0 || !isAlphanumeric(text[i-1]) || i > 1 && text[i-2] == '\\'
}

func mark(name string) string { return "‹hidden " + name + "›" }

func (m *matcher) hide(text string) string {
	var s stream
	return s.next(m, text, true)
}

// stream hides secrets in a text that comes in pieces, by holding back an end that may be the start of one.
type stream struct {
	kept  string // the undecided end, after two bytes that came before it
	start int    // where in kept the undecided part begins
	shown int    // how much of kept has been passed on
}

// maxHeld bounds what is held back, and so the work of looking at it again.
const maxHeld = 2 * maxKeyBlock

// next returns what can be shown now. With last it returns all that is left.
func (s *stream) next(m *matcher, piece string, last bool) string {
	text := s.kept + piece
	var out strings.Builder
	i, shown := s.start, s.shown
	for ; i < len(text); i++ {
		if len(m[text[i]]) == 0 {
			continue
		}
		n, name, open := m.at(text, i)
		if open && !last && len(text)-i < maxHeld {
			break
		}
		if n > 0 {
			out.WriteString(text[shown:max(shown, i)])
			out.WriteString(mark(name))
			shown = max(shown, i+n)
			i += n - 1
		}
	}
	// A few bytes in the middle of a word go out anyway, or most pieces would lose their last letter for a while.
	upTo := i
	if len(text)-i < 4 && !startsWord(text, i) {
		upTo = len(text)
	}
	upTo = max(upTo, shown)
	from := max(0, i-2)
	*s = stream{text[from:], i - from, upTo - from}
	if out.Len() == 0 {
		return text[shown:upTo]
	}
	return out.String() + text[shown:upTo]
}
