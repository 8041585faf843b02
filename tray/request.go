package tray

import (
	"runtime"
	"strconv"
	"strings"

	"linco-tray/bridge/approval"
	"linco-tray/tray/internal/plain"
	"linco-tray/tray/notify"
)

// How much of a request each surface shows.
const (
	menuWidth, menuRows = 60, 10
	noticeWidth         = 42
	noticeButtons       = 3 // GNOME draws no more
	buttonWidth         = 20
	menuOptions         = 12
)

// noticeRows is what the system shows of a notification's body.
func noticeRows() int {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return 4
	}
	return 6
}

const (
	warningSign = "⚠ "
	details     = "Details…"
	shortened   = "Shortened. Details… shows it all."
)

// choice is one way to answer a request.
type choice struct {
	label  string
	answer approval.Answer
}

func (c choice) give(b Backend, request, via string) func() error {
	c.answer.Origin = approval.Origin{Local: true, Via: via}
	return func() error { return b.Answer(request, c.answer) }
}

// choices returns the answers that one click can give. Questions that need more than that have only a refusal.
func choices(r approval.Request, whole bool) (accept []choice, refuse choice) {
	allow := approval.Answer{Verdict: approval.Allow}
	refuse = choice{"Deny", approval.Answer{Verdict: approval.Deny}}
	switch r.Kind {
	case approval.Trust:
		refuse.label = "Not now"
		if len(r.Paths) > 1 && !whole { // nobody should trust a folder unseen
			return nil, refuse
		}
		return []choice{{"Trust", allow}}, refuse
	case approval.Questions:
		if len(r.Questions) == 1 && !r.Questions[0].Multi && len(r.Questions[0].Options) <= menuOptions {
			for _, option := range r.Questions[0].Options {
				allow.Choices = [][]string{{option.Label}}
				accept = append(accept, choice{option.Label, allow})
			}
		}
		return accept, refuse
	default:
		for _, offer := range r.Approvals() {
			accept = append(accept, choice{offer.Label, approval.Answer{Verdict: offer.Verdict}})
		}
		return accept, refuse
	}
}

// excerpt is the request's text in at most rows rows. One of them is left for saying so if it is not whole.
func excerpt(b Backend, r approval.Request, width, rows int) (lines []string, whole bool) {
	// Some desktops join a notification's lines, which would make two commands look like one.
	r.Command = strings.ReplaceAll(strings.TrimRight(r.Command, "\n"), "\n", " "+plain.Break+"\n")
	if r.Kind == approval.Trust {
		return trustExcerpt(r, width, rows)
	}
	if lines, whole = plain.Fit(r.Body(), width, rows); whole {
		return lines, true
	}
	if r.Kind == approval.Plan { // only now, since plain text lacks things such as a link's target, and is never the whole
		r.Detail = b.Plain(r.Detail)
	}
	r.Diff = changedLines(r.Diff, rows)
	lines, _ = plain.Fit(r.Body(), width, rows-1)
	return lines, false
}

// trustExcerpt gives up the explanation before it gives up a folder, since only folders that are shown can be trusted.
func trustExcerpt(r approval.Request, width, rows int) (lines []string, whole bool) {
	var folders string
	for _, path := range r.Paths {
		folders += approval.FromHome(path) + "\n"
	}
	if lines, whole = plain.Fit(folders+r.Detail, width, rows); whole {
		return lines, true
	}
	brief := "Trust lets a project run its own code.\n" + folders
	if lines, whole = plain.Fit(brief, width, rows); !whole {
		lines, _ = plain.Fit(brief, width, rows-1)
	}
	return lines, whole
}

// changedLines keeps the first added and removed lines of a diff, whose headers alone would fill a notification.
func changedLines(diff string, most int) string {
	if _, hunks, ok := strings.Cut("\n"+diff, "\n@@"); ok {
		diff = "@@" + hunks
	}
	var kept []string
	for line := range strings.Lines(diff) {
		if line[0] == '+' || line[0] == '-' {
			if kept = append(kept, line); len(kept) == most {
				break
			}
		}
	}
	return strings.Join(kept, "")
}

func signed(r approval.Request, title string) string {
	if r.Warning() != "" {
		return warningSign + title
	}
	return title
}

