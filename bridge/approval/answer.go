package approval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Past words a verdict for a sentence: "approved", "denied".
func (v Verdict) Past() string {
	switch v {
	case Allow:
		return "approved"
	case AllowForChat:
		return "approved for this chat"
	case AllowStarts:
		return "approved, with commands that begin alike in this chat"
	case AllowEdits:
		return "approved, with this chat's other edits in the project"
	case AllowForProject:
		return "approved for this project"
	case Expired:
		return "denied for want of an answer"
	case Withdrawn:
		return "withdrawn"
	default:
		return "denied"
	}
}

// accepts says why an answer cannot settle the request. A refusal is welcome from anywhere.
func (r Request) accepts(a Answer) error {
	switch {
	case a.Verdict == Deny:
		return nil
	case !a.Allowed():
		return fmt.Errorf("%q is not an answer. Approve or deny the request.", Shorten(string(a.Verdict), 20))
	case r.LocalOnly && !a.Origin.Local:
		return fmt.Errorf("Request %s is still open. %s", r.ID, r.HowToAnswer())
	case r.Kind == Questions && (len(a.Choices) != len(r.Questions) || slices.ContainsFunc(a.Choices, isEmpty)):
		return fmt.Errorf("Request %s needs an answer to each of its questions, not an approval. %s", r.ID, r.HowToAnswer())
	case r.Kind == Trust && slices.ContainsFunc(slices.Concat(a.Choices...), func(p string) bool { return !slices.Contains(r.Paths, p) }):
		return fmt.Errorf("Request %s does not ask about that folder. Choose among those that it lists.", r.ID)
	}
	return nil
}

func isEmpty(choice []string) bool { return strings.TrimSpace(strings.Join(choice, "")) == "" }

// ParseChoices reads a typed answer to a request's questions: an option's number, several numbers with commas where
// that is allowed, or free text. The answers to several questions are separated by "|".
func ParseChoices(r Request, text string) ([][]string, error) {
	if r.Kind != Questions {
		return nil, fmt.Errorf("Request %s is not a question. %s", r.ID, r.HowToAnswer())
	}
	parts := strings.SplitN(text, "|", len(r.Questions))
	if len(parts) != len(r.Questions) {
		return nil, fmt.Errorf("Request %s has %d questions. %s", r.ID, len(r.Questions), r.HowToAnswer())
	}
	choices := make([][]string, len(parts))
	for i, q := range r.Questions {
		var err error
		if choices[i], err = q.parse(strings.TrimSpace(parts[i])); err != nil {
			return nil, fmt.Errorf("%w %s", err, r.HowToAnswer())
		}
	}
	return choices, nil
}

func (q Question) parse(text string) ([]string, error) {
	if text == "" {
		return nil, fmt.Errorf("%q has no answer yet.", q.Text)
	}
	// An option may itself be a number, such as a port. Its label then wins over another's position.
	if i := slices.IndexFunc(q.Options, func(o Option) bool { return strings.EqualFold(o.Label, text) }); i >= 0 {
		return []string{q.Options[i].Label}, nil
	}
	var labels []string
	for _, word := range strings.FieldsFunc(text, func(c rune) bool { return c == ',' || c == '，' || c == ' ' }) {
		n, err := strconv.Atoi(word)
		if err != nil || n < 1 || n > len(q.Options) {
			return []string{text}, nil
		}
		labels = append(labels, q.Options[n-1].Label)
	}
	switch {
	case len(labels) == 0:
		return []string{text}, nil
	case len(labels) > 1 && !q.Multi:
		return nil, fmt.Errorf("%q takes one answer.", q.Text)
	}
	return labels, nil
}
