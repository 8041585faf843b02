package approval

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"linco-tray/bridge/paths"
)

// Title names the request in a few words, such as "Bash in shop".
func (r Request) Title() string {
	what := r.Tool
	switch r.Kind {
	case Trust:
		if len(r.Paths) == 1 {
			return "Trust " + filepath.Base(r.Paths[0]) + "?"
		}
		return fmt.Sprintf("Trust %d projects?", len(r.Paths))
	case Bypass:
		what = "Yolo mode"
	case Questions:
		what = "Question"
	case Plan:
		what = "Plan"
	}
	if r.Project == "" {
		return what
	}
	return what + " in " + filepath.Base(r.Project)
}

// Subject is what the request is about: the command, the files or the question. It may have many lines.
func (r Request) Subject() string {
	switch {
	case r.Command != "":
		return r.Command
	case r.Host != "":
		return r.Host
	case len(r.Questions) > 0:
		return r.Questions[0].Text
	case r.Kind == Trust && len(r.Paths) > 0: // a folder's name may hold a comma
		return strings.Join(r.Paths, "\n")
	case len(r.Paths) > 0:
		names := make([]string, len(r.Paths))
		for i, p := range r.Paths {
			names[i] = p
			if rel, inside := paths.Relative(p, r.Project); inside && r.Kind == Permission {
				names[i] = rel
			}
		}
		return strings.Join(names, ", ")
	default:
		return r.Detail
	}
}

// Body is everything that a person must be able to read before answering, as plain text.
func (r Request) Body() string {
	subject := r.Subject()
	parts := []string{subject}
	if len(r.Questions) > 0 {
		parts = parts[:0]
		for _, q := range r.Questions {
			lines := []string{q.Text}
			for i, o := range q.Options {
				lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%d. %s: %s", i+1, o.Label, o.Description), ": "))
			}
			parts = append(parts, strings.Join(lines, "\n"))
		}
	}
	if r.Detail != "" && r.Detail != subject {
		parts = append(parts, r.Detail)
	}
	if r.Diff != "" {
		parts = append(parts, r.diffBelowSubject())
	}
	return strings.Join(parts, "\n\n")
}

// diffBelowSubject leaves out the two lines with which a diff names its file, if the subject is that file.
func (r Request) diffBelowSubject() string {
	l := strings.SplitN(r.Diff, "\n", 3)
	if len(r.Paths) == 1 && r.Command == "" && len(l) == 3 && strings.HasPrefix(l[0], "--- ") && strings.HasPrefix(l[1], "+++ ") && strings.HasPrefix(l[2], "@@") {
		return l[2]
	}
	return r.Diff
}

// Warning joins the reasons to think twice. It is empty when there are none.
func (r Request) Warning() string {
	reasons := r.Dangers
	if r.Outside {
		reasons = append(reasons[:len(reasons):len(reasons)], "reaches outside the project")
	} else if r.Unbounded {
		reasons = append(reasons[:len(reasons):len(reasons)], "may reach outside the project")
	}
	return strings.Join(reasons, "; ")
}

// HowToAnswer tells a chat without buttons what to type.
func (r Request) HowToAnswer() string {
	switch {
	case r.LocalOnly:
		return fmt.Sprintf("Only the computer can approve this: use the tray, or run `linco-tray approve %s` there.", r.ID)
	case len(r.Questions) > 1:
		return fmt.Sprintf("Reply `/answer %s <number or text>`, with `|` between the answers, or `/deny %[1]s`.", r.ID)
	case r.Kind == Questions:
		return fmt.Sprintf("Reply `/answer %s <number or text>` or `/deny %[1]s`.", r.ID)
	default:
		how := fmt.Sprintf("Reply `/allow %s` or `/deny %[1]s [reason]`.", r.ID)
		for _, o := range r.Offers {
			how += fmt.Sprintf(" `/allow %s %s` is \"%s\".", r.ID, o.Word, o.Label)
		}
		return how
	}
}

// CanRemember reports whether "Approve for this chat" applies.
func (r Request) CanRemember() bool {
	return r.Kind == Permission && r.Chat != "" && !r.Once && !r.PersonOnly && !r.LocalOnly
}

// FromHome writes a path below the user's home as a shell would.
func FromHome(path string) string {
	home, _ := os.UserHomeDir()
	if rel, inside := paths.Relative(path, home); inside {
		return filepath.Join("~", rel)
	}
	return path
}
