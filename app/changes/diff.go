package changes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"linco-tray/bridge/chat"
	"linco-tray/bridge/checkpoint"
	"linco-tray/bridge/command"
	"linco-tray/bridge/danger"
	"linco-tray/bridge/event"
	"linco-tray/bridge/paths"
	"linco-tray/bridge/render"
)

const (
	// maxInline is the most of a diff that goes into the chat itself: about two screens of a phone.
	maxInline = 2500
	maxListed = 30
	// maxShown bounds the diffs of one answer. Later files are only listed.
	maxShown = 4 << 20
)

// diffReport is the answer to a question about changes.
type diffReport struct {
	title     string
	files     []checkpoint.File
	uncovered []string
	shared    bool
}

// collect finds the changes that an argument of /diff means.
func (c *Changes) collect(ctx context.Context, chatID, conversation, dir, what string) (r diffReport, err error) {
	turns, err := c.store.Turns(ctx, chatID, dir)
	if err != nil {
		return r, err
	}
	id, isID := strings.CutPrefix(what, "#")
	turns = slices.DeleteFunc(turns, func(t *checkpoint.Turn) bool {
		if isID {
			return t.ID != strings.ToLower(id)
		}
		return !t.Undone.IsZero() || what != "" && t.Conversation != conversation
	})
	switch {
	case len(turns) == 0 && isID:
		return r, errNotKept
	case len(turns) == 0:
		return r, errNoChanges
	case isID && !turns[0].Undone.IsZero():
		r.title = "This turn, which is undone, changed"
	case isID:
		r.title = "This turn changed"
	case what == "":
		r.title, turns = "The last turn changed", turns[len(turns)-1:]
	default:
		r.title = "This conversation changed"
	}
	changes := checkpoint.Together(turns)
	for _, t := range turns {
		r.uncovered, r.shared = append(r.uncovered, t.Uncovered...), r.shared || t.Shared
	}
	r.uncovered = slices.Compact(slices.Sorted(slices.Values(r.uncovered)))
	// All are described, so that a file is still seen as renamed when only one of its names is asked for.
	if r.files, err = c.store.Describe(ctx, dir, changes); err != nil {
		return r, err
	}
	if !isID && what != "" && !strings.EqualFold(what, "all") {
		r.keepOnly(dir, what)
	}
	if len(r.files)+len(r.uncovered) == 0 {
		return r, errNoChanges
	}
	return r, nil
}

var errNoChanges = errors.New("There are no such changes in this folder. `/diff all` shows all that this conversation has changed.")

// keepOnly keeps the files at or below a path. The end of a path is enough, as that is easier to type on a phone.
func (r *diffReport) keepOnly(dir, typed string) {
	typed = strings.Trim(typed, "\"'`")
	if rel, inside := paths.Relative(paths.Abs(typed, dir, ""), dir); inside {
		typed = filepath.ToSlash(rel)
	}
	other := func(name string) bool { return typed != "." && !strings.Contains("/"+name+"/", "/"+typed+"/") }
	r.files = slices.DeleteFunc(r.files, func(f checkpoint.File) bool { return other(f.Name) && other(f.RenamedFrom) })
	r.uncovered = slices.DeleteFunc(r.uncovered, other)
}

// limit drops the diffs that are past the bound, and those that withhold names.
func (r *diffReport) limit(withhold func(name string) bool) {
	size := 0
	for i := range r.files {
		switch f := &r.files[i]; {
		case f.Diff == "":
		case withhold(f.Name):
			f.Diff, f.Note = "", join(f.Note, "credentials, not shown")
		case size+len(f.Diff) > maxShown:
			f.Diff, f.Note = "", join(f.Note, "not shown here, as the diff is too long")
		default:
			f.Diff, size = strings.ToValidUTF8(f.Diff, "\uFFFD"), size+len(f.Diff)
		}
	}
}

func (r *diffReport) heading() string {
	heading := r.title + " " + totals(r.files, len(r.uncovered))
	if r.shared {
		heading += ", while another agent worked here too"
	}
	return heading
}

func (c *Changes) planDiff(call command.Call) command.Plan {
	return command.Plan{Lane: chat.Background, Run: func(ctx context.Context, t *chat.Turn) (string, error) {
		saved, roots := call.Chat.Saved(), call.Chat.Roots()
		r, err := c.collect(ctx, call.Chat.Address().ID(), saved.Conversation, saved.Workspace, call.Text)
		if errors.Is(err, errNoChanges) && call.Text == "" {
			return "This chat has changed no file in this folder.", nil
		} else if err != nil {
			return "", err
		}
		secrets := danger.Secrets{Dir: saved.Workspace, Home: roots.UserHome, Own: []string{roots.LincoHome}}
		r.limit(func(name string) bool {
			return !t.Channel().Local && secrets.File(filepath.Join(saved.Workspace, name))
		})

		list, inline := r.markdown()
		if len(inline) <= maxInline {
			return list + inline, nil
		}
		if !t.Channel().Local {
			hide := c.hider(saved.Workspace)
			for i, f := range r.files {
				r.files[i].Diff = hide(f.Diff)
			}
		}
		page, err := r.html(ctx)
		if err != nil {
			return "", err
		}
		t.Send(event.File{
			Reference: event.Reference{Name: "changes.html"}, MIME: "text/html", Size: int64(len(page)), Content: memoryFile{bytes.NewReader(page)},
		})
		return list + "\n\nThe diff is in `changes.html`. `/diff PATH` shows one file's.", nil
	}}
}

// markdown returns the list of files, and the diffs that may follow it.
func (r *diffReport) markdown() (list, diffs string) {
	var head, body strings.Builder
	head.WriteString(r.heading() + ":\n")
	for i, f := range r.files {
		if i < maxListed {
			fmt.Fprintf(&head, "\n- %s %s", render.InlineCode(f.Name), about(f, render.InlineCode))
		}
		if f.Diff == "" || body.Len() > maxInline {
			continue
		}
		if body.WriteString("\n\n"); len(r.files) > 1 {
			body.WriteString(render.InlineCode(f.Name) + "\n")
		}
		fence, rest, _ := strings.Cut(render.CodeBlock(strings.TrimSuffix(hunks(f), "\n")), "\n")
		body.WriteString(fence + "diff\n" + rest)
	}
	if more := len(r.files) - maxListed; more > 0 {
		fmt.Fprintf(&head, "\n- and %d more", more)
	}
	if len(r.uncovered) > 0 {
		head.WriteString("\n\nToo large, unreadable or ignored by git, so not shown: " + named(r.uncovered) + ".")
	}
	return head.String(), body.String()
}

// hunks is a file's diff without the two lines that name it. A CRLF file's line ends are not shown.
func hunks(f checkpoint.File) string {
	return strings.ReplaceAll(f.Diff[strings.Index(f.Diff, "\n@@")+1:], "\r\n", "\n")
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }
