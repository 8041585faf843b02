package wire

import "strings"

// Reply passes on an answer that an agent sends whole, again and again, as it grows.
type Reply struct{ said strings.Builder }

// Add notes a piece that has been passed on.
func (r *Reply) Add(delta string) string {
	r.said.WriteString(delta)
	return delta
}

// Has reports whether the text has been passed on, whatever its spacing.
func (r *Reply) Has(text string) bool {
	return strings.Contains(strings.Join(strings.Fields(r.said.String()), ""), strings.Join(strings.Fields(text), ""))
}

// Rest returns what is new in the whole answer. Where the agent has replaced its answer, that is a new paragraph.
func (r *Reply) Rest(whole string) string {
	rest, grew := strings.CutPrefix(whole, r.said.String())
	if grew {
		return r.Add(rest)
	}
	if r.Has(whole) {
		return ""
	}
	r.said.Reset()
	return "\n\n" + r.Add(whole)
}