func subjectOf(r approval.Request) string {
	if r.Kind != approval.Trust || len(r.Paths) == 0 {
		return r.Subject()
	}
	if len(r.Paths) == 1 {
		return approval.FromHome(r.Paths[0]) // the title has its name
	}
	var names []string
	for _, path := range r.Paths {
		names = append(names, folderName(path))
	}
	return strings.Join(names, ", ")
}

// requestItem puts what is asked above the answers, so that the pointer does not enter the submenu on Approve.
func requestItem(b Backend, r approval.Request, rows int) item {
	open := func() error { return b.OpenPage(r.ID) }
	title := signed(r, plain.Line(r.Title(), menuWidth/2+10))
	if subject := plain.Line(subjectOf(r), menuWidth); subject != "" {
		separator := ": "
		if strings.HasSuffix(title, "?") {
			separator = " "
		}
		title += separator + subject
	}
	var items []item
	warnings, wholeWarning := plain.Fit(strings.ReplaceAll(r.Warning(), "; ", "\n"), menuWidth, rows/2)
	for i := range warnings {
		warnings[i] = warningSign + warnings[i]
	}
	for _, it := range textItems(warnings) {
		items = append(items, item{label: it.label, click: open}) // not greyed, so that it stands out
	}
	lines, whole := excerpt(b, r, menuWidth, rows-len(warnings))
	items = append(items, textItems(lines)...)
	if !whole || !wholeWarning {
		items = append(items, item{label: shortened, click: open})
	}
	accept, refuse := choices(r, whole)
	for _, c := range append(accept, refuse) {
		items = append(items, item{label: plain.Line(c.label, menuWidth), click: c.give(b, r.ID, "menu")})
	}
	items = append(items, item{label: details, click: open})
	return item{label: plain.Line(title, menuWidth), items: keyed(requestKey(r), items)}
}

// requestKey tells a request from any earlier one with the same short code.
func requestKey(r approval.Request) string {
	return r.ID + " " + strconv.FormatInt(r.Created.UnixNano(), 36)
}

func requestNote(b Backend, r approval.Request) notify.Note {
	body, wholeWarning, rows := []string(nil), true, noticeRows()
	if warning := r.Warning(); warning != "" {
		most := 2
		if _, whole := excerpt(b, r, noticeWidth, 2); whole { // a short command leaves room
			most = max(most, rows-3)
		}
		body, wholeWarning = plain.Fit(warningSign+warning, noticeWidth, most)
		rows -= min(most, len(plain.Wrap(body, noticeWidth)))
	}
	lines, whole := excerpt(b, r, noticeWidth, rows)
	body = append(body, lines...)
	title := signed(r, plain.Line(r.Title(), noticeWidth))
	if whole = whole && wholeWarning; !whole {
		// In the title too, since a desktop may cut the body further.
		title, body = title+" (shortened)", append(body, shortened)
	}

	accept, refuse := choices(r, whole)
	if r.Kind != approval.Questions {
		shown := 1
		if len(r.Offers) > 0 && fitButtons(accept[:2], whole) && whole { // then it is worth more than Details…
			shown = 2
		}
		accept = append(accept[:min(len(accept), shown)], refuse)
	} else if !fitButtons(accept, whole) {
		accept = nil
	}
	note := notify.Note{Key: requestKey(r), Title: title, Body: strings.Join(body, "\n"), Patient: r.Kind == approval.Trust}
	for _, c := range accept {
		note.Buttons = append(note.Buttons, notify.Button{Label: plain.Line(c.label, buttonWidth), Press: c.give(b, r.ID, "notification")})
	}
	if len(note.Buttons) < noticeButtons {
		note.Buttons = append(note.Buttons, notify.Button{Label: details, Press: func() error { return b.OpenPage(r.ID) }})
	}
	return note
}

// fitButtons reports whether every option can be a button that reads in full, beside Details… if the text is cut.
func fitButtons(options []choice, whole bool) bool {
	for _, c := range options {
		if _, fits := plain.Fit(c.label, buttonWidth, 1); !fits {
			return false
		}
	}
	return len(options) < noticeButtons || len(options) == noticeButtons && whole
}
